//! Errors in well-formed data that do not suit the job, and in the description of a simulation.

use std::fmt;

/// One SFT of a data set.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SftId {
    /// Such as `H1`.
    pub detector: &'static str,
    /// GPS seconds.
    pub start: f64,
    /// The file with its lowest frequencies.
    pub file: String,
    /// Whether other files hold further frequencies.
    pub is_split: bool,
}

impl fmt::Display for SftId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (detector, start, file) = (self.detector, self.start, &self.file);
        let others = if self.is_split {
            " and other files"
        } else {
            ""
        };
        write!(out, "the {detector} SFT at GPS {start} in {file}{others}")
    }
}

/// Why one SFT cannot be used. The message follows its [`SftId`]. Bands are in Hz.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum SftProblem {
    #[error("holds values that are NaN or infinite; leave it out or make it again")]
    NotFinite,
    #[error("is all zeros; leave the file out or make it again")]
    AllZero,
    #[error(
        "is all zero in the band, like every other of that detector; \
         leave them out, or in a search add --injectionSources"
    )]
    DetectorAllZero,
    #[error(
        "is zero, or negligible beside its loudest bin, over most of a running-median window, so its \
         noise cannot be estimated; leave it out, as 'chirpless clean' does with SFTs of zeros, or \
         search data without noise with --assumeSqrtSX"
    )]
    NoNoise,
    #[error(
        "is over 1e12 times as loud as --assumeSqrtSX says; give the noise level of these data"
    )]
    TooLoud,
    #[error(
        "is that detector's only SFT in its segment; \
         choose segments in which each detector has at least two, or none"
    )]
    AloneInSegment,
    #[error("holds {}; choose one unbroken band of that with --Freq and --FreqBand", hertz(.0))]
    BrokenBand(Vec<[f64; 2]>),
    #[error(
        "has another window than --SFTWindowType or the first SFT; \
         leave that flag out, and give SFTs of one window"
    )]
    OtherWindow,
    #[error(
        "is all zero, which is a gap and not data; leave it out with --timestampsFiles, which \
         inspect writes. For signals without noise, give them all to one simulation"
    )]
    Gap,
}

