//! Scores the kept templates again at their exact parameters.

use std::collections::HashMap;

use super::pace::Pace;
use super::toplists::Template;
use super::{Event, Run};
use crate::astro::Spin;
use crate::engine::batch::{Batch, Harvest, Task};
use crate::engine::stage::Stage;
use crate::engine::{Engine, Focus};
use crate::stats::Recalculated;
use crate::{Error, Result};

/// Candidates in the first batch, which is sized before anything is known of the device.
const FIRST_BATCH: u64 = 64;

pub async fn recalculate(
    run: &mut Run<'_>,
    stage: &Stage<'_>,
    mut templates: Vec<Template>,
) -> Result<HashMap<Template, Recalculated>> {
    // Neighbours in frequency read the same SFT bins.
    templates.sort_unstable_by_key(|template| (template.bin, *template));
    templates.dedup();
    run.report(Event::Recalculating {
        done: 0,
        candidates: templates.len(),
    })?;
    let mut engine = Engine::new(&run.devices[0], stage, run.gpu_memory).await?;
    let limits = engine.limits();
    let spin_of = |template: &Template| {
        stage
            .grid
            .template_spin(template.coarse, template.fine, template.bin)
    };
    let cell_of = |template: &Template| Cell::of(stage, limits.tile, template, spin_of(template));
    templates.sort_by_cached_key(cell_of);

    let mut pace = Pace::new(run.devices[0].info().kind, FIRST_BATCH);
    let mut scores = HashMap::with_capacity(templates.len());
    let mut left = &templates[..];
    loop {
        while engine.has_room()
            && let Some(cell) = left.first().map(cell_of)
        {
            let most = limits.entries.min(pace.size() as usize);
            let (taken, rest) = left.split_at(
                left.iter()
                    .take(most)
                    .take_while(|template| cell_of(template) == cell)
                    .count(),
            );
            let batch = Batch {
                focus: cell.focus(stage, limits.tile),
                spins: taken.iter().map(spin_of).collect(),
                task: Task::Rescore,
                submission_share: 0.0,
            };
            engine.submit(&batch, taken);
            left = rest;
        }
        match engine.collect().await? {
            Some((taken, Harvest::Records(records))) if records.len() == taken.len() => {
                pace.finished(taken.len() as u64, 0);
                scores.extend(
                    taken
                        .iter()
                        .zip(&records)
                        .map(|(&template, record)| (template, record.recalculated())),
                );
                run.report(Event::Recalculating {
                    done: scores.len(),
                    candidates: templates.len(),
                })?;
            }
            Some(_) => {
                return Err(Error::Device(
                    "the device lost candidates while recalculating them: choose another --device"
                        .to_owned(),
                ));
            }
            None => return Ok(scores),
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
    fn of(stage: &Stage, tile: usize, template: &Template, spin: Spin) -> Self {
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
        Focus {
            sky: self.sky,
            centre,
            bins: self.tile * tile..(self.tile + 1) * tile,
        }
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
