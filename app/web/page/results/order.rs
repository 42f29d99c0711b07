//! Filters and sorts millions of rows in steps, between which the page can respond.

use gloo::timers::future::TimeoutFuture;

use super::filter::Filter;
use super::rows::Rows;

/// A few milliseconds' work.
const PART_ROWS: usize = 50_000;

/// The rows that pass each column's filter, by the column `sorting.0`, ascending if `sorting.1`.
pub async fn order(rows: &Rows, sorting: (usize, bool), filters: &[Option<Filter>]) -> Vec<usize> {
    let (column, sign) = (&rows.columns[sorting.0], if sorting.1 { 1.0 } else { -1.0 });
    let pause = async || {
        if rows.len() > PART_ROWS {
            TimeoutFuture::new(0).await;
        }
    };
    let filters = (filters.iter().zip(&rows.columns))
        .filter_map(|(filter, column)| Some((filter.filter(|it| *it != Filter::All)?, column)));
    let (filters, mut keyed) = (Vec::from_iter(filters), Vec::with_capacity(rows.len()));
    for first in (0..rows.len()).step_by(PART_ROWS) {
        let part = first..rows.len().min(first + PART_ROWS);
        let passes = |row: &usize| {
            filters
                .iter()
                .all(|(it, column)| it.passes(rows.value(*row, column)))
        };
        keyed.extend(
            part.filter(passes)
                .map(|row| (sign * rows.value(row, column), row)),
        );
        pause().await;
    }
    // The stable sort only merges the halves that the pass before has sorted.
    let mut length = PART_ROWS;
    loop {
        for part in keyed.chunks_mut(length) {
            part.sort_by(|a: &(f64, usize), b| a.0.total_cmp(&b.0));
            pause().await;
        }
        if length >= keyed.len() {
            return keyed.into_iter().map(|(_, row)| row).collect();
        }
        length *= 2;
    }
}
