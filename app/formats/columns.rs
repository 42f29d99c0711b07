//! The columns of a toplist file: one table serves both writing and reading.

use crate::stats::{Candidate, Recalculated};

/// The headings of the columns that identify a row's template.
pub const PARAMETER_HEADINGS: [&str; 6] = ["freq", "alpha", "delta", "f1dot", "f2dot", "f3dot"];

/// Which of the optional columns a toplist file has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    pub f3dot: bool,
    pub line_robust: bool,
    pub transient: bool,
    pub recalculated: bool,
    pub loudest_segment: bool,
    /// The orbit follows all the statistics.
    pub orbit: bool,
}

/// The field of a candidate that a cell holds.
pub(super) enum Field<'a> {
    Count(&'a mut u32),
    Real(&'a mut f32),
}

/// Finds a column's field, given the index of the column's detector.
pub(super) type Accessor = fn(&mut Candidate, usize) -> Field<'_>;

impl Layout {
    pub(super) const FULL: Self = Self {
        f3dot: true,
        line_robust: true,
        transient: true,
        recalculated: true,
        loudest_segment: true,
        orbit: true,
    };

    /// The heading, accessor and detector of each column after the parameters, in order.
    pub(super) fn statistics(self, detectors: &[&str]) -> Vec<(String, Accessor, usize)> {
        use Field::{Count, Real};
        fn again(candidate: &mut Candidate) -> &mut Recalculated {
            candidate.recalculated.get_or_insert_default()
        }
        let (lines, transient, recalc) = (self.line_robust, self.transient, self.recalculated);
        let loudest = recalc && self.loudest_segment;
        let table: [(bool, &str, Accessor); 17] = [
            (true, "nc", |c, _| Count(&mut c.score.number_count)),
            (true, "<2F>", |c, _| Real(&mut c.score.two_f)),
            (lines, "log10BSGL", |c, _| Real(&mut c.score.log10_bsgl)),
            (lines, "<2F_XX>", |c, x| {
                Real(&mut c.score.detector_two_f[x])
            }),
            (transient, "log10BSGLtL", |c, _| {
                Real(&mut c.score.log10_bsgltl)
            }),
            (transient, "log10BtSGLtL", |c, _| {
                Real(&mut c.score.log10_btsgltl)
            }),
            (transient, "max2F", |c, _| Real(&mut c.score.peak.two_f)),
            (transient, "max2Fseg", |c, _| {
                Count(&mut c.score.peak.segment)
            }),
            (transient, "max2F_XX", |c, x| {
                Real(&mut c.score.detector_peaks[x].two_f)
            }),
            (transient, "max2F_XXseg", |c, x| {
                Count(&mut c.score.detector_peaks[x].segment)
            }),
            (recalc, "<2Fr>", |c, _| Real(&mut again(c).score.two_f)),
            (recalc && lines, "log10BSGLr", |c, _| {
                Real(&mut again(c).score.log10_bsgl)
            }),
            (recalc, "<2Fr_XX>", |c, x| {
                Real(&mut again(c).score.detector_two_f[x])
            }),
            (loudest, "lseg", |c, _| Count(&mut again(c).loudest.segment)),
            (loudest, "2Fl", |c, _| Real(&mut again(c).loudest.two_f)),
            (loudest, "2Fl_XX", |c, x| {
                Real(&mut again(c).loudest.detector_two_f[x])
            }),
            (recalc && transient, "log10BSGLtLr", |c, _| {
                Real(&mut again(c).score.log10_bsgltl)
            }),
        ];
        let mut columns = Vec::new();
        for (_, heading, field) in table.into_iter().filter(|row| row.0) {
            // A heading with `XX` makes one column per detector.
            let names = if heading.contains("XX") {
                detectors
            } else {
                &[""]
            };
            columns.extend(
                (0..)
                    .zip(names)
                    .map(|(x, name)| (heading.replace("XX", name), field, x)),
            );
        }
        columns
    }
}
