//! Both engines' rows against slow sums in `f64`, which use none of their tables or transforms.

use std::f64::consts::{PI, TAU};

use rustfft::num_complex::Complex64;

use super::*;
use crate::astro::{SkyFrame, Spin};
use crate::data::{Data, Segment, Stream};
use crate::search::coarse_rows::rows_at;
use crate::search::queue::EngineQueue;

const TERMS: i64 = 8;

fn sinc(x: f64) -> f64 {
    if x == 0.0 {
        1.0
    } else {
        (PI * x).sin() / (PI * x)
    }
}

fn wide(value: rustfft::num_complex::Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}

/// An SFT's barycentric centre after the segment's, and the rate of barycentric time there.
fn arrival(
    data: &Data,
    segment: &Segment,
    stream: &Stream,
    sft: usize,
    frame: &SkyFrame,
) -> (f64, f64) {
    let timing = stream.sfts[sft].state.timing(frame);
    (
        stream.sfts[sft].start.since(segment.centre) + data.sft_duration / 2.0 + timing.delay,
        1.0 + timing.doppler,
    )
}

/// Each SFT's share of the signal's amplitude, by a truncated Dirichlet kernel.
pub(super) fn demodulated(
    data: &Data,
    segment: &Segment,
    stream: &Stream,
    frame: &SkyFrame,
    spin: Spin,
) -> Vec<Complex64> {
    let share = |(sft, bins): (usize, &[_])| {
        let (time, rate) = arrival(data, segment, stream, sft, frame);
        let position = data.sft_duration * rate * spin.frequency_after(time);
        let taps = (1 - TERMS..=TERMS).map(|tap| position.floor() as i64 + tap);
        let term = |k: i64| {
            wide(bins[(k - data.kept.first) as usize])
                * (sinc(position - k as f64) * (1 - k % 2 * 2) as f64)
        };
        taps.map(term).sum::<Complex64>() * Complex64::cis(-TAU * spin.cycles(time).fract())
    };
    stream
        .bins
        .chunks(data.kept.count)
        .enumerate()
        .map(share)
        .collect()
}

/// The same by resampling, as one sum over all barycentric samples. The SFTs must have no gaps.
fn resampled(
    stage: &Stage,
    index: usize,
    stream: &Stream,
    frame: &SkyFrame,
    spin: Spin,
) -> Vec<Complex64> {
    let (data, resampling) = (stage.data, stage.resampling.as_ref().unwrap());
    let (sampling, step) = (&resampling.sampling, resampling.transforms[index].step);
    let half = data.sft_duration / 2.0;
    let layout = sampling.layout(stream);
    let series =
        &sampling.synthesise(&stream.bins, &layout)[layout.slots[0]..][..layout.span as usize];
    let timing = |sft| arrival(data, &data.segments[index], stream, sft, frame);
    let origin = timing(0).0 - timing(0).1 * half;
    let edge = |sft, side: f64| {
        ((timing(sft).0 + side * timing(sft).1 * half - origin) / step).round() as i64
    };
    let share = |sft: usize| {
        let (centre, rate) = timing(sft);
        let end = if sft + 1 < stream.sfts.len() {
            edge(sft + 1, -1.0)
        } else {
            i64::MAX
        };
        let sample = |i: i64| {
            let time = origin + i as f64 * step;
            let detector_time = (2 * sft + 1) as f64 * half + (time - centre) / rate;
            let v = (detector_time / sampling.step).max(0.0);
            let tap = |p: i64| {
                let window = 0.54 + 0.46 * (PI * (p as f64 - v.round()) / TERMS as f64).cos();
                series.get(p as usize).map_or(Complex64::ZERO, |&z| {
                    wide(z) * (sinc(v - p as f64) * window)
                })
            };
            let value: Complex64 = (-TERMS..=TERMS)
                .map(|offset| tap(v.round() as i64 + offset))
                .sum();
            let cycles = sampling.frequency * detector_time - spin.cycles(time);
            if v > (series.len() - 1) as f64 {
                Complex64::ZERO
            } else {
                value * Complex64::cis(TAU * cycles.fract()) * step
            }
        };
        (edge(sft, -1.0)..end.min(edge(sft, 1.0) + 1))
            .map(sample)
            .sum()
    };
    (0..stream.sfts.len()).map(share).collect()
}

fn two_f(stage: &Stage, sky: usize, index: usize, spin: Spin) -> f64 {
    let frame = SkyFrame::new(stage.grid.sky[sky]);
    let segment = &stage.data.segments[index];
    let spin = spin.moved(segment.centre.since(stage.grid.mid_time));
    let (mut fa, mut fb, [mut aa, mut bb, mut ab]) = (Complex64::ZERO, Complex64::ZERO, [0.0; 3]);
    for stream in &segment.streams {
        let shares = match stage.resampling {
            Some(_) => resampled(stage, index, stream, &frame, spin),
            None => demodulated(stage.data, segment, stream, &frame, spin),
        };
        for (sft, share) in stream.sfts.iter().zip(shares) {
            let [a, b] = (sft.state.antenna(&frame)).map(|pattern| pattern * sft.weight.sqrt());
            (fa, fb) = (fa + a * share, fb + b * share);
            (aa, bb, ab) = (aa + a * a, bb + b * b, ab + a * b);
        }
    }
    2.0 * (bb * fa.norm_sqr() + aa * fb.norm_sqr() - 2.0 * ab * (fa * fb.conj()).re)
        / (aa * bb - ab * ab)
}

