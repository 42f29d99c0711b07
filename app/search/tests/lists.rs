//! The F-statistic at arbitrary templates, against slow sums in `f64`.

use std::f64::consts::TAU;

use num_complex::Complex64;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::reference::demodulated;
use super::*;
use crate::astro::{GpsTime, Orbit, SkyFrame, SkyPosition, Spin};
use crate::data::Data;
use crate::engine::list::{Evaluator, FaFb};
use crate::error::{Error, StudyError};
use crate::signal::{AntennaMatrix, Template, position_of};

pub const REFERENCE: GpsTime = GpsTime::new(1_365_000_000, 250_000_000);
pub const SOURCE: (SkyPosition, Spin) =
    (SkyPosition::new(1.0, 0.5), Spin([1000.0, -1e-10, 0.0, 0.0]));

/// Three days spread over a year, at 1 kHz. The detectors differ in noise, and L1 misses the second day.
pub fn year_of_data() -> Data {
    let days = [0, 150, 360].map(|day| START + day * 86_400);
    let times = |days: &[u32]| -> String {
        let starts = days
            .iter()
            .flat_map(|&day| (day..day + 86_400).step_by(1800));
        starts.map(|start| format!("{start}\n")).collect()
    };
    let mut inputs = MemoryFiles::new();
    inputs.insert("H1", times(&days));
    inputs.insert("L1", times(&[days[0], days[2]]));
    let simulation = words(
        "--IFOs=H1,L1 --sqrtSX=1,2 --fmin=999.6 --Band=0.8 --Tsft=1800 --timestampsFiles=H1,L1 --randSeed=1 \
         --injectionSources={Alpha=1;Delta=0.5;Freq=1000;f1dot=-1e-10;refTime=1365000000.25;h0=0.2;cosi=0.5}",
    );
    let simulation = Simulation::from_args(&simulation, &inputs, &mut Vec::new()).unwrap();
    let mut files = simulation.to_memory().unwrap();
    let segments = days.map(|day| format!("{day} {}\n", day + 86_400));
    files.insert("segments", segments.concat());
    let flags = "--DataFiles1=*.sft --segmentList=segments --gridType1=3 --skyGridFile={1,0.5} --Freq=999.9 \
        --FreqBand=0.2 --dFreq=1e-3";
    prepared(flags, &files).data
}

/// By segment, then detector.
fn plain_sums(data: &Data, template: &Template) -> Vec<FaFb> {
    let weights: f64 = data
        .streams()
        .flat_map(|stream| &stream.sfts)
        .map(|sft| sft.noise.recip())
        .sum();
    let (frame, mut parts) = (SkyFrame::new(template.sky), vec![FaFb::default(); 6]);
    for (index, segment) in data.segments.iter().enumerate() {
        let later = segment.centre.since(REFERENCE);
        let phase = Complex64::cis(-TAU * template.spin.cycles(later).fract());
        for stream in &segment.streams {
            let values = demodulated(data, segment, stream, &frame, template.spin.moved(later));
            let sum = &mut parts[2 * index + stream.detector];
            for (sft, value) in stream.sfts.iter().zip(values) {
                let weight = (data.sft_count() as f64 / (sft.noise * weights)).sqrt();
                let [a, b] = sft.state.antenna(&frame).map(|pattern| pattern * weight);
                (sum.fa, sum.fb) = (sum.fa + a * value * phase, sum.fb + b * value * phase);
                let [a, b, c] = [a * a, b * b, a * b];
                sum.matrix = sum.matrix + AntennaMatrix { a, b, c };
            }
        }
    }
    parts
}

