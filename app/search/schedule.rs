//! Divides the grid into parts of any size, in an order that reuses each focus.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::toplists::GridIndex;
use crate::Result;
use crate::bank::Grid;
use crate::engine::Focus;
use crate::engine::batch::{Batch, Limits, Selection, Task, even_parts};
use crate::engine::scoring::{Floor, Record};
use crate::engine::stage::Stage;
use crate::engine::stage::shifts::Shifts;
use crate::plan::Plan;

/// A part keeps at least this many bins before it gives up fine points: narrower rows waste their transforms.
pub const FEWEST_BINS: usize = 512;

/// A box of fine templates at one sky point.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub sky: usize,
    pub coarse: Range<usize>,
    pub fines: Range<usize>,
    pub bins: Range<usize>,
}

impl Part {
    /// All templates at one sky point.
    pub fn whole(grid: &Grid, sky: usize) -> Self {
        Self {
            sky,
            coarse: 0..grid.coarse_count(),
            fines: 0..grid.fine_count(),
            bins: 0..grid.fine_frequencies,
        }
    }

    /// The part of at most `size` templates with which a search of the whole grid begins.
    pub fn first(stage: &Stage, size: u64, limits: Limits) -> Self {
        let part = Schedule::new(stage.grid).take(stage, 0, size, limits);
        part.expect("a grid has templates")
    }

    pub fn shifts(&self, Stage { grid, data, .. }: &Stage) -> Result<Arc<Shifts>> {
        Shifts::new(grid, data, self.sky, self.fines.clone()).map(Arc::new)
    }

    /// Whether a record can have come from this part's batch.
    pub fn holds(&self, record: &Record) -> bool {
        (record.entry as usize) < self.coarse.len()
            && self.contains(GridIndex::of(record, self.sky, self.coarse.start))
    }

    pub fn contains(&self, template: GridIndex) -> bool {
        template.sky == self.sky
            && self.coarse.contains(&template.coarse)
            && self.fines.contains(&template.fine)
            && self.bins.contains(&template.bin)
    }

    pub fn templates(&self) -> u64 {
        self.coarse.len() as u64 * self.fines.len() as u64 * self.bins.len() as u64
    }

    /// The focus that serves this part, on an engine with tiles of at most `tile` bins.
    pub fn focus(&self, stage: &Stage, tile: usize) -> Focus {
        let bins = self.tile(stage.grid, tile);
        let (_, centre) = stage.blocks.around(stage.grid, self.coarse.start);
        Focus::new(self.sky, centre, bins.start..bins.end + stage.reach)
    }

    /// The batch that searches it in one submission, with `room` for records.
    pub fn batch(
        &self,
        stage: &Stage,
        tile: usize,
        shifts: Arc<Shifts>,
        floors: Vec<Floor>,
        room: usize,
    ) -> Batch {
        let spins = self.coarse.clone().map(|at| stage.grid.coarse_spin(at));
        let task = Task::Search(Selection {
            bins: self.bins.clone(),
            shifts,
            floors,
            room,
        });
        Batch::new(self.focus(stage, tile), spins.collect(), task).in_one_submission()
    }

    /// The tile that holds its first bin.
    fn tile(&self, grid: &Grid, widest: usize) -> Range<usize> {
        even_parts(0..grid.fine_frequencies, widest, 1)
            .find(|tile| tile.contains(&self.bins.start))
            .expect("a part lies in the grid")
    }

    /// Ends this part at `border` along one axis, and gives what lay beyond.
    fn cut(&mut self, axis: Axis, border: usize) -> Option<Self> {
        (border < axis(self).end).then(|| {
            let mut rest = self.clone();
            axis(&mut rest).start = border;
            axis(self).end = border;
            rest
        })
    }

    /// Keeps an even share of at most `widest` along one axis, and gives the rest.
    fn narrow(&mut self, axis: Axis, widest: usize) -> Option<Self> {
        let whole = axis(self).clone();
        let share = whole.len().div_ceil(whole.len().div_ceil(widest));
        self.cut(axis, whole.start + share)
    }

