//! Lists of instrumental lines, combs and notches.
//!
//! GWOSC's row is `frequency, type, offset, first harmonic, last harmonic, left width, right width`, then
//! a label. Type 0 is one line, 1 a comb, and 2 a comb whose widths grow with the harmonic. The short rows
//! are `frequency`, `lower edge, upper edge` and `frequency, left width, right width`.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

use super::table::{Column, DETECTOR, Row, Schema, Table};
use super::text::Limit;
use super::{Files, finite, unquoted};
use crate::astro::Detector;
use crate::{Error, FileProblem, Result, ValueError};

const FORMS: &str = "'frequency', 'lower edge, upper edge', 'frequency, left width, right width' or \
    'frequency, type, offset, first harmonic, last harmonic, left width, right width', in Hz with decimal \
    points; other columns need a row of headings";
/// Most notches are narrower than this share of their frequency.
const USUAL_NOTCH: f64 = 0.1;
/// Hz. No detector reaches it, and every MJD or GPS time is above it.
pub(super) const HIGHEST_FREQUENCY: f64 = 3e4;

pub(super) const FREQUENCY: Column = Column {
    names: "frequency freq frequencyorfrequencyspacing f f0 fc centre center spacing frequencyspacing hz",
    resembles: |own| {
        own.contains("freq spacing")
            && !own.contains("offset min max low high upper start end stop width")
    },
};
const KIND: Column = Column::named("type");
const OFFSET: Column = Column {
    names: "offset",
    resembles: |own| own.contains("offset"),
};
const FIRST: Column = Column {
    names: "first firstharmonic firstvisibleharmonic",
    resembles: |own| own.contains("first 1st") && own.contains("harm index"),
};
const LAST: Column = Column {
    names: "last lastharmonic lastvisibleharmonic",
    resembles: |own| own.contains("last") && own.contains("harm index"),
};
const LEFT: Column = Column {
    names: "left leftwidth leftwing widthleft lw lwidth lwing below minus",
    resembles: |own| own.contains("left") && !own.contains("edge"),
};
const RIGHT: Column = Column {
    names: "right rightwidth rightwing widthright rw rwidth rwing above plus",
    resembles: |own| own.contains("right") && !own.contains("edge"),
};
const LOWER: Column = Column::named(
    "fmin flow flo fstart minfreq minfrequency minimumfrequency freqmin freqlow lowfreq lowfrequency lowerfrequency \
     startfreq startfrequency loweredge leftedge lower low lo min start from",
);
const UPPER: Column = Column::named(
    "fmax fhigh fhi fend fstop maxfreq maxfrequency maximumfrequency freqmax freqhigh highfreq highfrequency upperfrequency \
     endfreq endfrequency stopfrequency upperedge rightedge upper high hi max end stop to",
);
const WIDTH: Column =
    Column::named("width fullwidth linewidth notchwidth bandwidth bw fwhm df deltaf");
const HALF_WIDTH: Column = Column::named("halfwidth hwhm wing");
const LABEL: Column =
    Column::named("comments comment description label note notes name source cause");
const STRENGTH: Column = Column {
    names: "amplitude amp snr power asd psd height strain h0 significance persistence coherence q",
    resembles: |own| own.contains("amp snr power asd psd height strength"),
};
/// Other numbers that are certainly not widths.
const NO_WIDTH: Column = Column::named("id index n no number row count harmonic time gps phase");
const LINE_LIST: Schema = Schema {
    columns: &[
        FREQUENCY, KIND, OFFSET, FIRST, LAST, LEFT, RIGHT, LOWER, UPPER, WIDTH, HALF_WIDTH, LABEL,
        STRENGTH, DETECTOR,
    ],
    required: 1,
    has_labels: true,
    limit: Limit::LONG,
};

/// One line, or one harmonic of a comb.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownLine {
    /// Hz, at the detector.
    pub frequency: f64,
    /// The lowest and the highest frequency that it affects. They are equal if the list gives no width.
    pub band: [f64; 2],
    /// Where it occurs, or `None` for every detector.
    pub detector: Option<Detector>,
    /// The list's comment, which may be empty.
    #[serde(serialize_with = "str::serialize", deserialize_with = "shared_text")]
    pub label: Arc<str>,
}

fn shared_text<'a, D: Deserializer<'a>>(from: D) -> Result<Arc<str>, D::Error> {
    String::deserialize(from).map(Arc::from)
}

impl KnownLine {
    /// Whether `detector` has it.
    pub fn affects(&self, detector: Detector) -> bool {
        self.detector.is_none_or(|own| own == detector)
    }
}

