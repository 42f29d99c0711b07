//! Errors in the contents of files: of a whole file, of an SFT block, and of a line or a value.

/// The ways to write a time.
pub const TIME_FORMS: &str = "GPS seconds, UTC such as 2023-05-24T15:00:00, or such as 60088.5MJD";

const NUMBER_FORM: &str = "write numbers with a decimal point and no thousands separators";
const EPHEMERIS_REMEDY: &str = match cfg!(target_arch = "wasm32") {
    true => "add it to the search's files",
    false => "give its path or put its folder in LAL_DATA_PATH",
};

/// What is wrong with a whole file. The message follows the file's name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum FileProblem {
    #[error(
        "its template {0} is not on the sky; give freq, alpha and delta in this order, the angles in radians"
    )]
    OffSky(usize),
    #[error("is not a text file")]
    NotText,
    #[error("is empty")]
    Empty,
    #[error("is cut short")]
    CutShort,
    #[error("is damaged")]
    Damaged,
    #[error("is damaged: its checksum does not match")]
    Checksum,
    #[error("has the format of a later release of chirpless; upgrade")]
    LaterFormat,
    /// It holds none of the things named.
    #[error("has no {0}")]
    Lacks(&'static str),
    #[error("has no column {0}")]
    NoColumn(&'static str),
    #[error("is not a unit's result")]
    NotUnitResult,
    #[error(
        "is not a toplist file: its header does not name a statistic and columns; \
         give one that a search or 'cluster' wrote, and not as CSV"
    )]
    NotToplist,
    #[error("is not an ephemeris table: it does not begin with \"start step count\"")]
    EphemerisHeader,
    #[error("announces {records} ephemeris records of ten numbers, but {found} numbers follow")]
    EphemerisLength { records: f64, found: usize },
    #[error("is not an ephemeris table: its times do not rise in steps of {0} s")]
    EphemerisStep(f64),
    #[error(
        "cannot be opened as an ephemeris; {EPHEMERIS_REMEDY}. Only DE405 is built in, and it needs no flag"
    )]
    EphemerisMissing,
    #[error("does not cover {0} to {1} Hz; extend the noise curve or narrow the band")]
    CurveBand(f64, f64),
    #[error("has a curve in each of {columns}; choose one by heading or number, as in {example}")]
    SeveralCurves { columns: String, example: String },
    #[error("has room for more than the limit of {0} SFTs; split it")]
    TooManySfts(u64),
    #[error("has an invalid SFT at byte {0}: {1}; replace the file or leave it out")]
    InvalidSft(u64, BlockProblem),
    #[error(
        "is almost entirely covered by the lines, so its noise level is unknown; \
         clean SFTs of a wider band, or leave the file out"
    )]
    AllLines,
    #[error("cannot be used as strain: {0}")]
    Strain(StrainProblem),
}

