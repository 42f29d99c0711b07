//! Errors in splitting a search and in running its units.

/// A campaign cannot be made or used. A `flag` is given without dashes.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum CampaignError {
    #[error("campaign.json is damaged; restore it, or split the search again")]
    DamagedManifest,
    #[error(
        "campaign.json has the format '{}', and this release knows only '{known}'; upgrade chirpless",
        format.escape_debug()
    )]
    UnknownFormat { format: String, known: &'static str },
    #[error("this work is a follow-up or injections, which only the chirpless command can run")]
    NotSearch,
    #[error("the output of --{flag} cannot be merged from units; leave it out")]
    Unmergeable { flag: &'static str },
    #[error("--{flag} belongs to a unit; split the whole search")]
    AlreadyUnit { flag: &'static str },
    #[error("a unit writes its result for 'chirpless merge' alone; leave out --{flag}")]
    ExtraUnitOutput { flag: &'static str },
    #[error("this search has no sky points, so there is nothing to split")]
    NoSkyPoints,
    #[error(
        "the band from {frequency} Hz is a different search with the files in the campaign's folder; \
         give SFTs that all cover the same frequencies, and inputs that are plain files"
    )]
    BandChanged { frequency: f64 },
    #[error(
        "the flags or input files are not those that this unit was split from; \
         restore them, or run 'chirpless split' again into a new folder"
    )]
    WrongSignature,
    #[error("--unitPart ends at {end}, but the search has only {points} coarse points")]
    PartOutsideGrid { end: u64, points: u64 },
}

/// Why a unit's result is rejected, as words to follow its name. A template is given by its grid indices.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ResultError {
    #[error(transparent)]
    Malformed(#[from] super::FileProblem),
    #[error("belongs to another band or another search")]
    OtherSearch,
    #[error("holds another part of its band")]
    OtherUnit,
    #[error("has other columns than the other results")]
    OtherColumns,
    #[error("has no column {0}")]
    MissingColumn(&'static str),
    #[error("has {found} candidates instead of {expected}")]
    TooFewCandidates { found: usize, expected: usize },
    #[error("has a row for template {0:?} that is not {1} numbers")]
    BadRow([u64; 5], usize),
    #[error("has sort keys for template {0:?} that are not its values")]
    WrongKeys([u64; 5]),
    #[error("gives template {0:?} the parameters of another")]
    WrongParameters([u64; 5]),
    #[error("lists template {0:?} twice")]
    Repeated([u64; 5]),
    #[error("lists template {0:?}, which is not in its unit")]
    OutsideUnit([u64; 5]),
    #[error("lists template {0:?}, which is on none of its toplists")]
    OnNoToplist([u64; 5]),
    #[error("fails the comparison: template {0:?} is in two sub-bands")]
    SubBandDiffers([u64; 5]),
    #[error("fails the comparison: template {0:?} has a {1} of {2} against {3}")]
    ValueDiffers([u64; 5], String, f64, f64),
    #[error("fails the comparison: template {0:?} has a {1} of {2}, but only one side lists it")]
    Unmatched([u64; 5], &'static str, f64),
    #[error("fails the comparison: {0} of {1} candidates differ in a count or a segment's number")]
    CountsDiffer(usize, u32),
}