/// The data do not suit the job. Times are GPS seconds, durations seconds, and bands Hz.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum DataError {
    #[error("no file matches '{0}'")]
    NoMatch(String),
    #[error("no file matches '{pattern}': {cause}")]
    NoFolder { pattern: String, cause: String },
    #[error("no file matches '{0}': wildcards work in file names, not in folder names")]
    FolderWildcard(String),
    #[error("bad file pattern '{0}': {1}")]
    BadPattern(String, &'static str),
    #[error("{0} {1}")]
    Sft(SftId, SftProblem),
    #[error(
        "this search needs the band {}, with its margins for Doppler shift, spin-down and the \
         running median, but {sft} holds {}; give SFTs that cover it, or narrow the search",
        hertz(&[*needed]),
        hertz(held)
    )]
    BandNotCovered {
        needed: [f64; 2],
        sft: SftId,
        held: Vec<[f64; 2]>,
    },
    #[error(
        "{} and {} hold different copies of some frequencies of the {} SFT at GPS {}; name only one of them",
        .0.file, .1, .0.detector, .0.start
    )]
    ConflictingCopies(SftId, String),
    /// Two files, each followed by the length of its SFTs.
    #[error("the SFTs in {0} last {1} s, but those in {2} last {3} s; a search takes one length")]
    MixedDurations(String, f64, String, f64),
    #[error(
        "no SFT starts between GPS {} and {}; the SFTs start from {} to {}, \
         so change --minStartTime1 or --maxStartTime1",
        wanted[0], wanted[1], held[0], held[1]
    )]
    NoSftInRange { wanted: [f64; 2], held: [f64; 2] },
    #[error("the SFTs come from {} detectors, {}; a search takes at most {}", .0.len(), .0.join(", "), .1)]
    TooManyDetectors(Vec<&'static str>, usize),
    #[error("there are no segments; a search needs at least one")]
    NoSegments,
    #[error(
        "the segment from GPS {} to {} has no SFT of its own (the data run from {} to {}); \
         take it off the segment list",
        segment[0], segment[1], data[0], data[1]
    )]
    EmptySegment { segment: [f64; 2], data: [f64; 2] },
    #[error(
        "the segment from GPS {} to {} has {found} SFTs, but the segment list says {listed}; {}",
        segment[0], segment[1], count_advice(*segment, *listed)
    )]
    SftCount {
        segment: [f64; 2],
        found: usize,
        listed: usize,
    },
    #[error(
        "--tStack={length} is too short for SFTs of {sft} s; a segment needs at least two SFTs"
    )]
    ShortSegment { length: f64, sft: f64 },
    #[error(
        "--assumeSqrtSX has {} values, but the SFTs come from {}; give one value, or one for each detector",
        .0, .1.join(", ")
    )]
    NoiseCount(usize, Vec<&'static str>),
    #[error(
        "--assumeSqrtSX takes noise amplitudes between 1e-50 and 1e50, or 0 for the running median, not {0:e}"
    )]
    NoiseLevel(f64),
    #[error("a search needs at least one bin, and --blocksRngMed of at least 3")]
    TooFewBins,
    #[error("the running median needs {0} bins, but the SFTs have {1} here; lower --blocksRngMed")]
    MedianWindow(usize, usize),
    #[error("no bin of this band is in every SFT; inspect one band, with --Freq and --FreqBand")]
    NoCommonBand,
    #[error("the band of this search does not fit in memory; search it in parts")]
    OutOfMemory,
    #[error(
        "the {body} ephemeris covers GPS {} to {}, but there are data at GPS {time}; \
         check the times, or give --ephem{body} a table that covers them",
        span[0], span[1]
    )]
    OutsideEphemeris {
        body: &'static str,
        span: [i64; 2],
        time: i64,
    },
    #[error(
        "the Earth ephemeris is {0} but the Sun ephemeris is {1}; \
         give --ephemEarth and --ephemSun tables of the same kind"
    )]
    MixedEphemerides(&'static str, &'static str),
    /// `setting` ends in its `--flag`, if it has one.
    #[error(
        "{setting} is {time}, ten years after the data, and looks like a Unix time; \
         in GPS seconds that is {gps}. Put GPS after it if it is meant"
    )]
    UnixTime {
        setting: String,
        time: i64,
        gps: i64,
    },
    #[error(
        "--injectionSources: {0} has no closing brace; \
         separate the keys with semicolons, not commas, and quote the whole value"
    )]
    UnclosedInjection(String),
    #[error(
        "the injection with Freq={frequency} reaches {detector} at {observed:.4} Hz around GPS {time}, \
         after spin-down and Doppler shift, which is outside the band of {}; widen the band or move the source",
        hertz(&[*band])
    )]
    InjectionOutsideBand {
        frequency: f64,
        detector: &'static str,
        observed: f64,
        time: i64,
        band: [f64; 2],
    },
    #[error("an injection's phase or amplitude is too large to compute; check its parameters")]
    InjectionOverflow,
    /// The length of an SFT, and a summary of each detector's strain.
    #[error(
        "the strain has no valid, unbroken stretch of {} s: {}. Give more files or a shorter --sft-duration",
        .0, .1.join("; ")
    )]
    NoUsableStrain(i64, Vec<String>),
    #[error("--followUp is from a later chirpless; update this one")]
    FollowUpFormat,
    #[error("--followUp is of another search: its reference time differs")]
    ForeignFollowUp,
    #[error(
        "--sensitivity is of another search, or from a later chirpless; run 'sensitivity' on this result"
    )]
    ForeignSensitivity,
}

impl DataError {
    pub(super) fn flags(&self) -> Vec<&str> {
        let flags: &[&str] = match self {
            Self::Sft(_, SftProblem::DetectorAllZero) => &["DataFiles1", "injectionSources"],
            Self::Sft(_, SftProblem::NoNoise | SftProblem::TooLoud) => &["assumeSqrtSX"],
            Self::Sft(_, SftProblem::AloneInSegment) => &["tStack", "segmentList"],
            Self::Sft(_, SftProblem::OtherWindow) => &["SFTWindowType"],
            Self::Sft(_, SftProblem::Gap) => &["timestampsFiles"],
            Self::Sft(_, SftProblem::BrokenBand(_))
            | Self::BandNotCovered { .. }
            | Self::NoCommonBand
            | Self::OutOfMemory => &["FreqBand", "Freq"],
            Self::NoSftInRange { .. } => &["minStartTime1", "maxStartTime1"],
            Self::EmptySegment { .. } | Self::SftCount { .. } => &["segmentList"],
            Self::ShortSegment { .. } => &["tStack"],
            Self::NoiseCount(..) | Self::NoiseLevel(_) => &["assumeSqrtSX"],
            Self::TooFewBins | Self::MedianWindow(..) => &["blocksRngMed"],
            Self::OutsideEphemeris { body: "Sun", .. } => &["ephemSun"],
            Self::OutsideEphemeris { .. } => &["ephemEarth"],
            Self::MixedEphemerides(..) => &["ephemEarth", "ephemSun"],
            Self::UnixTime { setting, .. } => return setting.split("--").skip(1).collect(),
            Self::UnclosedInjection(_)
            | Self::InjectionOutsideBand { .. }
            | Self::InjectionOverflow => &["injectionSources"],
            Self::NoUsableStrain(..) => &["sft-duration"],
            Self::ForeignSensitivity => &["sensitivity"],
            Self::FollowUpFormat | Self::ForeignFollowUp => &["followUp"],
            _ => &[],
        };
        flags.to_vec()
    }

