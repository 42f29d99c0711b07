//! Errors in a command line or in a search's settings.

use super::{Error, ValueError};

/// A setting is missing, malformed or past a limit. Each is named by its flag, without dashes.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum SettingError {
    #[error("unknown flag {argument}; --help lists the flags")]
    UnknownFlag { argument: String },
    #[error("--{prefix} could mean --{} or --{}", flags[0], flags[1])]
    Ambiguous {
        prefix: String,
        flags: [&'static str; 2],
    },
    #[error("--{flag} is given twice")]
    Repeated { flag: &'static str },
    #[error(
        "unexpected argument '{argument}'; write flags as --name=value, and quote a value that has wildcards or spaces"
    )]
    UnexpectedArgument { argument: String },
    #[error("only one @file may be given")]
    SecondConfigFile,
    #[error("--{flag} needs a value")]
    NoValue { flag: &'static str },
    /// The value has the wrong form, or lies outside the allowed range.
    #[error("--{flag} takes {expected}, not '{value}'")]
    Invalid {
        flag: &'static str,
        expected: String,
        value: String,
    },
    /// The value has a grammar of its own, whose reader gives the cause.
    #[error("--{flag}: {cause}")]
    Unreadable {
        flag: &'static str,
        cause: ValueError,
    },
    #[error("--DataFiles1 is needed: it names the SFT files")]
    NoData,
    #[error("--{flag} is needed")]
    Missing { flag: &'static str },
    #[error("--{flag} is a flag of {program} that chirpless does not support; leave it out")]
    Unsupported {
        flag: &'static str,
        program: &'static str,
    },
    #[error(
        "give --DataFiles, or else --IFOs and --assumeSqrtSX, with --timestampsFiles or with --minStartTime and --duration"
    )]
    NoObservation,
    #[error("segments are needed: give --segmentList, or --tStack with --nStacksMax")]
    NoSegments,
    /// `flag` and those that it `needs` may be followed by `=value`.
    #[error("--{flag} needs --{}", needs.join(" and --"))]
    Requires {
        flag: String,
        needs: Vec<&'static str>,
    },
    #[error("--{flag} excludes --{}", others.join(" and --"))]
    Excludes {
        flag: &'static str,
        others: Vec<&'static str>,
    },
    #[error("--{flag} needs one value for each of {}, but has {given}", detectors.join(", "))]
    OnePerDetector {
        flag: &'static str,
        detectors: Vec<&'static str>,
        given: usize,
    },
    #[error("--computeBSGL needs two or more detectors, and the SFTs are all from {detector}")]
    SingleDetector { detector: &'static str },
    #[error("no grid point lies inside --skyRegion; lower --dAlpha and --dDelta")]
    EmptySkyRegion,
    #[error("--numSkyPartitions={partitions} is more than the {points} sky points")]
    TooManyPartitions { partitions: usize, points: usize },
    #[error(
        "this search needs {:?} to {:?} Hz, which no SFT can cover; check --Freq, --dFreq, the spin-downs and --refTime",
        band[0], band[1]
    )]
    ImpossibleBand { band: [f64; 2] },
    #[error(
        "SFTs of {duration} s are too long for {frequency:.3} Hz, where they must be shorter than {longest:.0} s"
    )]
    SftsTooLong {
        duration: f64,
        frequency: f64,
        longest: f64,
    },
    #[error(
        "SFTs of {duration} s are too long for this orbit at {frequency:.3} Hz, because the signal drifts out of \
         its bin; use SFTs shorter than {longest:.0} s"
    )]
    SftsTooLongForOrbit {
        duration: f64,
        frequency: f64,
        longest: f64,
    },
    #[error(
        "this search has {} {} and the limit is {}; {}",
        counted(*count), quantity.words().0, counted(*limit), quantity.remedy()
    )]
    TooLarge {
        quantity: Quantity,
        count: f64,
        limit: f64,
    },
    /// Sizes are in GiB. `band` is a `--FreqBand` that would fit, in Hz.
    #[error(
        "this search needs {needed:.1} GiB of memory, and there are {available:.1}: {}",
        band.map_or("search fewer SFTs or a narrower range of frequencies and spin-downs".to_owned(),
            |band| format!("search at most --FreqBand={band} at a time"))
    )]
    HostMemory {
        needed: f64,
        available: f64,
        band: Option<f64>,
    },
    #[error("these SFTs are too few to form a segment")]
    TooFewSfts,
    /// Times are in seconds.
    #[error(
        "no search of these ranges fits in {budget} s on this device, where the quickest that was tried takes \
         {quickest} s; raise --budget, or narrow the band, the spin-downs or the span of the data"
    )]
    BudgetTooSmall { budget: f64, quickest: f64 },
    #[error("a target needs its --age, or --f1dot and --f1dotBand, or an orbit")]
    TargetWithoutSpinDowns,
    #[error("there is no preset '{name}'; choose one of {}", known.join(", "))]
    UnknownPreset {
        name: String,
        known: Vec<&'static str>,
    },
    #[error("this preset takes {name} from {} to {}{unit}, not {value}", range[0], range[1])]
    OutsidePreset {
        name: &'static str,
        range: [f64; 2],
        unit: &'static str,
        value: f64,
    },
    #[error("cannot read the search's flags from the header of {file}: {cause}")]
    InResultHeader { file: String, cause: Box<Error> },
    /// A line of the config file was ignored, which may be why a flag seems to be missing.
    #[error("{cause} ({warning})")]
    AfterWarning { cause: Box<Error>, warning: String },
}

