//! Reads result files for the page, which would freeze over a long one.

use chirpless::internal::formats::{ResultTable, statistic_heading, statistic_name};
use chirpless::internal::lalsuite::recorded_options;
use chirpless::{Files, Result};

use super::output;
use crate::protocol::{NamedBlob, ParsedFlags, Toplist};

/// The search may have run on another machine.
const LOCAL_FLAGS: [&str; 3] = ["threads", "device", "gpuMemory"];

pub fn read(name: &str, files: &dyn Files) -> Result<Toplist> {
    let table = ResultTable::read(name, files)?;
    let cells = table.ranking().into_iter().flat_map(|at| &table.rows[at]);
    Ok(Toplist {
        statistic: [statistic_name, statistic_heading].map(|it| it(table.statistic).to_owned()),
        table: output::table(table.headings.clone(), &mut cells.copied()),
        provenance: format!("# {}", table.comments.join(" # ")),
    })
}

pub fn csv(name: &str, files: &dyn Files) -> Result<NamedBlob> {
    let table = ResultTable::read(name, files)?;
    let mut rows = table.ranking().into_iter().map(|at| table.rows[at].clone());
    Ok(output::file(name, &mut |out| {
        table.write_csv(&mut rows, out)
    }))
}

pub fn recorded_flags(name: &str, files: &dyn Files) -> Result<ParsedFlags> {
    let header = ResultTable::read_header(name, files)?;
    let options = recorded_options(name, &header, files)?;
    let kept = (options.pairs()).filter(|(flag, _)| !LOCAL_FLAGS.contains(flag));
    let mut pairs = Vec::from_iter(kept.map(|(flag, value)| (flag.into(), value.into())));
    if let Some(time) = header.reference_time() {
        pairs.retain(|(flag, _)| flag != "refTime");
        pairs.push(("refTime".into(), format!("{time}GPS")));
    }
    let warnings = Vec::from_iter(header.incomplete());
    Ok(ParsedFlags { pairs, warnings })
}
