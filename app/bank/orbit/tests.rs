//! Grids against the mismatch of the exact phase.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::astro::{Detector, GpsTime};
use crate::lalsuite::grid_of;

const START: GpsTime = GpsTime::new(1_370_000_000, 0);
const FREQUENCY: f64 = 100.0;
const SEGMENTS: usize = 8;
const SFTS: usize = 15;

/// The starts of a segment's SFTs.
fn starts(segment: usize, length: f64) -> impl Iterator<Item = f64> {
    (0..SFTS).map(move |sft| length * (1.37 * segment as f64 + sft as f64 / SFTS as f64))
}

fn grid(line: &str, length: f64) -> crate::Result<OrbitGrid> {
    let sft = |start| (Detector::named("H1").unwrap(), START.after(start));
    let segments = (0..SEGMENTS).map(|segment| starts(segment, length).map(sft).collect());
    let times = SftTimes {
        segments: &Vec::from_iter(segments),
        duration: length / SFTS as f64,
        middle: START.after(5.3 * length),
    };
    Ok(grid_of(line)?
        .orbit
        .unwrap()
        .grid(times, FREQUENCY, &mut Vec::new())?)
}

fn phases(orbit: Orbit, length: f64) -> Vec<f64> {
    let times = (0..SEGMENTS).flat_map(|segment| starts(segment, length));
    let centres = times.map(|start| start + 0.5 * length / SFTS as f64);
    Vec::from_iter(centres.map(|time| TAU * FREQUENCY * orbit.emission(START, time).delay))
}

/// The mean over segments of the variance of the difference.
fn mismatch(one: &[f64], other: &[f64]) -> f64 {
    let variance = |(one, other): (&[f64], &[f64])| {
        let differences = one.iter().zip(other).map(|(a, b)| a - b);
        let mean = differences.clone().sum::<f64>() / SFTS as f64;
        differences.map(|own| (own - mean).powi(2)).sum::<f64>() / SFTS as f64
    };
    (one.chunks(SFTS).zip(other.chunks(SFTS)).map(variance)).sum::<f64>() / SEGMENTS as f64
}

#[test]
fn every_orbit_in_the_ranges_is_near_a_template() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for (case, length, line, most_orbits) in [
        (
            "long segments",
            1e5,
            "--orbitasiniBand=0.02 --orbitPeriodBand=20 --orbitTp=1370500000 --orbitTpBand=100",
            3000,
        ),
        (
            "short segments",
            5e3,
            "--orbitasiniBand=0.2 --orbitTp=1370020000 --orbitTpBand=1000",
            1500,
        ),
        // The period takes one value here, and 20 in the next case.
        (
            "periapsis years ago",
            1e5,
            "--orbitPeriodBand=0.1 --orbitTp=1078153676 --orbitTpBand=80",
            60,
        ),
        (
            "the same with its step given",
            1e5,
            "--orbitPeriodBand=0.1 --orbitTp=1078153676 --dorbitTp=1",
            40,
        ),
        (
            "nearly circular",
            1e5,
            "--orbitTp=1370500000 --orbitEccBand=2e-3 --orbitArgpBand=0.1",
            150,
        ),
        (
            "any argument",
            2e3,
            "--orbitTp=1370500000 --orbitEccBand=0.01 --orbitArgpBand=360deg",
            5000,
        ),
        (
            "eccentric",
            1e5,
            "--orbitTp=1370500000 --orbitTpBand=50 --orbitEcc=0.5 --orbitEccBand=0.01 --orbitArgp=2 --orbitArgpBand=-0.01",
            1000,
        ),
    ] {
        let grid = grid(
            &format!("--orbitasini=1 --orbitPeriod=68023.8 -m0.2 {line}"),
            length,
        )
        .unwrap();
        assert!(grid.count() <= most_orbits, "{case}: {grid:?}");
        let templates = Vec::from_iter((0..grid.count()).map(|at| phases(grid.orbit(at), length)));
        let losses = Vec::from_iter((0..60).map(|_| {
            let values = grid
                .ranges
                .map(|[low, high]| random.random_range(low..=high));
            let source = phases(Orbit::from_values(values), length);
            (templates.iter().map(|own| mismatch(own, &source))).fold(f64::MAX, f64::min)
        }));
        let worst = losses.iter().copied().fold(0.0, f64::max);
        let mean = losses.iter().sum::<f64>() / losses.len() as f64;
        eprintln!(
            "{case}: {:?} orbits, mean {mean:.3}, worst {worst:.3}",
            grid.counts
        );
        assert!(worst < 0.2 && mean > 0.02, "{case}: {mean}, {worst}");
    }
}

#[test]
fn given_steps_start_at_the_lowest_value() {
    let line = "--orbitasini=1.3 --orbitasiniBand=-0.3 --dorbitasini=0.1 --orbitPeriod=7e4 --orbitTp=1e9 \
                --orbitTpBand=25 --dorbitTp=10";
    let grid = grid(line, 1e5).unwrap();
    assert_eq!(grid.counts, [4, 1, 3, 1, 1]);
    assert_eq!(grid.orbit(5).values(), [1.1, 7e4, 1e9 + 20.0, 0.0, 0.0]);
    assert_eq!(
        grid_of("--orbitasini=0 --orbitPeriod=5").unwrap().orbit,
        None
    );
}

#[test]
fn unusable_orbits_are_refused() {
    for (line, message) in [
        (
            "--orbitasini=1",
            "--orbitasini needs --orbitPeriod and --orbitTp",
        ),
        (
            "--orbitPeriod=7e4 --orbitTp=1e9",
            "--orbitPeriod needs --orbitasini",
        ),
        (
            "--orbitasini=1 --orbitPeriod=0.79 --orbitTp=1e9",
            "orbitPeriod",
        ),
        (
            "--orbitasini=1e4 --orbitPeriod=7e4 --orbitTp=1e9",
            "faster than 0.1 c",
        ),
        ("--orbitasini=1 --orbitPeriod=7e4 --orbitTp=56722", "MJD"),
        (
            "--orbitasini=1 --orbitPeriod=7e4 --orbitTp=1e12",
            "--orbitTp takes",
        ),
        ("* --orbitasiniBand=-2", "--orbitasini takes"),
        ("* --orbitEcc=0.5 --orbitEccBand=0.5", "--orbitEcc takes"),
        ("* --orbitArgp=90", "--orbitArgp takes radians"),
        ("* --dorbitTp=-1", "--dorbitTp takes"),
        ("* --skyRegion=(1,1) -m0", "--mismatch1 takes"),
        (
            "* --orbitTpBand=1 --dorbitTp=1e-300",
            "orbits at all its sky points",
        ),
        (
            "* --orbitasiniBand=1 --orbitTpBand=1e5 -m1e-300",
            "raise --mismatch1",
        ),
    ] {
        let line = line.replace('*', "--orbitasini=1 --orbitPeriod=7e4 --orbitTp=1e9");
        let error = grid(&line, 1e5).unwrap_err().to_string();
        assert!(error.contains(message), "{line}: {error}");
    }
}
