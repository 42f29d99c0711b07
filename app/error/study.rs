//! Errors of the F-statistic at given templates, and of the steps that follow a search.

/// A follow-up, a clustering or an injection campaign cannot be done as asked. Candidates count from 1.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum StudyError {
    #[error(
        "a source at {frequency:?} Hz leaves the band that this search reads; check its parameters and --refTime"
    )]
    OutsideBand { frequency: f64 },
    #[error(
        "candidate {candidate} is not on the sky; give right ascension, then declination, in radians"
    )]
    NotOnSky { candidate: usize },
    #[error(
        "its candidate {candidate} is not in this toplist; give a follow-up of this search, or none"
    )]
    NotInToplist { candidate: usize },
    #[error("its row in the table of candidates cannot be read")]
    BadRow,
    #[error(
        "the search has orbits, and the candidates have none; give them the columns orbitasini, orbitPeriod and orbitTp"
    )]
    LacksOrbit,
    #[error(
        "the candidates have orbits, and the search has none; give its --orbitasini, --orbitPeriod and --orbitTp, \
         with a Band for each that is to be fitted"
    )]
    UnsearchedOrbit,
    #[error("--skyRadius must be from 0 to {limit} radians")]
    SkyRadius { limit: f64 },
    #[error("--falseAlarm must lie between 0 and 1")]
    FalseAlarm,
    #[error("--injections must be from {least} to {most}")]
    InjectionCount { least: usize, most: usize },
    #[error(
        "--band must be at least {least:.2e} Hz for this search, so that a band holds many frequencies \
         and there are at most 10,000 bands"
    )]
    BandWidth { least: f64 },
    #[error(
        "the search covers {low} to {high} Hz, and a limit holds only there; change --Freq and --FreqBand"
    )]
    NotSearched { low: f64, high: f64 },
    #[error("--h0 takes up to {most} amplitudes above 0")]
    Amplitudes { most: usize },
    #[error("a signal is too loud for its 2F to be computed; lower --h0")]
    TooLoud,
    #[error("this search has no sky point; check --skyPointIndex")]
    NoSkyPoint,
    #[error("a threshold on a line-robust statistic needs --computeBSGL")]
    NeedsLineRobust,
    #[error(
        "the largest value of this search's statistic in noise cannot be predicted; \
         name the search's result file, or give --threshold"
    )]
    NeedsThreshold,
}

impl StudyError {
    pub(super) fn flags(&self) -> Vec<&str> {
        vec![match self {
            Self::OutsideBand { .. } => "refTime",
            Self::NotOnSky { .. } | Self::BadRow | Self::LacksOrbit => "candidates",
            Self::UnsearchedOrbit => "orbitasini",
            Self::NotInToplist { .. } => "followUp",
            Self::SkyRadius { .. } => "skyRadius",
            Self::FalseAlarm => "falseAlarm",
            Self::InjectionCount { .. } => "injections",
            Self::BandWidth { .. } => "band",
            Self::NotSearched { .. } => "Freq",
            Self::Amplitudes { .. } | Self::TooLoud => "h0",
            Self::NoSkyPoint => "skyPointIndex",
            Self::NeedsLineRobust => "computeBSGL",
            Self::NeedsThreshold => "threshold",
        }]
    }
}