/// What is wrong with one stored SFT.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum BlockProblem {
    #[error("it is not an SFT of version 2 or 3")]
    Version,
    /// A header field and its value.
    #[error("its {0} is {1}, which is not allowed")]
    Field(&'static str, f64),
    #[error("its detector \"{name}\" is none of {known}")]
    Detector { name: String, known: String },
    #[error("it is longer than the limit of 1 GiB")]
    TooLong,
    #[error("its {0} differs from that of the SFT before it")]
    Differs(&'static str),
    #[error("it does not start later than the SFT before it")]
    OutOfOrder,
    #[error("its checksum does not match its contents")]
    Checksum,
    #[error("its comment does not end in a zero byte")]
    UnterminatedComment,
    #[error("its comment goes on after a zero byte")]
    TextAfterComment,
    #[error("it is cut short after {0} bytes")]
    CutShort(u64),
}

/// What is wrong with an HDF5 strain file. Each `path` is that of a dataset in it.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum StrainProblem {
    #[error("{0}")]
    Unreadable(String),
    #[error("{0}; download it again")]
    Damaged(String),
    #[error(
        "it is not a whole HDF5 file ({0}). GWOSC has one for each frame file (.gwf), and gwpy \
         converts other formats: TimeSeries.read(FILE, CHANNEL).write('strain.hdf5')"
    )]
    NotHdf5(String),
    #[error("it lacks {0} ({1})")]
    NoDataset(String, String),
    #[error(
        "it holds no time series of real numbers as GWOSC, gwpy or PyCBC write them. \
         Heterodyned data, such as cwinpy's, and frequency series cannot be made into SFTs"
    )]
    NoSeries,
    #[error("it has none of --channel-name, but {}", .0.join(", "))]
    NoChannel(Vec<String>),
    #[error("its series {0} and {1} cover the same time; name the strain with --channel-name")]
    Overlap(String, String),
    #[error("its detector {name:?} is none of {known}")]
    UnknownDetector { name: String, known: String },
    #[error("it is of {0}, but --detector is {1}")]
    OtherDetector(&'static str, &'static str),
    #[error("its series {path} names no detector; give --detector")]
    NoDetector { path: String },
    #[error("the sample rate of {path}, {rate} Hz, is not a multiple of 8 from 16 up; resample it")]
    SampleRate { path: String, rate: f64 },
    #[error("it has {0} samples a second, but {1} has {2}; give files of one rate")]
    MixedRates(usize, String, usize),
    #[error("{path} is longer than the limit of 48 days; split it")]
    TooLong { path: String },
    #[error("{path} starts at {start}, which is no detector's GPS time; save its true start")]
    Start { path: String, start: f64 },
    #[error("{path} starts at {start}, so no sample falls on a whole GPS second; resample it")]
    Unaligned { path: String, start: f64 },
    #[error("its {path} does not have one value a second")]
    MaskLength { path: &'static str },
    #[error("its {0} cannot be read as 32-bit integers ({1})")]
    MaskType(&'static str, String),
    #[error("it has no data-quality flags; give --segments in place of --quality")]
    NoFlags,
    #[error("it has no flag {}; --quality takes {}", .0, .1.join(", "))]
    UnknownFlag(String, Vec<String>),
}

impl StrainProblem {
    pub(super) fn flags(&self) -> &'static [&'static str] {
        match self {
            Self::NoChannel(_) | Self::Overlap(..) => &["channel-name"],
            Self::OtherDetector(..) | Self::NoDetector { .. } => &["detector"],
            Self::NoFlags => &["quality", "segments"],
            Self::UnknownFlag(..) => &["quality"],
            _ => &[],
        }
    }
}

