//! Calibration: the quantiles of true values that are drawn from the prior must be uniform.

use std::f64::consts::{FRAC_PI_4, TAU};

use pollster::block_on;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::proposal::{anywhere, normal};
use super::*;
use crate::formats::{Injection, MemoryFiles};
use crate::plan::{DataSpec, DeviceChoice, Segments};
use crate::plot::{Axis, Figure, Ink, Mark, Scale, Theme, View};
use crate::{Orbit, Simulation, SkyPosition, Spin};

const MIDDLE: GpsTime = GpsTime::new(1_385_000_000, 0);
const WHOLE: Segments = Segments::Fixed {
    length: 1e9,
    most: 1,
};
/// Signal-to-noise ratios from about 10 to 60.
const H0: [f64; 2] = [0.09, 0.18];

/// The quantiles of one injection's parameters in their posterior, and that posterior.
fn trial(seed: u64, orbit: Option<Orbit>, device: &SharedDevice) -> (Vec<f64>, Posterior) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut inputs = MemoryFiles::new();
    for name in ["H1", "L1"] {
        let start = |at: u32| {
            format!(
                "{}\n",
                1_370_000_000 + 500_000 * at + random.random_range(0..490_000)
            )
        };
        inputs.insert(name, String::from_iter((0..60).map(start)));
    }
    let flags = format!(
        "--IFOs=H1,L1 --sqrtSX=1,1 --fmin=99.9 --Band=0.2 --Tsft=1800 --timestampsFiles=H1,L1 --randSeed={seed}"
    );
    let flags = Vec::from_iter(flags.split(' ').map(str::to_owned));
    let files = Simulation::from_args(&flags, &inputs, &mut Vec::new())
        .unwrap()
        .to_memory()
        .unwrap();
    let centre = Template::new(SkyPosition::new(0.0, 0.9), Spin([100.0, -1e-10, 0.0, 0.0]))
        .with_orbit(orbit);
    let mut spec = DataSpec::default();
    let skeleton = ListedSfts::read(&spec, &WHOLE, &files)
        .unwrap()
        .skeleton(&files)
        .unwrap();
    let prior = Prior::new(centre, &[], &SftSequence::new(&skeleton, MIDDLE)).unwrap();
    // A binary's prior holds too many peaks for the walkers to search, so it lies near its candidate.
    let offsets = prior.offsets(&match orbit {
        None => anywhere(&prior, &mut random),
        Some(_) => normal(&prior, &mut random) * 0.15,
    });
    let ranges = [H0[0]..H0[1], -1.0..1.0, -FRAC_PI_4..FRAC_PI_4, 0.0..TAU];
    let (source, amplitudes @ [h0, cosi, psi, phi0]) = (
        prior.template(&offsets),
        ranges.map(|own| random.random_range(own)),
    );
    spec.injections.push(Injection {
        sky: source.sky,
        spins: std::array::from_fn(|order| source.spin.0.get(order).copied().unwrap_or(0.0)),
        reference_time: MIDDLE,
        amplitudes: [0.5 * h0 * (1.0 + cosi * cosi), h0 * cosi],
        polarisation: psi,
        phase: phi0,
        orbit: source.orbit,
        ..Injection::default()
    });
    let sfts = ListedSfts::read(&spec, &WHOLE, &files).unwrap();
    let request = PosteriorRequest {
        h0: Some(H0),
        walkers: Some(32),
        seed,
        ..PosteriorRequest::default()
    };
    let go_on = &mut |_| ControlFlow::Continue(());
    let found = block_on(posterior(
        (&sfts, &files),
        device,
        (centre, MIDDLE),
        &request,
        go_on,
    ))
    .unwrap();
    let values = prior.values(&offsets);
    let truths = prior.free.iter().map(|&at| values[at]).chain(amplitudes);
    let below = |(at, truth)| found.samples.iter().filter(|row| row[at] < truth).count() as f64;
    let quantiles = truths
        .enumerate()
        .map(|own| below(own) / found.samples.len() as f64);
    (quantiles.collect(), found)
}

/// Kolmogorov and Smirnov's p-value for uniform numbers, with Stephens' correction.
fn p_value(mut quantiles: Vec<f64>) -> f64 {
    quantiles.sort_by(f64::total_cmp);
    let count = quantiles.len() as f64;
    let gap = |(at, own): (usize, &f64)| (own - (at as f64 + 0.5) / count).abs() + 0.5 / count;
    let x = quantiles.iter().enumerate().map(gap).fold(0.0, f64::max)
        * (count.sqrt() + 0.12 + 0.11 / count.sqrt());
    (1..100)
        .map(|k| -2.0 * (-1f64).powi(k) * (-2.0 * (f64::from(k) * x).powi(2)).exp())
        .sum()
}

