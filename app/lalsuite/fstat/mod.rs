//! The flags and result files of LALSuite's ComputeFstatistic_v2, as an adapter to [`FstatRequest`].

mod flags;
mod output;

use std::f64::consts::TAU;

pub use self::flags::FSTAT_FLAGS;
pub use self::output::{FstatFile, FstatWriter};
use super::config::{METHODS, PRECISIONS, choice};
use super::grid::orbit_ranges;
use super::options::Options;
use super::{parse_device, parse_gpu_memory};
use crate::Result;
use crate::astro::SkyPosition;
use crate::bank::{AXIS_FLAGS, Axis, Sky, SkySpacing};
use crate::error::SettingError;
use crate::formats::{Files, Provenance, Recorder, parse_sky_region, rounded};
use crate::fstat::{FstatRequest, Selection, Templates, TransientSpec, WindowShape};
use crate::limits::{MAX_CANDIDATES, MAX_MEDIAN_WINDOW, MAX_TERMS, MAX_THREADS, ensure};
use crate::plan::{Coherent, DataSpec, Resources};
use crate::stats::{LinePrior, Statistic};

pub(super) const SHAPES: [(&str, Option<WindowShape>); 3] = [
    ("none", None),
    ("rect", Some(WindowShape::Rectangular)),
    ("exp", Some(WindowShape::Exponential)),
];
const RECTANGLE_FLAGS: [&str; 4] = ["Alpha", "Delta", "AlphaBand", "DeltaBand"];

/// A command line of `chirpless fstat`.
pub struct FstatCommand {
    /// What to compute.
    pub request: FstatRequest,
    /// What it may use of the machine.
    pub resources: Resources,
    /// The files to write, with their names.
    pub outputs: Vec<(FstatFile, String)>,
    /// Whether the templates are only counted.
    pub only_counts: bool,
    /// The command and its `@file`.
    pub provenance: Provenance,
}

impl FstatCommand {
    /// Reads the flags after the command's name. Only an `@file` is read from `files`.
    pub fn from_args(
        args: &[String],
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let texts = Recorder::new(files);
        let options = Options::parse(FSTAT_FLAGS, args, &texts, warnings)?;
        options.check_supported("ComputeFstatistic_v2")?;
        let sfts = options.text("DataFiles").ok_or(needed("DataFiles"))?;
        let injections = options.list("injectionSources").unwrap_or_default();
        let data = DataSpec {
            timing: choice(&options, "SSBprecision", &PRECISIONS)?,
            injection_files: injections.to_vec(),
            ..data(&options, sfts)?
        };
        let terms = options.count("Dterms", 1..=MAX_TERMS)?;
        let request = FstatRequest {
            orbits: orbit_ranges(&options)?,
            reference_time: options.time("refTime")?,
            coherent: Coherent {
                method: choice(&options, "FstatMethod", &METHODS)?.0,
                terms: terms.unwrap_or(Coherent::DEMODULATION.terms),
            },
            selection: selection(&options)?,
            by_detector: options.is_on("outputSingleFstats"),
            lines: lines(&options)?,
            transients: transients(&options)?,
            ..FstatRequest::new(data, templates(&options)?)
        };
        let named = |file: FstatFile| Some((file, options.text(file.flag())?.to_owned()));
        let outputs = Vec::from_iter(FstatFile::ALL.into_iter().filter_map(named));
        let only_counts = options.is_on("countTemplates");
        if let Some((file, _)) = outputs.first().filter(|_| only_counts) {
            Err(SettingError::excludes("countTemplates", &[file.flag()]))?;
        }
        let resources = Resources {
            device: parse_device(options.text("device").unwrap_or("auto"))?,
            threads: options.count("threads", 1..=MAX_THREADS)?,
            gpu_memory: (options.text("gpuMemory").map(parse_gpu_memory)).transpose()?,
            ..Resources::default()
        };
        Ok(Self {
            request,
            resources,
            outputs,
            only_counts,
            provenance: recorded("fstat", args, texts),
        })
    }
}

pub(super) fn needed(flag: &'static str) -> SettingError {
    SettingError::Missing { flag }
}