impl SettingError {
    /// The flag must be as `expected`, and is `value`.
    #[doc(hidden)]
    pub fn invalid(flag: &'static str, expected: impl Into<String>, value: impl ToString) -> Self {
        Self::Invalid {
            flag,
            expected: expected.into(),
            value: value.to_string(),
        }
    }

    pub(crate) fn requires(flag: impl Into<String>, needs: &[&'static str]) -> Self {
        Self::Requires {
            flag: flag.into(),
            needs: needs.to_vec(),
        }
    }

    pub(crate) fn excludes(flag: &'static str, others: &[&'static str]) -> Self {
        Self::Excludes {
            flag,
            others: others.to_vec(),
        }
    }

    pub(super) fn flags(&self) -> Vec<&str> {
        match self {
            Self::Repeated { flag }
            | Self::NoValue { flag }
            | Self::Missing { flag }
            | Self::Unsupported { flag, .. }
            | Self::Invalid { flag, .. }
            | Self::Unreadable { flag, .. }
            | Self::OnePerDetector { flag, .. } => vec![flag],
            Self::Ambiguous { flags, .. } => flags.to_vec(),
            Self::Requires { flag, needs } => std::iter::once(flag.as_str())
                .chain(needs.iter().copied())
                .filter_map(|flag| flag.split('=').next())
                .collect(),
            Self::Excludes { flag, others } => [&[*flag], &others[..]].concat(),
            Self::NoData => vec!["DataFiles1"],
            Self::NoObservation => vec!["DataFiles", "IFOs"],
            Self::NoSegments => vec!["segmentList", "tStack"],
            Self::SingleDetector { .. } => vec!["computeBSGL"],
            Self::EmptySkyRegion => vec!["skyRegion", "dAlpha", "dDelta"],
            Self::TooManyPartitions { .. } => vec!["numSkyPartitions"],
            Self::ImpossibleBand { .. } | Self::SftsTooLong { .. } => vec!["Freq"],
            Self::SftsTooLongForOrbit { .. } => vec!["orbitasini", "orbitPeriod"],
            Self::TooLarge { quantity, .. } => quantity.words().2.to_vec(),
            Self::HostMemory { .. } => vec!["FreqBand"],
            Self::BudgetTooSmall { .. } => vec!["budget"],
            Self::TargetWithoutSpinDowns => vec!["age", "f1dot"],
            Self::AfterWarning { cause, .. } => cause.flags(),
            _ => Vec::new(),
        }
    }