/// Reads a list of at most `room` lines, with its combs expanded. A detector in a row overrides `detector`.
pub(crate) fn read_line_list(
    name: &str,
    detector: Option<Detector>,
    files: &dyn Files,
    room: usize,
) -> Result<Vec<KnownLine>> {
    let table = Table::read(name, files, &LINE_LIST)?;
    let columns = Columns::of(&table)?;
    let (detector_column, label_column) = (table.find(&DETECTOR), table.find(&LABEL));
    let may_be_notch = table.find(&FREQUENCY).is_none();
    let (mut lines, mut notches, mut wide_notches) = (Vec::new(), 0, Vec::new());
    table.rows(|row| {
        let is_number = |cell: &&str| cell.parse::<f64>().is_ok();
        let leading = row.cells().take(7).take_while(is_number).count();
        let (numbers, label) = match &columns {
            Some(columns) if leading <= table.headings.len() && !columns.is_lone_frequency(row) => {
                let last = (row.cells().zip(1..))
                    .filter(|(cell, _)| finite(cell).is_some())
                    .last();
                let after_numbers = last.map_or(0, |(_, after)| after);
                (columns.numbers(row)?, label_column.unwrap_or(after_numbers))
            }
            _ => (by_place(row, leading, may_be_notch)?, leading),
        };
        let label = match Some(label) == label_column && label + 1 < table.headings.len() {
            true => row.cell(label).to_owned(),
            false => row.label(label),
        };
        if columns.is_none() && leading == 2 {
            notches += 1;
            if numbers[5] + numbers[6] > USUAL_NOTCH * numbers[0] {
                wide_notches.push(row.line);
            }
        }
        let [spacing, kind, offset, _, _, left, right] = numbers;
        let detector = row.detector(detector_column)?.or(detector);
        let (harmonics, label) = (harmonics(numbers)?, Arc::from(unquoted(&label)));
        if (harmonics.end() - harmonics.start()) as usize >= room - lines.len() {
            return Err(ValueError::TooManyLines);
        }
        lines.extend(harmonics.map(f64::from).map(|harmonic| {
            let frequency = offset + harmonic * spacing;
            let scale = if kind == 2.0 { harmonic } else { 1.0 };
            KnownLine {
                frequency,
                band: [frequency - left * scale, frequency + right * scale],
                detector,
                label: Arc::clone(&label),
            }
        }));
        Ok(())
    })?;
    if 2 * wide_notches.len() > notches {
        return Err(table.error(wide_notches[0], ValueError::WideNotch));
    }
    if lines.is_empty() && !table.has_heading_line() {
        return Err(Error::in_file(name, FileProblem::Lacks("lines")));
    }
    Ok(lines)
}

/// GWOSC's seven numbers for a line from `lower` to `upper`.
fn notch(centre: Option<f64>, lower: f64, upper: f64) -> Result<[f64; 7], ValueError> {
    let centre = centre.unwrap_or((lower + upper) / 2.0);
    match (lower..=upper).contains(&centre) {
        true => Ok(single(centre, centre - lower, upper - centre)),
        false => Err(ValueError::NotchEdges(lower, upper)),
    }
}

fn single(frequency: f64, left: f64, right: f64) -> [f64; 7] {
    [frequency, 0.0, 0.0, 1.0, 1.0, left, right]
}

/// GWOSC's seven numbers, from a row that begins with `count` numbers.
fn by_place(row: &Row, count: usize, may_be_notch: bool) -> Result<[f64; 7], ValueError> {
    // More digits where the label should be mean a cell that could not be read, or a unit between the numbers.
    let rest = row.cells().skip(count).flat_map(|cell| cell.split(','));
    let next = (rest.map(|word| word.trim_start_matches(';')))
        .find(|word| !word.is_empty() && *word != "Hz");
    let is_garbled = next.is_some_and(|word| {
        word.trim_start_matches(['+', '-', '.'])
            .starts_with(char::is_numeric)
            && (word.contains(';') || !word.contains(char::is_alphabetic) || finite(word).is_some())
    });
    let numbers = (0..count)
        .map(|column| row.number(column))
        .collect::<Result<Vec<_>, _>>()?;
    match numbers[..] {
        [frequency] if !is_garbled => Ok(single(frequency, 0.0, 0.0)),
        [lower, upper] if !is_garbled && may_be_notch => notch(None, lower, upper),
        [frequency, left, right] if !is_garbled && left.max(right) < frequency => {
            Ok(single(frequency, left, right))
        }
        _ => numbers.try_into().map_err(|_| ValueError::Layout(FORMS)),
    }
}

/// Where the headings put things.
struct Columns {
    /// GWOSC's seven.
    usual: [Option<usize>; 7],
    edges: Option<(usize, usize)>,
    /// The column of a width for both sides, and each side's share of it.
    width: Option<(usize, f64)>,
}