on_each_engine!(a_list_agrees_with_plain_sums);
fn a_list_agrees_with_plain_sums(mut device: Device) {
    let (data, mut random) = (year_of_data(), ChaCha8Rng::seed_from_u64(1));
    if let Device::Gpu(gpu) = &mut device {
        // The bins then lie in several buffers, whose borders cut the streams.
        gpu.largest_buffer = 70 * 8 * data.kept.count as u64;
    }
    let mut draw = |low: f64, high: f64| random.random_range(low..high);
    let mut templates = Vec::from_iter((0..40).map(|_| {
        let (alpha, delta) = (draw(0.0, TAU), draw(-1.5, 1.5));
        let spin = [
            draw(999.97, 1000.03),
            draw(-1e-9, 1e-9),
            draw(-1e-17, 1e-17),
            draw(-1e-25, 1e-25),
        ];
        Template::new(SkyPosition { alpha, delta }, Spin(spin))
    }));
    // This one passes behind the Sun.
    let sun = data.segments[0].streams[0].sfts[0].state.sun.unwrap();
    templates[0].sky = position_of(sun.position.map(|part| -part).into());
    templates[1] = Template::new(SOURCE.0, SOURCE.1);

    let evaluator = block_on(Evaluator::new(&device, &data, REFERENCE, 8)).unwrap();
    let values = block_on(evaluator.evaluate(&templates)).unwrap();
    let mut worst = 0f64;
    for (template, values) in templates.iter().zip(&values) {
        for (own, plain) in values.segments().flatten().zip(plain_sums(&data, template)) {
            let size = plain.fa.norm() + plain.fb.norm() + (plain.matrix.a + plain.matrix.b).sqrt();
            worst = worst
                .max(((own.fa - plain.fa).norm() + (own.fb - plain.fb).norm()) / size.max(1e-9));
            let [own, plain] = [own, &plain].map(|it| [it.matrix.a, it.matrix.b, it.matrix.c]);
            assert!(
                (0..3).all(|at| (own[at] - plain[at]).abs() < 1e-4),
                "{own:?} {plain:?}"
            );
        }
    }
    eprintln!("{}: worst error {worst:.1e}", device.info());
    // Rounding leaves about 1e-4 cycles, or 6e-4 radians, in each SFT.
    assert!(worst < 1e-3, "{worst}");
    let (source, excess) = (&values[1], 3.0 * (values[1].mean_two_f() - 4.0));
    assert!(
        excess > 1000.0 && (source.coherent().two_f() / excess - 1.0).abs() < 0.02,
        "{source:?}"
    );
    assert_eq!(source.segments().nth(1).unwrap()[1].two_f_if_any(), None);

    for frequency in [999.7, 1000.3, 7.0, 1e300] {
        let outside = Template::new(SOURCE.0, Spin([frequency, 0.0, 0.0, 0.0]));
        let error = block_on(evaluator.evaluate(&[templates[0], outside])).unwrap_err();
        assert_eq!(error, Error::Study(StudyError::OutsideBand { frequency }));
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_gpu_keeps_the_phase_of_any_orbit() {
    // A pulse at the centre of each SFT demodulates to the template's phase alone.
    let mut data = year_of_data();
    data.kept = (2_690_000..2_710_000).into();
    let pulse = |bin: usize| (1.0 - 2.0 * (bin % 2) as f32).into();
    for stream in data.segments.iter_mut().flat_map(|own| &mut own.streams) {
        stream.bins = (0..stream.sfts.len() * data.kept.count)
            .map(pulse)
            .collect();
    }
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let isolated = Template::new(SOURCE.0, Spin([1500.0, -1e-10, 0.0, 0.0]));
    let mut templates = vec![isolated];
    for (radius, period) in [
        (0.005, 2400.0),
        (1.44, 68_023.7),
        (70.0, 3.5e6),
        (300.0, 6e6),
        (1300.0, 1e8),
    ] {
        for eccentricity in [0.0, 0.0, 0.01, 0.5, 0.9, 0.9, 0.9] {
            templates.push(isolated.with_orbit(Orbit {
                radius,
                period,
                eccentricity,
                argument: random.random_range(0.0..TAU),
                periapsis: GpsTime::new(START as i32, 0).after(random.random_range(-4e5..4e5)),
            }));
        }
    }
    let each = Vec::from_iter((0..data.sft_count()).map(|at| at..at + 1));
    let [cpu, gpu] = [Device::Cpu, gpus(1).remove(0)].map(|device| {
        let evaluator = block_on(Evaluator::new(&device, &data, REFERENCE, 8)).unwrap();
        block_on(evaluator.evaluate_in(&each, &templates)).unwrap()
    });
    for ((template, cpu), gpu) in templates.iter().zip(cpu).zip(gpu) {
        let error = |at| {
            let [cpu, gpu] = [&cpu, &gpu].map(|own| own.joined(at..at + 1));
            (gpu.fa * cpu.fa.conj() + gpu.fb * cpu.fb.conj())
                .arg()
                .abs()
                / TAU
        };
        let worst = (0..each.len()).map(error).fold(0.0, f64::max);
        eprintln!("{worst:.1e} cycles for {:?}", template.orbit);
        assert!(cpu.is_in_band && gpu.is_in_band && worst < 1e-3);
    }
}
