//! The library's errors. Each carries its facts, and its `Display` text names the cause and the remedy.

mod campaign;
mod data;
mod device;
mod file;
mod recipe;
mod setting;
mod study;
mod timing;

pub use campaign::{CampaignError, ResultError};
pub use data::{DataError, SftId, SftProblem, SimulationError};
pub use device::{CapacityError, DeviceError, GpuBuffer, OutOfMemory};
pub use file::{
    BlockProblem, FileProblem, StrainProblem, TIME_FORMS, ValueError, at_line, on_one_line,
};
pub use recipe::RecipeError;
pub use setting::{Quantity, SettingError};
pub use study::StudyError;
pub use timing::TimingError;

/// Why a call failed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A flag or a setting is wrong, missing or past a limit.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The named file cannot be opened or read, for the reason given.
    #[error("cannot read {0}: {1}")]
    Unreadable(String, String),
    /// The named file cannot be written, for the reason given.
    #[error("cannot write {0}: {1}")]
    Unwritable(String, String),
    /// The named file as a whole is not what it should be.
    #[error("{0} {1}")]
    File(String, FileProblem),
    /// The named file has an error on this line, counted from 1.
    #[error("{}", at_line(.0, *.1, .2))]
    Line(String, usize, Box<Self>),
    /// A value or a row is malformed.
    #[error(transparent)]
    Value(#[from] ValueError),
    /// The data do not suit the job.
    #[error(transparent)]
    Data(#[from] DataError),
    /// A simulation is wrongly described.
    #[error(transparent)]
    Simulation(#[from] SimulationError),
    /// A setting for making SFTs is wrong.
    #[error(transparent)]
    Recipe(#[from] RecipeError),
    /// The renderer failed.
    #[error("cannot draw a PNG: {0}")]
    Png(String),
    /// The chosen device is absent, or failed.
    #[error(transparent)]
    Device(#[from] DeviceError),
    /// The device has too little memory free just now; a later try may succeed.
    #[error(transparent)]
    OutOfDeviceMemory(#[from] OutOfMemory),
    /// The search is too large for the device.
    #[error(transparent)]
    Capacity(#[from] CapacityError),
    /// A Web Worker of the CPU engine rejected the search's inputs. Only the message is passed back.
    #[error("{0}")]
    Worker(String),
    /// A step after the search cannot be done as asked.
    #[error(transparent)]
    Study(#[from] StudyError),
    /// A pulsar's timing solution cannot be used.
    #[error(transparent)]
    Timing(#[from] TimingError),
    /// The pulsar of the named file cannot be searched for.
    #[error("{0}: {1}")]
    Pulsar(String, Box<Self>),
    /// A campaign cannot be split, or is not the one that was split.
    #[error(transparent)]
    Campaign(#[from] CampaignError),
    /// The caller stopped the search.
    #[error("the search was cancelled")]
    Cancelled,
}

/// A value, or the reason why there is none.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whether the caller's settings or files are at fault, so that another try would fail too.
    pub fn is_input(&self) -> bool {
        !matches!(
            self,
            Self::Device(_) | Self::OutOfDeviceMemory(_) | Self::Cancelled
        )
    }

    /// `file` if one cannot be found, read or written, else `input` or `device`. It chooses Python's exception.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Unreadable(..)
            | Self::Unwritable(..)
            | Self::Data(DataError::NoMatch(_) | DataError::NoFolder { .. }) => "file",
            _ if self.is_input() => "input",
            _ => "device",
        }
    }

    /// The flags that the error is about, without dashes, the most relevant first.
    pub fn flags(&self) -> Vec<&str> {
        match self {
            Self::File(_, FileProblem::Strain(problem)) => problem.flags().to_vec(),
            Self::Line(.., cause) | Self::Pulsar(_, cause) => cause.flags(),
            Self::Timing(error) => error.flags(),
            Self::Data(error) => error.flags(),
            Self::Simulation(error) => error.flags().to_vec(),
            Self::Recipe(error) => error.flags(),
            Self::Setting(error) => error.flags(),
            Self::Capacity(error) => error.flags(),
            Self::Study(error) => error.flags(),
            Self::Device(_) | Self::OutOfDeviceMemory(_) => vec!["device"],
            _ => Vec::new(),
        }
    }

    /// The file that the error is about.
    pub fn file(&self) -> Option<&str> {
        match self {
            Self::Unreadable(file, _) | Self::File(file, _) | Self::Line(file, ..) => Some(file),
            Self::Unwritable(file, _) | Self::Pulsar(file, _) => Some(file),
            Self::Recipe(error) => error.file(),
            Self::Data(error) => error.file(),
            Self::Setting(error) => error.file(),
            _ => None,
        }
    }

    pub(crate) fn unreadable(file: &str, cause: impl ToString) -> Self {
        Self::Unreadable(file.to_owned(), cause.to_string())
    }

    pub(crate) fn in_file(file: &str, problem: FileProblem) -> Self {
        Self::File(file.to_owned(), problem)
    }

    pub(crate) fn at_line(file: &str, line: usize, cause: impl Into<Self>) -> Self {
        Self::Line(file.to_owned(), line, Box::new(cause.into()))
    }

    /// Also checks that [`flags`](Self::flags) lists every flag that the message names.
    #[cfg(test)]
    #[track_caller]
    pub(crate) fn assert_says(&self, part: &str) {
        let text = self.to_string();
        assert!(text.contains(part), "'{part}' is not in: {text}");
        for named in text.split("--").skip(1) {
            let is_listed = self.flags().iter().any(|flag| named.starts_with(flag));
            assert!(is_listed || named.starts_with("help"), "{text}");
        }
    }
}
