//! Scores the kept templates again at their exact parameters.

use std::ops::Range;

use super::pace::Pace;
use super::queue::EngineQueue;
use super::toplists::GridIndex;
use super::{Event, Run};
use crate::astro::Spin;
use crate::engine::batch::{Batch, BatchOutput, Task};
use crate::engine::scoring::Record;
use crate::engine::stage::Stage;
use crate::engine::{Device, Engine, Focus};
use crate::{DeviceError, Error, Result};

/// Candidates in the first batch, which is sized before anything is known of the device.
const FIRST_BATCH: u64 = 64;

/// An engine for the recalculation. Its notes are places in the list of templates.
pub type Rescorer<'a> = Engine<'a, Range<usize>>;

/// Adds to the state the scores that it lacks of `templates`, with `engine` if one has been made already.
pub async fn recalculate<'a>(
    run: &'a Run<'_>,
    device: &'a Device,
    stage: &'a Stage<'a>,
    engine: Option<Rescorer<'a>>,
    mut templates: Vec<GridIndex>,
) -> Result<()> {
    // Neighbours in frequency read the same SFT bins.
    templates.sort_unstable_by_key(|template| (template.bin, *template));
    templates.dedup();
    let candidates = templates.len();
    templates.retain(|template| !run.state.borrow().recalculated.contains_key(template));
    if templates.is_empty() {
        return Ok(());
    }
    let report = |done| run.report(Event::Recalculating { done, candidates });
    report(0)?;
    let mut queue = match engine {
        Some(engine) => EngineQueue::around(engine, run, device),
        None => EngineQueue::new(run, device, stage).await?,
    };
    let (limits, contributor) = (queue.limits(), run.state.borrow_mut().register(device));
    let spin_of = |template: &GridIndex| template.spin(stage.grid);
    let cell_of = |template: &GridIndex| Cell::of(stage, limits.tile, template, spin_of(template));
    templates.sort_by_cached_key(cell_of);

    (run.state.borrow_mut().recalculated).reserve(templates.len());
    let mut pace = Pace::new(queue.kind, run.session.watch, FIRST_BATCH);
    let (mut left, mut done) = (&templates[..], candidates - templates.len());
    loop {
        pace.idled(queue.between_batches().await?);
        while queue.has_room()
            && let Some(cell) = left.first().map(cell_of)
        {
            queue.expect(left.chunk_by(|a, b| a.sky == b.sky).map(|own| own[0].sky));
            let most = left.iter().take(limits.entries.min(pace.size() as usize));
            let count = most
                .take_while(|template| cell_of(template) == cell)
                .count();
            let (taken, rest) = left.split_at(count);
            let spins = taken.iter().map(spin_of).collect();
            let batch = Batch::new(cell.focus(stage, limits.tile), spins, Task::Rescore);
            let first = templates.len() - left.len();
            queue.submit(&batch, first..first + count);
            left = rest;
        }
        match queue.collect().await? {
            Some((taken, BatchOutput::Records(records))) if records.len() == taken.len() => {
                pace.finished(taken.len() as u64, 0);
                let marked = (records.into_iter()).map(|record| Record {
                    entry: contributor,
                    ..record
                });
                (run.state.borrow_mut().recalculated)
                    .extend(templates[taken.clone()].iter().copied().zip(marked));
                done += taken.len();
                report(done)?;
            }
            Some(_) => {
                return Err(Error::Device(DeviceError::Failed {
                    device: device.info().to_string(),
                    cause: "it lost candidates while recalculating them".into(),
                }));
            }
            None => return Ok(()),
        }
    }
}

/// Templates that can share a focus. A fixed lattice, so that no score depends on the other candidates.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    sky: usize,
    spin_downs: [i64; 3],
    tile: usize,
}

impl Cell {
    fn of(stage: &Stage, tile: usize, template: &GridIndex, spin: Spin) -> Self {
        let index = |axis: usize| match Self::side(stage, axis) {
            0.0 => 0,
            side => ((spin.0[axis] - Self::corner(stage, axis)) / side).floor() as i64,
        };
        Self {
            sky: template.sky,
            spin_downs: [1, 2, 3].map(index),
            tile: template.bin / tile,
        }
    }

    fn focus(self, stage: &Stage, tile: usize) -> Focus {
        let centre = Spin(std::array::from_fn(|axis| match axis {
            0 => stage.grid.origin.frequency(),
            _ => {
                Self::corner(stage, axis)
                    + (self.spin_downs[axis - 1] as f64 + 0.5) * Self::side(stage, axis)
            }
        }));
        Focus::new(self.sky, centre, self.tile * tile..(self.tile + 1) * tile)
    }

    /// Fine points reach half a step below the coarse grid.
    fn corner(stage: &Stage, axis: usize) -> f64 {
        stage.grid.origin.0[axis] - stage.grid.steps[axis] / 2.0
    }

    fn side(stage: &Stage, axis: usize) -> f64 {
        stage
            .resampling
            .as_ref()
            .map_or(0.0, |resampling| 2.0 * resampling.neighbourhood[axis - 1])
    }
}