impl Columns {
    /// `None` if the rows' own lengths say what they are.
    fn of(table: &Table) -> Result<Option<Self>> {
        let number = |column: usize| table.first_row.get(column).and_then(|cell| finite(cell));
        let find = |column: &Column| table.find(column);
        let mut usual = std::array::from_fn(|index| find(&LINE_LIST.columns[index]));
        // A type in words is a label.
        usual[1] = usual[1].filter(|&column| number(column).is_some());
        let [frequency, kind, offset, first, last, left, right] = usual;
        // Beside a frequency, `start` and `end` may be times.
        let are_edges = |&(lower, _): &(usize, usize)| {
            frequency.is_none() || number(lower).is_some_and(|lower| lower < HIGHEST_FREQUENCY)
        };
        let own = Self {
            usual,
            edges: find(&LOWER).zip(find(&UPPER)).filter(are_edges),
            width: (find(&WIDTH).map(|column| (column, 0.5)))
                .or(find(&HALF_WIDTH).map(|column| (column, 1.0))),
        };
        let is_in_order =
            (usual.iter().zip(0..)).all(|(column, place)| column.is_none_or(|own| own == place));
        let is_gwoscs = is_in_order && kind.is_some() && offset.or(first).is_some();
        let has_strength = table.find(&STRENGTH).is_some();
        let is_unheaded =
            frequency.is_none() && is_in_order && !has_strength && own.width.is_none();
        if own.edges.is_none() && (is_gwoscs || is_unheaded) {
            return Ok(None);
        }
        match [left, right, first, last] {
            [None, Some(_), ..] => return Err(table.missing(&LEFT)),
            [Some(_), None, ..] => return Err(table.missing(&RIGHT)),
            [.., None, Some(_)] => return Err(table.missing(&FIRST)),
            [.., Some(_), None] => return Err(table.missing(&LAST)),
            _ => {}
        }
        if frequency.is_none() && own.edges.is_none() {
            return Err(table.missing(&FREQUENCY));
        }
        let has_widths = left.is_some() || own.edges.is_some() || own.width.is_some();
        let has_two_more = frequency == Some(0) && number(1).and(number(2)).is_some();
        if has_two_more && !has_widths && !has_strength && first.is_none() {
            return match table.is_headed_by_comment || table.headings.len() < 3 {
                true => Ok(None),
                false => Err(table.heading_error(ValueError::UnclearWidths(
                    table.describe(1),
                    table.describe(2),
                ))),
            };
        }
        let is_unknown = |column: &usize| {
            let heading = std::slice::from_ref(&table.headings[*column]);
            number(*column).is_some()
                && !heading[0].name.is_empty()
                && (LINE_LIST.columns.iter().chain([&NO_WIDTH]))
                    .all(|known| known.find(heading).is_none())
        };
        match (0..table.headings.len()).find(is_unknown) {
            Some(at) if !has_widths => {
                Err(table.heading_error(ValueError::UnclearWidth(table.describe(at))))
            }
            _ => Ok(Some(own)),
        }
    }

    /// Whether a label follows the frequency at once, in place of the other columns.
    fn is_lone_frequency(&self, row: &Row) -> bool {
        let has_digit = |cell: &str| cell.starts_with(char::is_numeric) || finite(cell).is_some();
        self.usual[0] == Some(0) && !row.cell(1).is_empty() && !row.cells().skip(1).any(has_digit)
    }

    fn numbers(&self, row: &Row) -> Result<[f64; 7], ValueError> {
        let [frequency, kind, _, first, ..] = self.usual;
        let frequency = frequency.map(|column| row.number(column)).transpose()?;
        if let Some((lower, upper)) = self.edges {
            return notch(frequency, row.number(lower)?, row.number(upper)?);
        }
        let given = |column: Option<usize>| column.filter(|&column| !row.cell(column).is_empty());
        let side = match self.width {
            Some((column, share)) if !row.cell(column).is_empty() => row.number(column)? * share,
            _ => 0.0,
        };
        let mut numbers = single(frequency.unwrap_or_default(), side, side);
        if kind.is_none() && given(first).is_some() {
            numbers[1] = 1.0;
        }
        for (number, column) in numbers.iter_mut().zip(self.usual) {
            *number = given(column).map_or(Ok(*number), |column| row.number(column))?;
        }
        Ok(numbers)
    }
}

/// Checks GWOSC's seven numbers, and gives the harmonics n at which they put lines: offset + n × frequency.
fn harmonics(numbers: [f64; 7]) -> Result<RangeInclusive<u32>, ValueError> {
    let [spacing, kind, _, first, last, left, right] = numbers;
    let is_index = |index: f64| index == f64::from(index as u32);
    let are_valid = is_index(first) && is_index(last) && first <= last;
    match kind {
        _ if spacing <= 0.0 || left < 0.0 || right < 0.0 => Err(ValueError::NegativeLine),
        0.0 => Ok(1..=1),
        1.0 | 2.0 if are_valid => Ok(first as u32..=last as u32),
        1.0 | 2.0 => Err(ValueError::Harmonics),
        _ => Err(ValueError::LineType),
    }
}
