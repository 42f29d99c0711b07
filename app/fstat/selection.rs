//! Which rows are kept, and when they can be reported.

use std::cmp::Ordering;

use super::layout::Layout;
use super::{Report, Reporter, Row, Selection};
use crate::Result;
use crate::error::Quantity;
use crate::stats::{MAX_DETECTORS, Statistic};

/// The most rows that may wait for earlier ones: 4 GiB.
const MOST_WAITING: usize = 1 << 27;
const ROWS_PER_REPORT: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Scored {
    pub row: u64,
    pub two_f: f32,
    pub detector_two_f: [f32; MAX_DETECTORS],
    pub log10_bsgl: f32,
}

/// Takes rows in any order.
pub struct Selector<'a> {
    selection: Selection,
    layout: &'a Layout,
    /// The toplist's, if there is one.
    length: Option<usize>,
    kept: Vec<Scored>,
    /// The least ranked value that can still be kept.
    least: f32,
    loudest: Option<Scored>,
    /// All rows before this one have been taken.
    settled: u64,
}

impl Selection {
    fn value(&self, scored: &Scored) -> f32 {
        match self.statistic {
            Statistic::TwoF => scored.two_f,
            _ => scored.log10_bsgl,
        }
    }

    /// Best first, and the earlier on a tie.
    fn order(&self, a: &Scored, b: &Scored) -> Ordering {
        (self.value(b).total_cmp(&self.value(a))).then(a.row.cmp(&b.row))
    }
}

impl<'a> Selector<'a> {
    pub fn new(selection: Selection, layout: &'a Layout) -> Self {
        let length = selection.length(layout.grid.template_count());
        Self {
            selection,
            layout,
            length,
            kept: Vec::new(),
            least: match (length, selection.statistic) {
                (Some(0), _) => f32::INFINITY,
                (_, Statistic::TwoF) => selection.least_two_f,
                _ => selection.least_log10_bsgl,
            },
            loudest: None,
            settled: 0,
        }
    }

    pub fn settled(&self) -> u64 {
        self.settled
    }

    /// Forgets the rows that are not settled, which will come again.
    pub fn restart(&mut self) {
        self.kept.retain(|own| own.row < self.settled);
    }

    /// No row under this ranked value matters.
    pub fn floor(&self) -> f32 {
        let loudest = self.loudest.as_ref().map(|own| self.selection.value(own));
        self.least.min(loudest.unwrap_or(f32::NEG_INFINITY))
    }

    pub fn add(&mut self, scored: Scored) {
        let selection = &self.selection;
        if (self.loudest).is_none_or(|best| selection.order(&scored, &best).is_lt()) {
            self.loudest = Some(scored);
        }
        if scored.row >= self.settled
            && selection.value(&scored) >= self.least
            && scored.two_f >= selection.least_two_f
            && scored.log10_bsgl >= selection.least_log10_bsgl
        {
            self.kept.push(scored);
        }
    }

    /// Takes note that all rows before `end` have come, and reports them unless there is a toplist.
    pub fn settle(&mut self, end: u64, report: Reporter) -> Result<()> {
        let (selection, has_advanced) = (self.selection, end > self.settled);
        self.settled = self.settled.max(end);
        match self.length {
            Some(length @ 1..) if self.kept.len() > length + length / 8 => {
                let order = |a: &_, b: &_| selection.order(a, b);
                let (_, last, _) = self.kept.select_nth_unstable_by(length - 1, order);
                self.least = selection.value(last);
                self.kept.truncate(length);
            }
            None if has_advanced => {
                self.kept.sort_unstable_by_key(|own| own.row);
                let ready = self.kept.partition_point(|own| own.row < end);
                self.report(&self.kept[..ready], report)?;
                self.kept.drain(..ready);
            }
            _ => Quantity::KeptRows.at_most(self.kept.len() as f64, MOST_WAITING as f64)?,
        }
        Ok(())
    }

    /// Reports the toplist, and gives the loudest row.
    pub fn finish(mut self, report: Reporter) -> Result<Row> {
        (self.kept).sort_unstable_by(|a, b| self.selection.order(a, b));
        self.kept.truncate(self.length.unwrap_or(0));
        self.report(&self.kept, report)?;
        Ok(self.row(&self.loudest.expect("the first batch has no floor")))
    }

    fn report(&self, rows: &[Scored], report: Reporter) -> Result<()> {
        rows.chunks(ROWS_PER_REPORT).try_for_each(|rows| {
            report(Report::Rows(&Vec::from_iter(
                rows.iter().map(|own| self.row(own)),
            )))
        })
    }

    fn row(&self, scored: &Scored) -> Row {
        Row {
            template: self.layout.template(scored.row),
            two_f: scored.two_f,
            detector_two_f: scored.detector_two_f,
            log10_bsgl: scored.log10_bsgl,
        }
    }
}
