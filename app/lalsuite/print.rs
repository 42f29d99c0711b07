//! Writes the searches that chirpless itself sets up as flags, for users to keep and to change.

use std::ops::Range;

use super::ranking::SORT_ORDERS;
use crate::astro::{GpsTime, SkyPosition};
use crate::bank::{AXIS_FLAGS, GridSpec, ORBIT_FLAGS, OrbitSpec, Refinement, Sky, SkySpacing};
use crate::formats::ALL_SKY;
use crate::plan::{Coherent, Method, SearchSpec, Segments};
use crate::stats::Ranking;

/// Flags as names and values.
type Flags = Vec<(&'static str, String)>;

/// The data files, segments, grid, methods and ranking of `spec`. Its other settings must be the defaults.
pub fn flags_of(spec: &SearchSpec) -> Flags {
    let mut flags = vec![("DataFiles1", spec.data.sfts.clone())];
    flags.extend(match &spec.segments {
        &Segments::Fixed { length, most } => {
            vec![("tStack", number(length)), ("nStacksMax", most.to_string())]
        }
        Segments::File(name) => vec![("segmentList", name.clone())],
        Segments::List(list) => vec![("segmentList", inline(list.iter().map(segment)))],
    });
    flags.extend(sky(&spec.grid.sky));
    flags.extend(spins(&spec.grid));
    if let Some(orbit) = &spec.grid.orbit {
        flags.retain(|(name, _)| *name != "mismatch1");
        flags.extend(orbits(orbit));
    }
    flags.push(("FstatMethod", method_name(spec.coherent).to_owned()));
    if let Some(again) = spec.recalculation {
        flags.push(("recalcToplistStats", "true".to_owned()));
        if again.method != Method::Demod {
            flags.push(("FstatMethodRecalc", method_name(again).to_owned()));
        }
    }
    flags.extend(ranking(&spec.ranking));
    flags
}

/// Names and values as a command line.
pub fn as_args<N: AsRef<str>, V: AsRef<str>>(
    flags: impl IntoIterator<Item = (N, V)>,
) -> Vec<String> {
    let arg = |(name, value): (N, V)| format!("--{}={}", name.as_ref(), value.as_ref());
    flags.into_iter().map(arg).collect()
}

pub(super) fn method_name(coherent: Coherent) -> &'static str {
    match coherent.method {
        Method::Demod => "DemodBest",
        Method::Resamp => "ResampBest",
    }
}

fn sky(sky: &Sky) -> Flags {
    let vertex = |at: &SkyPosition| format!("({},{})", at.alpha, at.delta);
    let row = |at: &SkyPosition| format!("{} {}", at.alpha, at.delta);
    let polygon = |points: &[SkyPosition]| match points == ALL_SKY {
        true => "allsky".to_owned(),
        false => Vec::from_iter(points.iter().map(vertex)).join(","),
    };
    let file = |name| vec![("gridType1", "3".to_owned()), ("skyGridFile", name)];
    let stepped = |kind: u8, [alpha, delta]: [f64; 2]| {
        let kind = ("gridType1", kind.to_string());
        vec![kind, ("dAlpha", number(alpha)), ("dDelta", number(delta))]
    };
    match sky {
        Sky::File(name) => file(name.clone()),
        Sky::Points(points) if points.len() == 1 => vec![("skyRegion", polygon(points))],
        Sky::Points(points) => file(inline(points.iter().map(row))),
        Sky::Region(vertices, spacing) => {
            let mut flags = match *spacing {
                SkySpacing::Flat(steps) => stepped(0, steps),
                SkySpacing::Isotropic(steps) => stepped(1, steps),
                SkySpacing::Metric(mismatch) => vec![("mismatch1", number(mismatch))],
            };
            flags.push(("skyRegion", polygon(vertices)));
            flags
        }
    }
}