    pub(super) fn file(&self) -> Option<&str> {
        match self {
            Self::Sft(sft, _) | Self::BandNotCovered { sft, .. } => Some(&sft.file),
            Self::ConflictingCopies(_, file) | Self::MixedDurations(_, _, file, _) => Some(file),
            Self::NoMatch(pattern)
            | Self::NoFolder { pattern, .. }
            | Self::FolderWildcard(pattern)
            | Self::BadPattern(pattern, _) => Some(pattern),
            _ => None,
        }
    }
}

fn hertz(bands: &[[f64; 2]]) -> String {
    let bands = (bands.iter()).map(|[low, high]| format!("{low} to {high} Hz"));
    Vec::from_iter(bands).join(" and ")
}

fn count_advice([start, end]: [f64; 2], listed: usize) -> &'static str {
    match end - start == listed as f64 {
        true => "if its last column holds durations, give it the header 'start end duration'",
        false => "check that all SFT files are named, or correct the list",
    }
}

/// A simulation cannot be made. The messages name each quantity by its flag of `chirpless simulate`.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum SimulationError {
    #[error("simulate needs --{0}; --help describes the flags")]
    Missing(&'static str),
    #[error("--{0} has {1} values and there are {2} detectors; give one, or one for each")]
    ValueCount(&'static str, usize, usize),
    #[error("--IFOs: '{name}' is none of {known}")]
    UnknownDetector { name: String, known: String },
    #[error("--IFOs names {0} twice")]
    RepeatedDetector(&'static str),
    #[error("give either --sqrtSX or --noiseCurves")]
    TwoNoises,
    #[error("give either --startTime with --duration, or --timestampsFiles")]
    NoTimes,
    #[error("SFTs must start from GPS 0 to {}, in increasing order", i32::MAX)]
    StartTimes,
    #[error("--SFTWindowType takes rectangular, hann, or tukey with --SFTWindowParam from 0 to 1")]
    Window,
    #[error("--lines: '{0}' names a detector that is not simulated; add it to --IFOs")]
    LineDetector(String),
    #[error("--lines: '{}' is outside the band of {}", .0, hertz(&[*.1]))]
    LineOutsideBand(String, [f64; 2]),
    #[error("--fmin must be at least 0, and --Band more than 0")]
    EmptyBand,
    #[error(
        "SFTs of {0} s reach at most {1:.0} Hz and span at most {2:.0} Hz; lower --fmin, --Band or --Tsft"
    )]
    WideBand(f64, f64, f64),
    #[error(
        "that makes {0} SFTs per detector, and the limit is {1}; lower --duration or raise --Tsft"
    )]
    TooManySfts(usize, usize),
    #[error("these SFTs would fill more than the limit of 1 TB; lower --Band or the duration")]
    TooLarge,
    #[error("the --noiseSFTs last {0} s; leave out --Tsft")]
    BackgroundDuration(f64),
    #[error(
        "the band that all --noiseSFTs hold is from {0} to {1} Hz; choose --fmin and --Band within it"
    )]
    BackgroundBand(f64, f64),
    #[error("--noiseSFTs has no SFT of {0} to use; check --IFOs, --startTime and --duration")]
    BackgroundDetector(&'static str),
    #[error("--noiseSFTs has no {0} SFT at GPS {1}; take it off the timestamps")]
    BackgroundTime(&'static str, f64),
}

impl SimulationError {
    pub(super) fn flags(&self) -> &[&'static str] {
        match self {
            Self::Missing(flag) | Self::ValueCount(flag, ..) => std::slice::from_ref(flag),
            Self::UnknownDetector { .. } | Self::RepeatedDetector(_) => &["IFOs"],
            Self::TwoNoises => &["sqrtSX", "noiseCurves"],
            Self::NoTimes | Self::StartTimes => &["startTime", "duration", "timestampsFiles"],
            Self::Window => &["SFTWindowType", "SFTWindowParam"],
            Self::LineDetector(_) | Self::LineOutsideBand(..) => &["lines", "IFOs"],
            Self::EmptyBand | Self::WideBand(..) | Self::TooLarge => &["Band", "fmin", "Tsft"],
            Self::TooManySfts(..) => &["duration", "Tsft"],
            Self::BackgroundDuration(_) => &["Tsft", "noiseSFTs"],
            Self::BackgroundBand(..) => &["Band", "fmin", "noiseSFTs"],
            Self::BackgroundDetector(_) => &["noiseSFTs", "IFOs", "startTime", "duration"],
            Self::BackgroundTime(..) => &["timestampsFiles", "noiseSFTs"],
        }
    }
}
