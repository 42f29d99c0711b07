//! What the header of a result file says of its search.

use super::SEARCH_FLAGS;
use super::options::Options;
use crate::astro::GpsTime;
use crate::formats::{Files, ResultTable, lack_in, literal, read_candidates, read_result_text};
use crate::signal::Template;
use crate::study::{FollowUp, Parameters, SearchResult};
use crate::{Result, SearchSpec, SettingError};

/// The flags of the search that wrote the result file `name`.
pub fn recorded_options(name: &str, table: &ResultTable, files: &dyn Files) -> Result<Options> {
    Options::parse_recorded(SEARCH_FLAGS, &table.args(), files).map_err(|error| {
        let (file, cause) = (name.to_owned(), Box::new(error));
        SettingError::InResultHeader { file, cause }.into()
    })
}

/// The GPS time at which the rows of the result file `name` hold, if its header or the flags in it say.
pub fn recorded_reference_time(
    name: &str,
    table: &ResultTable,
    files: &dyn Files,
) -> Result<Option<f64>> {
    if let Some(time) = table.reference_time() {
        return Ok(Some(time));
    }
    let recorded = recorded_options(name, table, files)?;
    Ok(recorded.real("refTime").filter(|time| *time > 0.0))
}

/// The result file `name`, for setting limits. Its band is the recorded one, whatever part of it `spec` asks for.
pub fn recorded_result<'a>(
    (name, table): (&str, &'a ResultTable),
    spec: &SearchSpec,
    follow_up: Option<&'a FollowUp>,
    files: &dyn Files,
) -> Result<SearchResult<'a>> {
    let recorded = recorded_options(name, table, files)?;
    let start = recorded.real("Freq").unwrap_or(spec.grid.frequency.start);
    let width = recorded.real("FreqBand").unwrap_or(0.0);
    Ok(SearchResult {
        table,
        band: [start + width.min(0.0), start + width.max(0.0)],
        follow_up,
    })
}

/// Candidates from a file.
#[derive(Debug, Clone, Default)]
pub struct CandidateTable {
    /// In the file's order, or a result file's best first. A row that cannot be read is all zeros.
    pub candidates: Vec<Parameters>,
    /// The GPS time at which they hold, if the file says.
    pub epoch: Option<f64>,
    /// What is missing, if it comes from a partial merge.
    pub lack: Option<String>,
    /// Of the rows that cannot be read.
    pub warning: Option<String>,
}

/// Reads a result file, rows of `freq alpha delta f1dot [f2dot [f3dot]]`, or those columns of a table that has
/// their headings.
pub fn read_candidate_table(name: &str, files: &dyn Files) -> Result<CandidateTable> {
    let text = match literal(name) {
        Some(_) => String::new(),
        None => read_result_text(name, files)?,
    };
    if ResultTable::is_toplist(&text) {
        let table = ResultTable::of_file(name, &text)?;
        return Ok(CandidateTable {
            candidates: Parameters::all_of(&table),
            epoch: recorded_reference_time(name, &table, files)?,
            lack: table.lack(),
            warning: None,
        });
    }
    let rows = read_candidates(name, &text)?;
    let epoch = rows
        .iter()
        .flatten()
        .next()
        .and_then(|row| row.reference_time);
    let at_epoch = rows.iter().map(|row| {
        row.as_ref().map_or(Parameters::default(), |row| {
            let later =
                (epoch.zip(row.reference_time)).map_or(0.0, |(epoch, own)| epoch.since(own));
            Template::new(row.sky, row.spin.moved(later))
                .with_orbit(row.orbit)
                .into()
        })
    });
    let mut bad = rows.iter().filter_map(|row| row.as_ref().err());
    Ok(CandidateTable {
        candidates: at_epoch.collect(),
        epoch: epoch.map(GpsTime::as_secs_f64),
        lack: lack_in(&text),
        warning: (bad.next())
            .map(|first| format!("{} row(s) cannot be read, first {first}", 1 + bad.count())),
    })
}