/// What is wrong with a value, a row or a heading. Columns are named as in `the column 'ra'` or `column 2`.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum ValueError {
    #[error("'{0}' is not a time; write {TIME_FORMS}")]
    NotATime(String),
    /// A number, the time scale that it is probably on, and how to write that.
    #[error(
        "{0} looks like {1}, and as GPS seconds would lie in 1980; write {2}, or {0}GPS if that is meant"
    )]
    TimeScale(String, &'static str, &'static str),
    #[error(
        "({0}, {1}) is not on the sky: in radians, |alpha| is at most 2 pi and |delta| at most pi/2; \
         write degrees as 180deg, or under headings such as 'ra (deg)'"
    )]
    OffSky(f64, f64),
    #[error("expected allsky, (alpha,delta) or three or more such points, found '{0}'")]
    SkyRegion(String),

    // Any table.
    /// The layouts that a row may have.
    #[error("expected {0}")]
    Layout(&'static str),
    #[error("expected {0} numbers")]
    NumberCount(usize),
    #[error("{0} is empty or missing, and needs {1}")]
    EmptyCell(String, &'static str),
    #[error("'{0}' in {1} is not {2}")]
    BadCell(String, String, &'static str),
    #[error("'{0}' in {1} is not {2}; {NUMBER_FORM}, and use one separator between cells")]
    SplitCell(String, String, &'static str),
    #[error("{cells} cells are under {headings} headings; {NUMBER_FORM}")]
    ExtraCells { cells: usize, headings: usize },
    #[error(
        "{headings} headings are over {cells} cells; give each column one heading, separated by \
         commas or tabs if it has several words, and write numbers with a decimal point"
    )]
    HeadingCount { headings: usize, cells: usize },
    #[error("no column is headed '{0}'; add one, or rename the one that holds it")]
    MissingColumn(&'static str),
    #[error("{0} names two columns; give each its own heading")]
    AmbiguousHeading(String),
    #[error("the heading of {0} has a power of ten; write the values in full, and remove it")]
    ScaledColumn(String),
    #[error("{0} has a unit that is not read; convert it to seconds, hertz, radians or degrees")]
    UnknownUnit(String),
    #[error("a quotation mark is not closed; close it or remove it")]
    OpenQuote,
    #[error("the row '{0}' may be a summary of those above; remove it, or rename it if it is data")]
    SummaryRow(String),

    // Sky grids and candidates.
    #[error(
        "these are galactic or ecliptic coordinates; give right ascension and declination, headed 'ra' and 'dec'"
    )]
    SkyFrame,
    #[error(
        "'{0}' is in degrees but '{1}' has no unit; write '{1} (deg)', '{1} (h)' or '{1} (rad)'"
    )]
    MixedUnits(String, String),
    #[error(
        "beside '{0}', F0 may be a pulsar's rotation frequency; give the wave's as 'freq' and 'f1dot', usually twice F0 and F1"
    )]
    RotationFrequency(String),
    #[error("line {0} gives another reference time; remove one of them")]
    OtherReferenceTime(usize),

    // Segments and timestamps.
    #[error("{found} columns, but the first segment has {first}")]
    SegmentWidth { found: usize, first: usize },
    #[error(
        "the segment does not end after it starts; write 'start end', or head the columns 'start duration'"
    )]
    BackwardSegment,
    #[error("this segment is listed twice; remove one of them")]
    RepeatedSegment,
    #[error("this duration looks like a time; head its column 'end'")]
    DurationIsTime,
    #[error("write times without thousands separators")]
    ThousandsSeparators,
    #[error("these are segments; timestamps give only the start of each SFT")]
    NotTimestamps,
    #[error("line {0} has this time too; keep only one")]
    RepeatedTime(usize),

    // Line lists.
    #[error("the lists may hold a million lines in all; shorten this comb")]
    TooManyLines,
    #[error(
        "two numbers are a notch's edges, but these are far apart; head the columns 'fmin, fmax' \
         if that is meant, or else 'frequency' and what the second is"
    )]
    WideNotch,
    #[error(
        "{0} and {1} are not the lower and upper edge of a notch; head the columns \
         'frequency, width' or 'frequency, left, right' if they are that"
    )]
    NotchEdges(f64, f64),
    #[error("{0} and {1} may or may not be widths; head them 'left' and 'right', or remove them")]
    UnclearWidths(String, String),
    #[error("{0} may or may not be a width; head it 'width', 'left' or 'right', or remove it")]
    UnclearWidth(String),
    #[error("the frequency must be positive, and no width negative")]
    NegativeLine,
    #[error("the harmonics must be whole numbers, the lower one first")]
    Harmonics,
    #[error("the type must be 0 (line), 1 (comb) or 2 (comb that widens)")]
    LineType,

    // Noise curves.
    #[error(
        "the band needs this row, and {0:e} is not an amplitude from 1e-35 to 1e30 in 1/sqrt(Hz); \
         correct it or narrow the band"
    )]
    NoiseAmplitude(f64),
    /// A heading, a value under it, and what that suggests: `ASD` or `PSD`.
    #[error("'{0}' does not fit values such as {1:e}; head the column '{2}'")]
    NoiseHeading(String, f64, &'static str),

    // Injections.
    #[error("'{key}' is none of the keys {}", known.join(", "))]
    UnknownKey {
        key: String,
        known: Vec<&'static str>,
    },
    #[error("{0} is set twice; begin each source with a [section] line")]
    RepeatedKey(String),
    #[error("the source's {0} is missing")]
    MissingKey(&'static str),
    /// A key, the values that it takes, and the one given.
    #[error("{0} must be {1}, not '{2}'")]
    BadKey(&'static str, &'static str, String),
    #[error("{0}: {1}")]
    InKey(&'static str, Box<Self>),
    #[error("give either h0 with cosi, or aPlus with aCross")]
    AmplitudeKeys,
    #[error("the amplitude must be at most {0:e}")]
    Amplitude(f64),
    #[error("an orbit needs orbitasini")]
    NoSemiMajorAxis,
    #[error(
        "the orbit is faster than {0} c; orbitasini is in light-seconds and orbitPeriod in seconds"
    )]
    FastOrbit(f64),
}

/// A message about a line of a file. It may quote the line, so it is shortened and kept to one line.
pub fn at_line(file: &str, line: usize, problem: impl std::fmt::Display) -> String {
    let problem: String = problem.to_string().chars().take(500).collect();
    let problem = on_one_line(&problem.replace('\t', " "));
    format!("{file}, line {line}: {problem}")
}

/// `text` with line breaks and other control characters escaped, for a message or a comment line.
pub fn on_one_line(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}