fn spins(grid: &GridSpec) -> Flags {
    let mut flags = Flags::from_iter(grid.reference_time.map(|at| ("refTime", time(at))));
    for (axis, names) in grid.axes().into_iter().zip(AXIS_FLAGS) {
        let count = match axis.width != 0.0 || axis.step != 0.0 {
            true => 3,
            false => usize::from(axis.start != 0.0),
        };
        let values = [axis.start, axis.width, axis.step].map(number);
        flags.extend(names.into_iter().zip(values).take(count));
    }
    for (flag, refinement) in std::iter::zip(["gammaRefine", "gamma2Refine"], grid.refinement) {
        if let Refinement::Points(count) = refinement {
            flags.push((flag, count.to_string()));
        }
    }
    flags
}

fn orbits(orbit: &OrbitSpec) -> Flags {
    let mut flags = vec![("mismatch1", number(orbit.mismatch))];
    for (at, (axis, names)) in orbit.axes.into_iter().zip(ORBIT_FLAGS).enumerate() {
        for (part, value) in [axis.start, axis.width, axis.step].into_iter().enumerate() {
            if value != 0.0 || (at < 3 && part == 0) {
                flags.push((names[part], number(value)));
            }
        }
    }
    flags
}

fn ranking(ranking: &Ranking) -> Flags {
    let mut flags = vec![("nCand1", ranking.length.to_string())];
    flags.extend(
        ranking
            .band_width
            .map(|width| ("toplistBand", number(width))),
    );
    if let Some(lines) = &ranking.lines {
        let odds = Vec::from_iter(lines.odds.iter().map(f64::to_string));
        flags.extend([
            ("computeBSGL", "true".to_owned()),
            ("Fstar0sc", number(lines.transition_scale)),
            ("oLGX", odds.join(",")),
        ]);
    }
    if ranking.count_threshold.is_none() {
        flags.push(("getMaxFperSeg", "true".to_owned()));
    }
    if let Some(order @ 1..) = (SORT_ORDERS.iter()).position(|own| *own == ranking.statistics) {
        flags.push(("SortToplist", order.to_string()));
    }
    flags
}

/// The shortest digits that read back as `value`.
fn number(value: f64) -> String {
    match value == 0.0 || (1e-4..1e12).contains(&value.abs()) {
        true => value.to_string(),
        false => format!("{value:e}"),
    }
}

pub fn segment(times: &Range<GpsTime>) -> String {
    format!("{} {}", time(times.start), time(times.end))
}

fn time(time: GpsTime) -> String {
    match time.subsec_nanos() {
        0 => time.seconds().to_string(),
        nanos => format!("{}.{nanos:09}", time.seconds()),
    }
}

/// Rows in place of a file's name.
fn inline(rows: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", Vec::from_iter(rows).join(";"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lalsuite::options::words;
    use crate::{Config, MemoryFiles};

    #[test]
    fn printed_flags_give_the_same_search() {
        // Through JSON, which drops what only the flags' text has.
        let spec = |args: &[String]| -> SearchSpec {
            let config = Config::from_args(args, &MemoryFiles::new()).unwrap();
            serde_json::from_str(&serde_json::to_string(config.spec()).unwrap()).unwrap()
        };
        for line in [
            "-T9e4 --nStacksMax=3 --skyRegion=(1,0.5) --toplistBand=0.05",
            "--segmentList=a -m0.1 -f50.1 -b1e-3 --dFreq=1.5e-6 --f2dot=1e-20 --refTime=1e9",
            "-T9 --gridType1=1 --dAlpha=0.2 --f1dot=-1e-9 --f1dotBand=0 --df1dot=1e-10 -g3 -n7",
            "-T9 --gridType1=0 --skyRegion=(1,0),(2,0),(2,1) --FstatMethod=ResampBest --recalc",
            "-T9 -m0.1 --orbitasini=0 --orbitasiniBand=2 --orbitPeriod=7e4 --orbitTp=1e9 --dorbitEcc=0.1",
            "-T9 --gridType1=3 --skyGridFile=b --computeBSGL --oLGX=1,2 --getMaxF --SortToplist=6",
        ] {
            let typed = spec(&words(&format!("--DataFiles1=*.sft {line}")));
            assert_eq!(spec(&as_args(flags_of(&typed))), typed, "{line}");
        }
    }
}