/// Gives each parameter's name and quantiles.
fn calibrate(count: u64, orbit: Option<Orbit>) -> Vec<(String, Vec<f64>)> {
    let device = SharedDevice::open(&DeviceChoice::Cpu);
    let trials = Vec::from_iter((1..=count).map(|seed| trial(seed, orbit, &device)));
    let mut steps = Vec::from_iter(trials.iter().map(|own| own.1.steps));
    steps.sort_unstable();
    let converged = trials.iter().filter(|own| own.1.is_converged).count();
    eprintln!(
        "{converged} of {count} converged; median {} steps, at most {:?}",
        steps[steps.len() / 2],
        steps.last()
    );
    assert_eq!(
        Posterior::from_text(&trials[0].1.to_text()).as_ref(),
        Some(&trials[0].1)
    );
    let mut all = Vec::new();
    for (at, Marginal { name, .. }) in trials[0].1.parameters.iter().enumerate() {
        let quantiles = Vec::from_iter(trials.iter().map(|own| own.0[at]));
        let covered = quantiles
            .iter()
            .filter(|own| (0.05..0.95).contains(*own))
            .count();
        eprintln!(
            "{name}: KS p = {:.3}; {covered} within the 90% interval",
            p_value(quantiles.clone())
        );
        all.push((name.clone(), quantiles));
    }
    assert!(100 * converged as u64 >= 97 * count);
    assert!(all.iter().all(|own| p_value(own.1.clone()) > 0.001));
    // Intervals that are too narrow or too wide show in all parameters together.
    let pooled = Vec::from_iter(all.iter().flat_map(|own| &own.1));
    let spread = pooled
        .iter()
        .map(|own| 12.0 * (*own - 0.5).powi(2))
        .sum::<f64>()
        / pooled.len() as f64;
    assert!(
        (spread - 1.0).abs() < 4.0 / (pooled.len() as f64).sqrt(),
        "{spread}"
    );
    all
}

const ORBIT: Orbit = Orbit {
    radius: 8.0,
    period: 1e6,
    eccentricity: 0.3,
    argument: 1.0,
    periapsis: MIDDLE,
};

/// With a number in `CHIRPLESS_INJECTIONS`, it takes so many and draws the manual's P-P plot.
fn check(kind: &str, usual: u64, orbit: Option<Orbit>) {
    match std::env::var("CHIRPLESS_INJECTIONS") {
        Ok(count) => draw(kind, calibrate(count.parse().unwrap(), orbit)),
        Err(_) => drop(calibrate(usual, orbit)),
    }
}

#[test]
fn posteriors_are_calibrated() {
    check("isolated", 10, None);
}

#[test]
#[ignore = "takes minutes"]
fn posteriors_of_binaries_are_calibrated() {
    check("binary", 80, Some(ORBIT));
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_gpu_gives_the_posterior_of_the_cpu() {
    let [cpu, gpu] =
        [DeviceChoice::Cpu, DeviceChoice::Gpu].map(|own| trial(1, None, &SharedDevice::open(&own)));
    assert!(gpu.1.is_converged);
    assert!(
        cpu.0.iter().zip(&gpu.0).all(|(a, b)| (a - b).abs() < 0.08),
        "{:?} {:?}",
        cpu.0,
        gpu.0
    );
}

fn draw(kind: &str, all: Vec<(String, Vec<f64>)>) {
    let axis = |label| Axis::new(label, "", Scale::Linear, [0.0, 1.0]);
    let (title, [x, y]) = (
        format!("P-P plot for {kind} sources"),
        ["Quantile", "Share of true values below it"].map(axis),
    );
    let mut figure = Figure::new(&title, "", x, y);
    for (at, (name, mut quantiles)) in all.into_iter().enumerate() {
        quantiles.sort_by(f64::total_cmp);
        let point = |(&own, rank)| [own, f64::from(rank) / quantiles.len() as f64];
        let points = quantiles.iter().zip(1..).map(point).collect();
        figure.add(
            &name,
            Ink::Series(at),
            [Mark::Line, Mark::Dashes][at / 4 % 2](points),
        );
    }
    let svg = figure.draw(View::FILE).to_svg(Theme::Light, &title, "");
    std::fs::write(
        format!("{}/docs/pp-{kind}.svg", env!("CARGO_MANIFEST_DIR")),
        svg,
    )
    .unwrap();
}
