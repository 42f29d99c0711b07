//! Outcomes as CSV.

use std::io;

use crate::formats::Provenance;

/// A row of headings, then the values of each of `rows`. The provenance fills the first cell of a last column.
pub fn csv_table(
    rows: &mut dyn Iterator<Item = Vec<(String, String)>>,
    provenance: &Provenance,
) -> String {
    let mut bytes = Vec::new();
    write_csv(rows, provenance, &mut bytes).expect("rows are of one length");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The same, one row at a time.
pub fn write_csv(
    rows: &mut dyn Iterator<Item = Vec<(String, String)>>,
    provenance: &Provenance,
    out: &mut dyn io::Write,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let mut record = provenance.lines().join("; ");
    for (index, mut cells) in rows.enumerate() {
        cells.push(("provenance".to_owned(), std::mem::take(&mut record)));
        let (headings, values): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
        for row in (index == 0).then_some(headings).into_iter().chain([values]) {
            writer.write_record(row)?;
        }
    }
    writer.flush()
}

/// With every digit.
pub fn csv_number(value: Option<f64>) -> String {
    value.map(|value| format!("{value:?}")).unwrap_or_default()
}
