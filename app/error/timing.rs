//! Errors in a pulsar's timing file, and in its use on some data.

/// A timing file cannot be used.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum TimingError {
    #[error(
        "{0} is not modelled; if it does not affect the pulsar's phase, put # at the start of its line"
    )]
    UnknownParameter(String),
    #[error("{0} is also given on line {1}; keep only one")]
    Repeated(String, usize),
    /// A parameter, the values that it takes, and the one given.
    #[error("{0} must be {1}, not '{2}'")]
    Value(String, &'static str, String),
    /// The parameters' names, and the cycles of the wave that they may add.
    #[error(
        "not modelled: {0}. That may shift the wave by {1:.2} cycles during these data, and hide it; \
         use a timing solution for these dates that does without, or choose other dates with \
         --minStartTime and --maxStartTime"
    )]
    Unmodelled(String, f64),
    #[error(
        "its spin or orbit changes too much during these data; use shorter SFTs, or a shorter \
         time with --minStartTime and --maxStartTime"
    )]
    FastEvolution,
    /// The rotation frequency during the data.
    #[error(
        "its timing solution does not reach these data, for which it gives a rotation frequency of {0:.3e} Hz; \
         use a solution for their dates"
    )]
    Diverged(f64),
    /// The error of each of several pulsars.
    #[error("none of the pulsars can be searched for:\n  {}", .0.join("\n  "))]
    AllSkipped(Vec<String>),
    /// The templates needed, and the limit.
    #[error(
        "its band has {0:.1e} templates, and the limit is {1:.0e}; narrow --FreqBand or --f1dotBand"
    )]
    WideBand(f64, f64),
}

impl TimingError {
    pub(super) fn flags(&self) -> Vec<&str> {
        match self {
            Self::Unmodelled(..) | Self::FastEvolution => vec!["minStartTime", "maxStartTime"],
            Self::WideBand(..) => vec!["FreqBand", "f1dotBand"],
            _ => Vec::new(),
        }
    }
}