    pub fn lies_in(&self, grid: &Grid) -> bool {
        let within = |range: &Range<usize>, count| !range.is_empty() && range.end <= count;
        self.sky < grid.target_count()
            && within(&self.coarse, grid.coarse_count())
            && within(&self.fines, grid.fine_count())
            && within(&self.bins, grid.fine_frequencies)
    }
}

type Axis = fn(&mut Part) -> &mut Range<usize>;
const COARSE: Axis = |part| &mut part.coarse;
const FINES: Axis = |part| &mut part.fines;
const BINS: Axis = |part| &mut part.bins;

/// The templates that are left, independent of tiles and devices, so that any machine can resume them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remainder {
    /// Sky points that have not been begun.
    fresh: Range<usize>,
    /// The rest of the others; the next is last.
    partial: Vec<Part>,
}

/// Hands out the templates that are left. Each device finishes its own focus before it takes another.
pub struct Schedule<'a> {
    grid: &'a Grid,
    /// What belongs to no device.
    open: Remainder,
    /// By device, the rest of its focus; the next is last.
    claimed: Vec<Vec<Part>>,
    /// Handed out, and neither finished nor put back.
    running: Vec<Part>,
    left: u64,
}

impl<'a> Schedule<'a> {
    pub fn new(grid: &'a Grid) -> Self {
        Self::of_sky_points(grid, 0..grid.target_count())
    }

    /// The templates of the plan's share.
    pub fn of_share(Plan { grid, share, .. }: &'a Plan) -> Self {
        let at = |point: u64| GridIndex::of_point(grid, point, 0, 0);
        let some = |sky: usize, coarse: Range<usize>| Part {
            coarse,
            ..Part::whole(grid, sky)
        };
        let (fresh, mut partial) = match (&share.subgrid, &share.points) {
            (None, None) => return Self::new(grid),
            (Some(subgrid), _) => {
                let GridIndex { sky, coarse, .. } = at(subgrid.point);
                let mut part = some(sky, coarse..coarse + 1);
                (part.fines, part.bins) = (subgrid.fines.clone(), subgrid.bins.clone());
                (0..0, vec![part])
            }
            (_, Some(points)) => {
                let (first, end) = (at(points.start), at(points.end));
                if first.sky == end.sky {
                    let only = some(end.sky, first.coarse..end.coarse);
                    (end.sky..end.sky, vec![only])
                } else {
                    let head = some(first.sky, first.coarse..grid.coarse_count());
                    let tail = some(end.sky, 0..end.coarse);
                    (first.sky + 1..end.sky, vec![tail, head])
                }
            }
        };
        partial.retain(|part| !part.coarse.is_empty());
        Self::resumed(grid, Remainder { fresh, partial }).expect("a share lies in its grid")
    }

    pub fn of_sky_points(grid: &'a Grid, fresh: Range<usize>) -> Self {
        Self {
            grid,
            left: fresh.len() as u64 * Part::whole(grid, 0).templates(),
            open: Remainder {
                fresh,
                partial: Vec::new(),
            },
            claimed: Vec::new(),
            running: Vec::new(),
        }
    }

    /// `None` unless `remainder` lies in the grid.
    pub fn resumed(grid: &'a Grid, Remainder { fresh, partial }: Remainder) -> Option<Self> {
        if fresh.end > grid.target_count() || !partial.iter().all(|part| part.lies_in(grid)) {
            return None;
        }
        let mut schedule = Self::of_sky_points(grid, fresh);
        schedule.left += partial.iter().map(Part::templates).sum::<u64>();
        schedule.open.partial = partial;
        (schedule.left <= grid.template_count()).then_some(schedule)
    }

    /// All that is not finished.
    pub fn remainder(&self) -> Remainder {
        Remainder {
            fresh: self.open.fresh.clone(),
            partial: self.begun().cloned().collect(),
        }
    }

