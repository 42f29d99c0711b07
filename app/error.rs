//! The one error type of the library.

/// Why a search did not finish. The text names the cause and, where there is one, the mend.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A flag or an input file is wrong, missing or past a limit.
    #[error("{0}")]
    Input(String),
    /// The chosen device is absent, too small, or failed.
    #[error("{0}")]
    Device(String),
    /// The device has too little memory free just now; a later try may succeed.
    #[error("{0}")]
    OutOfDeviceMemory(String),
    /// The caller stopped the search.
    #[error("the search was cancelled")]
    Cancelled,
}

/// A value, or the reason why there is none.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error in the user's flags or files.
    pub fn input(message: impl Into<String>) -> Self {
        Self::Input(message.into())
    }
}