pub(super) fn recorded(command: &str, args: &[String], texts: Recorder) -> Provenance {
    Provenance {
        inputs: texts.inputs(),
        ..Provenance::new(&[&[command.to_owned()], args].concat())
    }
}

/// The flags that PredictFstat has too.
pub(super) fn data(options: &Options, sfts: &str) -> Result<DataSpec> {
    let default = DataSpec::default();
    let [first, end] = ["minStartTime", "maxStartTime"].map(|flag| options.real(flag));
    let window = options.count("RngMedWindow", 3..=MAX_MEDIAN_WINDOW)?;
    Ok(DataSpec {
        sfts: sfts.to_owned(),
        start_times: first.unwrap_or(default.start_times.start)
            ..end.unwrap_or(default.start_times.end),
        median_window: window.unwrap_or(default.median_window),
        assumed_noise: options.amounts("assumeSqrtSX")?,
        ephemeris: ["ephemEarth", "ephemSun"].map(|flag| options.text(flag).map(str::to_owned)),
        ..default
    })
}

/// Refuses any of `others` beside `flag`.
pub(super) fn exclude(
    options: &Options,
    flag: &'static str,
    others: &[&'static str],
) -> Result<()> {
    match others.iter().find(|other| options.given(other)) {
        Some(other) => Err(SettingError::excludes(flag, &[other]).into()),
        None => Ok(()),
    }
}

/// Refuses any of `flags`, which lack what they need.
pub(super) fn require(options: &Options, flags: &[&str], needs: &'static str) -> Result<()> {
    match flags.iter().find(|flag| options.given(flag)) {
        Some(flag) => Err(SettingError::requires(*flag, &[needs]).into()),
        None => Ok(()),
    }
}

fn templates(options: &Options) -> Result<Templates> {
    let grid_type = options.integer("gridType").unwrap_or(0);
    let file = || {
        let missing = || SettingError::requires(format!("gridType={grid_type}"), &["gridFile"]);
        options
            .text("gridFile")
            .map(str::to_owned)
            .ok_or_else(missing)
    };
    let sky = match grid_type {
        0 | 1 => require(options, &["gridFile"], "gridType=6").and_then(|()| sky(options))?,
        3 => Sky::File(file()?),
        6 => {
            let spins = AXIS_FLAGS.as_flattened();
            exclude(
                options,
                "gridType=6",
                &[spins, &RECTANGLE_FLAGS, &["skyRegion"]].concat(),
            )?;
            return Ok(Templates::File(file()?));
        }
        other => Err(SettingError::invalid("gridType", "0, 1, 3 or 6", other))?,
    };
    options.real("Freq").ok_or(needed("Freq"))?;
    let axes = AXIS_FLAGS.map(|flags| {
        let [start, width, step] = flags.map(|flag| options.real(flag).unwrap_or(0.0));
        Axis::new(start, width, step)
    });
    Ok(Templates::Grid(sky, axes))
}

pub(super) fn position(options: &Options) -> Result<SkyPosition> {
    let [alpha, delta] = ["Alpha", "Delta"].map(|flag| options.real(flag).ok_or(needed(flag)));
    let position = SkyPosition::new(alpha?, delta?);
    Ok(crate::fstat::check_angles(position).map(|()| position)?)
}

fn sky(options: &Options) -> Result<Sky> {
    let region = match options.text("skyRegion") {
        Some(text) => {
            exclude(options, "skyRegion", &RECTANGLE_FLAGS)?;
            let flag = "skyRegion";
            parse_sky_region(text).map_err(|cause| SettingError::Unreadable { flag, cause })?
        }
        None => rectangle(options)?,
    };
    let steps = ["dAlpha", "dDelta"].map(|flag| options.real(flag).unwrap_or(0.001));
    Ok(match options.integer("gridType") {
        _ if region.len() == 1 => Sky::Points(region),
        Some(1) => Sky::Region(region, SkySpacing::Isotropic(steps)),
        _ => Sky::Region(region, SkySpacing::Flat(steps)),
    })
}

fn rectangle(options: &Options) -> Result<Vec<SkyPosition>> {
    let first @ SkyPosition { alpha, delta } = position(options)?;
    let (width, height) = match ["AlphaBand", "DeltaBand"].map(|flag| options.real(flag)) {
        [None | Some(0.0), None | Some(0.0)] => return Ok(vec![first]),
        [_, None | Some(0.0)] => Err(SettingError::requires("AlphaBand", &["DeltaBand"]))?,
        [None | Some(0.0), _] => Err(SettingError::requires("DeltaBand", &["AlphaBand"]))?,
        [Some(width), Some(height)] => (width, height),
    };
    let is_angle = (alpha + width).abs() <= 2.0 * TAU;
    ensure(is_angle, "AlphaBand", "radians that end within ±4π", width)?;
    let is_on_sky = SkyPosition::new(alpha, delta + height).is_on_the_sky();
    ensure(
        is_on_sky,
        "DeltaBand",
        "radians that end on the sky",
        height,
    )?;
    // LALSuite keeps 16 digits of the corners, which decides the points on the edges.
    let corner =
        |(x, y): (f64, f64)| SkyPosition::new(rounded(alpha + x, 16), rounded(delta + y, 16));
    Ok([(0.0, 0.0), (width, 0.0), (width, height), (0.0, height)]
        .map(corner)
        .to_vec())
}

fn selection(options: &Options) -> Result<Selection> {
    let most = options.count("NumCandidatesToKeep", 0..=MAX_CANDIDATES)?;
    let most = most.filter(|&count| count > 0);
    let share = (options.real("FracCandidatesToKeep")).filter(|&share| share != 0.0);
    if most.is_some() && share.is_some() {
        exclude(options, "NumCandidatesToKeep", &["FracCandidatesToKeep"])?;
    }
    let least = |flag| {
        options
            .real(flag)
            .map_or(f32::NEG_INFINITY, |own| own as f32)
    };
    let statistics = [("F", Statistic::TwoF), ("BSGL", Statistic::Bsgl)];
    Ok(Selection {
        statistic: choice(options, "RankingStatistic", &statistics)?,
        least_two_f: least("TwoFthreshold"),
        least_log10_bsgl: least("BSGLthreshold"),
        most: if options.given("outputFstat") {
            most
        } else {
            Some(0)
        },
        share,
    })
}

fn lines(options: &Options) -> Result<Option<LinePrior>> {
    if !options.is_on("computeBSGL") {
        return require(options, &["Fstar0", "oLGX"], "computeBSGL").map(|()| None);
    }
    Ok(Some(LinePrior {
        transition_scale: options.real("Fstar0").unwrap_or(0.0),
        odds: options.amounts("oLGX")?.unwrap_or_default(),
        exact_sum: options.boolean("BSGLlogcorr").unwrap_or(true),
    }))
}

fn transients(options: &Options) -> Result<Option<TransientSpec>> {
    #[rustfmt::skip]
    let flags = [
        "transient-t0Epoch", "transient-t0Offset", "transient-t0Band", "transient-dt0", "transient-tau",
        "transient-tauBand", "transient-dtau",
    ];
    let [_, offset, band, start_step, tau, tau_band, tau_step] =
        flags.map(|flag| options.real(flag));
    let shape = choice(options, "transient-WindowType", &SHAPES)?;
    let keeps_cells = options.given("outputTransientStatsAll");
    let is_written = keeps_cells || options.given("outputTransientStats");
    match shape {
        None => require(options, &flags, "transient-WindowType")?,
        Some(_) if !is_written => {
            require(options, &["transient-WindowType"], "outputTransientStats")?
        }
        Some(_) if tau.is_none() => require(options, &["transient-WindowType"], "transient-tau")?,
        Some(_) if offset.is_some() => exclude(options, "transient-t0Offset", &flags[..1])?,
        Some(_) => {}
    }
    Ok(is_written.then_some(TransientSpec {
        shape: shape.unwrap_or(WindowShape::Rectangular),
        epoch: options.time("transient-t0Epoch")?,
        starts: [offset, band].map(|seconds| seconds.unwrap_or(0.0)),
        durations: tau.map(|tau| [tau, tau_band.unwrap_or(0.0)]),
        steps: [start_step, tau_step],
        keeps_cells,
    }))
}
