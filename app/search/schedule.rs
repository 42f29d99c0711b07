//! Carves the grid into parts of any size, in an order that reuses each focus.

use std::ops::Range;

use crate::engine::Focus;
use crate::engine::batch::{Limits, even_parts};
use crate::engine::stage::Stage;

/// A part keeps at least this many bins before it gives up fine points: narrower rows waste their transforms.
pub const FEWEST_BINS: usize = 512;

/// A box of fine templates at one sky point.
#[derive(Debug, Clone)]
pub struct Part {
    pub focus: Focus,
    pub coarse: Range<usize>,
    pub fines: Range<usize>,
    pub bins: Range<usize>,
}

impl Part {
    pub fn templates(&self) -> u64 {
        self.coarse.len() as u64 * self.fines.len() as u64 * self.bins.len() as u64
    }
}

/// Each focus of a search in turn, with all of its templates, for tiles of `bins`.
pub fn cells<'a>(
    stage: &'a Stage<'a>,
    bins: usize,
    tile: usize,
) -> impl Iterator<Item = Part> + 'a {
    let grid = stage.grid;
    let blocks = move || {
        let block_at = move |coarse: usize| {
            (coarse < grid.coarse_count()).then(|| stage.blocks.around(grid, coarse))
        };
        std::iter::successors(block_at(0), move |(previous, _)| block_at(previous.end))
    };
    (0..grid.sky.len()).flat_map(move |sky| {
        blocks().flat_map(move |(coarse, centre)| {
            even_parts(0..bins, tile, 1).map(move |bins| Part {
                focus: Focus {
                    sky,
                    centre,
                    bins: bins.start..bins.end + stage.reach,
                },
                coarse: coarse.clone(),
                fines: 0..grid.fine_count(),
                bins,
            })
        })
    })
}

/// The templates that are left.
pub struct Schedule<'a> {
    cells: Box<dyn Iterator<Item = Part> + 'a>,
    /// What remains of begun cells; the next is last.
    begun: Vec<Part>,
}

impl<'a> Schedule<'a> {
    pub fn new(stage: &'a Stage<'a>, tile: usize) -> Self {
        Self {
            cells: Box::new(cells(stage, stage.grid.fine_frequencies, tile)),
            begun: Vec::new(),
        }
    }

    /// The next part: of at most `size` templates, unless one block of bins at one fine point holds more.
    pub fn take(&mut self, size: u64, limits: Limits) -> Option<Part> {
        let mut part = self.begun.pop().or_else(|| self.cells.next())?;
        let fitting = |others: u64| usize::try_from(size / others).unwrap_or(usize::MAX).max(1);
        let fewest_bins = FEWEST_BINS.min(part.bins.len()) as u64;
        self.narrow(&mut part, limits.fines.min(fitting(fewest_bins)), |part| {
            &mut part.fines
        });
        let fines = part.fines.len() as u64;
        let entries = fitting(fines * part.bins.len() as u64).min(limits.entries);
        self.narrow(&mut part, entries, |part| &mut part.coarse);
        self.narrow(&mut part, fitting(fines).max(FEWEST_BINS), |part| {
            &mut part.bins
        });
        Some(part)
    }

    /// Returns a part that must be searched again.
    pub fn put_back(&mut self, part: Part) {
        self.begun.push(part);
    }

    /// Leaves an even share of at most `widest` along one axis, and keeps the rest for later.
    fn narrow(
        &mut self,
        part: &mut Part,
        widest: usize,
        axis: impl Fn(&mut Part) -> &mut Range<usize>,
    ) {
        let whole = axis(part).clone();
        if whole.len() > widest {
            let border = whole.start + whole.len().div_ceil(whole.len().div_ceil(widest));
            let mut rest = part.clone();
            axis(&mut rest).start = border;
            axis(part).end = border;
            self.begun.push(rest);
        }
    }
}