    pub(super) fn file(&self) -> Option<&str> {
        match self {
            Self::InResultHeader { file, .. } => Some(file),
            _ => None,
        }
    }
}

/// Something of which a search may have only so many.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are those of the messages")]
pub enum Quantity {
    Segments,
    /// `band` is a `--FreqBand` that would fit, in Hz.
    RowBins {
        band: f64,
    },
    CoarsePoints,
    FinePoints,
    Templates,
    Vertices,
    SteppedSkyPoints,
    MetricSkyPoints,
    Orbits,
    Candidates,
    CampaignBands,
    CampaignUnits,
    UnitCandidates,
    KeptRows,
    Windows,
}

impl Quantity {
    /// Its name, how to reduce it, and the flags that do so.
    #[rustfmt::skip]
    fn words(self) -> (&'static str, &'static str, &'static [&'static str]) {
        match self {
            Self::Segments => ("segments", "use fewer, longer ones", &["segmentList"]),
            Self::RowBins { .. } => ("frequency bins in a row", "raise --dFreq, lower the spin-down steps", &["dFreq", "FreqBand"]),
            Self::CoarsePoints => ("coarse spin-down points", "raise the spin-down steps or narrow their bands", &["df1dot"]),
            Self::FinePoints => ("fine points per coarse point", "give a lower --gammaRefine or --gamma2Refine", &["gammaRefine"]),
            Self::Templates => ("templates", "split it into smaller searches", &[]),
            Self::Vertices => ("vertices in --skyRegion", "list the points in a --skyGridFile", &["skyRegion"]),
            Self::SteppedSkyPoints => ("sky points around its region", "raise --dAlpha and --dDelta or shrink --skyRegion", &["dAlpha", "dDelta"]),
            Self::MetricSkyPoints => ("sky points to try", "raise --mismatch1, or shrink --skyRegion or the segments", &["mismatch1"]),
            Self::Orbits => ("or more orbits at all its sky points", "narrow the orbital bands, shorten the segments, or raise --mismatch1 or the orbital steps", &["mismatch1"]),
            Self::Candidates => ("candidates over all sub-bands", "widen --toplistBand or lower --nCand1", &["toplistBand", "nCand1"]),
            Self::CampaignBands => ("bands", "raise --unitBand", &["unitBand"]),
            Self::CampaignUnits => ("units", "raise --unitTime, or split the search in parts", &["unitTime"]),
            Self::UnitCandidates => ("candidates in a unit", "lower --nCand1", &["nCand1"]),
            Self::KeptRows => ("rows to hold", "raise --TwoFthreshold, or keep fewer with --NumCandidatesToKeep", &["TwoFthreshold", "NumCandidatesToKeep"]),
            Self::Windows => ("transient windows", "raise --transient-dt0 and --transient-dtau", &["transient-dt0", "transient-dtau"]),
        }
    }

    fn remedy(self) -> String {
        let (_, remedy, _) = self.words();
        match self {
            Self::RowBins { band } => format!("{remedy}, or keep --FreqBand under {band}"),
            _ => remedy.to_owned(),
        }
    }

    /// Refuses a `count` that is above `limit` or not a number.
    pub(crate) fn at_most(self, count: f64, limit: f64) -> Result<(), SettingError> {
        match count <= limit {
            true => Ok(()),
            false => Err(SettingError::TooLarge {
                quantity: self,
                count,
                limit,
            }),
        }
    }
}

fn counted(count: f64) -> String {
    match count {
        ..1e10 => count.ceil().to_string(),
        ..f64::INFINITY => format!("{count:.2e}"),
        _ => "too many".to_owned(),
    }
}