    fn begun(&self) -> impl Iterator<Item = &Part> {
        (self.open.partial.iter())
            .chain(self.claimed.iter().flatten())
            .chain(self.running.iter().rev())
    }

    pub fn sky_points_begun(&self) -> usize {
        self.open.fresh.start.min(self.grid.target_count())
    }

    /// The first sky point and coarse point that has templates left.
    pub fn first_unfinished(&self) -> (usize, usize) {
        let starts = self.begun().map(|part| (part.sky, part.coarse.start));
        starts.min().unwrap_or((self.sky_points_begun(), 0))
    }

    pub fn has_begun_parts_at(&self, sky: usize) -> bool {
        self.begun().any(|part| part.sky == sky)
    }

    /// Takes back what devices hold, after they have gone.
    pub fn reclaim(&mut self) {
        self.open = self.remainder();
        self.claimed.clear();
        self.running.clear();
    }

    /// Templates that are not finished.
    pub fn left(&self) -> u64 {
        self.left
    }

    /// The next part for a device: of at most `size` templates, unless one block of bins at one fine point holds more.
    pub fn take(
        &mut self,
        stage: &Stage,
        device: usize,
        size: u64,
        limits: Limits,
    ) -> Option<Part> {
        if self.claimed.len() <= device {
            self.claimed.resize(device + 1, Vec::new());
        }
        let own = self.claimed[device].pop();
        let mut part = own.or_else(|| self.claim(stage, limits.tile))?;
        let rest = &mut self.claimed[device];
        let fitting = |others: u64| usize::try_from(size / others).unwrap_or(usize::MAX).max(1);
        let fewest_bins = FEWEST_BINS.min(part.bins.len()) as u64;
        rest.extend(part.narrow(FINES, limits.fines.min(fitting(fewest_bins))));
        let fines = part.fines.len() as u64;
        let entries = fitting(fines * part.bins.len() as u64).min(limits.entries);
        rest.extend(part.narrow(COARSE, entries));
        rest.extend(part.narrow(BINS, fitting(fines).max(FEWEST_BINS)));
        self.running.push(part.clone());
        Some(part)
    }

    /// A part within one focus: one that no device has, or else a share of another's.
    fn claim(&mut self, stage: &Stage, tile: usize) -> Option<Part> {
        let Remainder { fresh, partial } = &mut self.open;
        let whole = || Some(Part::whole(self.grid, fresh.next()?));
        let mut part = partial.pop().or_else(whole).or_else(|| self.share())?;
        let (block, _) = stage.blocks.around(self.grid, part.coarse.start);
        self.open.partial.extend(part.cut(COARSE, block.end));
        let tile = part.tile(self.grid, tile);
        self.open.partial.extend(part.cut(BINS, tile.end));
        Some(part)
    }

    /// Half of the largest part that waits for another device.
    fn share(&mut self) -> Option<Part> {
        let largest = |parts: &[Part]| (0..parts.len()).max_by_key(|&at| parts[at].templates());
        let (parts, at) = (self.claimed.iter_mut())
            .filter_map(|parts| largest(parts).map(|at| (parts, at)))
            .max_by_key(|(parts, at)| parts[*at].templates())?;
        let half = parts[at].coarse.len().div_ceil(2);
        parts[at]
            .narrow(COARSE, half)
            .or_else(|| Some(parts.remove(at)))
    }

    pub fn finish(&mut self, part: &Part) {
        self.running.retain(|other| other != part);
        self.left -= part.templates();
    }

    /// Takes back a part that was finished.
    pub fn reopen(&mut self, part: Part) {
        self.left += part.templates();
        self.open.partial.push(part);
    }

    /// Returns a part that a device must search again.
    pub fn put_back(&mut self, device: usize, part: Part) {
        self.running.retain(|other| *other != part);
        self.claimed[device].push(part);
    }
}
