//! The flags of the sky, the spins and the orbits.

use super::options::Options;
use crate::Result;
use crate::astro::GpsTime;
use crate::bank::{
    AXIS_FLAGS, Axis, GridSpec, ORBIT_FLAGS, OrbitSpec, Refinement, Sky, SkySpacing,
};
use crate::error::SettingError;
use crate::formats::parse_sky_region;
use crate::limits::MAX_FINE_POINTS;

const MAX_INDEX: usize = i32::MAX as usize;

pub(super) fn grid(options: &Options, warnings: &mut Vec<String>) -> Result<GridSpec> {
    let mut axis = |order| axis(options, order, warnings);
    let (frequency, spin_downs) = (axis(0)?, [axis(1)?, axis(2)?, axis(3)?]);
    let first = options.count("gammaRefine", 0..=MAX_FINE_POINTS)?;
    let first = first.map(|count| count as i64);
    let refinement = |count: Option<i64>| match count.map(u64::try_from) {
        None => Refinement::Auto,
        Some(Ok(count)) => Refinement::Points(count),
        Some(Err(_)) => Refinement::AsFirst,
    };
    let reference_time = options.real("refTime").filter(|time| *time > 0.0);
    Ok(GridSpec {
        sky: sky(options, warnings)?,
        sky_partition: partition(options, warnings)?,
        sky_point: options.count("skyPointIndex", 0..=MAX_INDEX)?,
        frequency,
        spin_downs,
        orbit: orbit(options)?,
        refinement: [first, options.integer("gamma2Refine")].map(refinement),
        reference_time: reference_time.map(GpsTime::from_secs_f64),
    })
}

fn axis(options: &Options, order: usize, warnings: &mut Vec<String>) -> Result<Axis> {
    let [start, band, step] = AXIS_FLAGS[order];
    let width = options.real(band).unwrap_or(0.0);
    let step = match options.real(step) {
        None if width != 0.0 => return Err(SettingError::requires(band, &[step]).into()),
        Some(0.0) if width != 0.0 && order > 0 => {
            warnings.push(format!(
                "--{step} is 0, so only one value of --{start} is searched"
            ));
            0.0
        }
        // A spin-down's step counts only with its band, even a band of 0.
        Some(step) if order == 0 || options.given(band) || step < 0.0 => step,
        _ => 0.0,
    };
    let default = if order == 0 { 100.0 } else { 0.0 };
    let start = options.real(start).unwrap_or(default);
    Ok(Axis::new(start, width, step))
}

/// The flags of [`ORBIT_FLAGS`], with the default mismatch. As in LALSuite, `--orbitasini=0` is an isolated source.
pub(super) fn orbit_ranges(options: &Options) -> Result<Option<OrbitSpec>> {
    let axes = ORBIT_FLAGS.map(|flags| {
        let [start, width, step] = flags.map(|flag| options.real(flag).unwrap_or(0.0));
        Axis::new(start, width, step)
    });
    let is_set = |flag: &&&str| options.real(flag).is_some_and(|value| value != 0.0);
    let Some(&first) = ORBIT_FLAGS.as_flattened().iter().find(is_set) else {
        return Ok(None);
    };
    if options.given("orbitasini") && (axes[0].start, axes[0].width) == (0.0, 0.0) {
        return Ok(None);
    }
    let mut missing = vec!["orbitasini", "orbitPeriod", "orbitTp"];
    missing.retain(|flag| !options.given(flag));
    match missing.is_empty() {
        true => Ok(Some(OrbitSpec::new(axes))),
        false => Err(SettingError::requires(first, &missing).into()),
    }
}

fn orbit(options: &Options) -> Result<Option<OrbitSpec>> {
    Ok(orbit_ranges(options)?.map(|orbit| OrbitSpec {
        mismatch: options.real("mismatch1").unwrap_or(orbit.mismatch),
        ..orbit
    }))
}

fn sky(options: &Options, warnings: &mut Vec<String>) -> Result<Sky> {
    let region = parse_sky_region(options.text("skyRegion").unwrap_or("allsky"));
    let region = region.map_err(|cause| SettingError::Unreadable {
        flag: "skyRegion",
        cause,
    })?;
    let grid_type = options.count("gridType1", 0..=4)?.unwrap_or(2);
    let file = options.text("skyGridFile");
    if grid_type >= 3 {
        if options.given("skyRegion") {
            warnings.push("--skyRegion does not clip the points of --skyGridFile".to_owned());
        }
        let missing = || SettingError::requires(format!("gridType1={grid_type}"), &["skyGridFile"]);
        return Ok(Sky::File(file.ok_or_else(missing)?.to_owned()));
    }
    if file.is_some() {
        warnings.push("--skyGridFile is ignored without --gridType1=3".to_owned());
    }
    let steps = ["dAlpha", "dDelta"].map(|flag| options.real(flag).unwrap_or(0.001));
    let spacing = match grid_type {
        _ if region.len() == 1 => return Ok(Sky::Points(region)),
        0 => SkySpacing::Flat(steps),
        1 => SkySpacing::Isotropic(steps),
        _ => {
            options.count("metricType1", 1..=3)?;
            SkySpacing::Metric(options.real("mismatch1").unwrap_or(0.3))
        }
    };
    Ok(Sky::Region(region, spacing))
}

fn partition(options: &Options, warnings: &mut Vec<String>) -> Result<Option<(usize, usize)>> {
    if let Some(count @ 1..) = options.count("numSkyPartitions", 0..=MAX_INDEX)? {
        let index = options.count("partitionIndex", 0..=count - 1)?;
        return Ok(Some((index.unwrap_or(0), count)));
    }
    if (options.integer("partitionIndex")).is_some_and(|index| index != 0) {
        warnings.push("--partitionIndex is ignored without --numSkyPartitions".to_owned());
    }
    Ok(None)
}

/// The grid of some flags, for the tests of grids.
#[cfg(test)]
pub(crate) fn grid_of(line: &str) -> Result<GridSpec> {
    let line = format!("--DataFiles1=a -T1 {line}");
    super::Config::of_line(&line, &crate::MemoryFiles::new()).map(|config| config.spec.grid)
}