on_each_engine!(rows_agree_with_plain_sums);
fn rows_agree_with_plain_sums(device: Device) {
    let spin_downs = "--f1dot=-2e-8 --f1dotBand=2e-8 --df1dot=1e-8";
    let higher_orders = "--f1dot=-1e-7 --f2dotBand=2e-13 --df2dot=2e-13 --f3dotBand=1e-18 --df3dot=1e-18 --gammaRefine=1";
    let wide_steps = "--f1dotBand=2e-7 --df1dot=2e-7";
    for (case, step, spins, method) in [
        ("wide chirps", 1e-5, spin_downs, "Resamp"),
        ("a segment fills 1/dFreq", 1.1574e-5, spin_downs, "Resamp"),
        ("decimation", 3e-5, spin_downs, "Resamp"),
        ("no shared transform", 1e-5, wide_steps, "Resamp"),
        ("third order", 1e-5, higher_orders, "Resamp"),
        ("third order, demodulated", 1e-5, higher_orders, "Demod"),
        (
            "the widest bins for polynomials",
            5.55e-5,
            spin_downs,
            "Demod",
        ),
        (
            "the widest bins for parabolas",
            2.22e-6,
            spin_downs,
            "Demod",
        ),
        ("wider bins", 2e-4, spin_downs, "Demod"),
    ] {
        let flags = format!(
            "--tStack=86400 --nStacksMax=2 --FreqBand=0.04 --dFreq={step} {spins} --FstatMethod={method}Best"
        );
        let prepared @ Prepared { plan, data, .. } = &planned(48, 1, ["", ""], &flags);
        let stage = Stage::search(plan, data, 1).unwrap();
        let (session, resources) = (Session::default(), Resources::default());
        let run = Run::new(&session, &resources, prepared, &|_| Ok(()));
        let mut queue = block_on(EngineQueue::new(&run, &device, &stage)).unwrap();
        let mut errors = Vec::new();
        for point in 0..plan.grid.point_count() {
            let GridIndex { sky, coarse, .. } = GridIndex::of_point(&plan.grid, point, 0, 0);
            let rows = block_on(rows_at(&mut queue, &stage, sky, coarse)).unwrap();
            let segment = (sky + coarse) % 2;
            let bins = rows[0].len();
            for bin in (0..bins).step_by(bins / 7).chain([bins - 1]) {
                let mut spin = plan.grid.coarse_spin(coarse);
                spin.0[0] += bin as f64 * plan.grid.steps[0];
                let plain = two_f(&stage, sky, segment, spin);
                errors.push((f64::from(rows[segment][bin]) - plain).abs());
            }
        }
        let worst = errors.iter().copied().fold(0.0, f64::max);
        eprintln!("{}, {case}: worst error {worst:.1e}", device.info());
        // 2F is about 4. Next to the edge of a piece the guard bins leave about 1e-3, and rounding adds as much.
        assert!(
            errors.len() >= 32 && errors.iter().all(|&error| error < 4e-3),
            "{case}"
        );
    }
}

/// A GPU's passes differ with the length.
#[test]
#[ignore = "needs a GPU adapter"]
fn long_transforms_of_each_length_give_the_cpu_engines_rows() {
    let (gpu, mut stages) = (gpus(1).remove(0), Vec::new());
    for doublings in 0..8 {
        let step = 4e-5 / f64::from(1 << doublings);
        let flags = format!(
            "--tStack=18000 --nStacksMax=1 --FreqBand=0.01 --dFreq={step} --FstatMethod=ResampBest"
        );
        let prepared = &planned(5, 1, ["", ""], &flags);
        let (stage, session, resources) =
            (stage_of(prepared), Session::default(), Resources::default());
        let run = Run::new(&session, &resources, prepared, &|_| Ok(()));
        let [found, expected] = [&gpu, &Device::Cpu].map(|device| {
            let mut queue = block_on(EngineQueue::new(&run, device, &stage)).unwrap();
            block_on(rows_at(&mut queue, &stage, 0, 0))
                .unwrap()
                .concat()
        });
        let errors = found.iter().zip(&expected).map(|(a, b)| (a - b).abs());
        assert_eq!(
            errors.filter(|&error| error < 4e-3).count(),
            expected.len(),
            "{flags}"
        );
        stages.push(stage.transforms()[0].length.ilog2());
    }
    assert_eq!(stages, Vec::from_iter(11..19));
}
