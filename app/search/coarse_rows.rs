//! The coarse rows themselves, for `--printFstat1` and `--loudestTwoFPerSeg`.

use super::Run;
use super::schedule::cells;
use crate::Result;
use crate::engine::Engine;
use crate::engine::Focus;
use crate::engine::batch::{Batch, Harvest, Task, even_parts};
use crate::engine::stage::Stage;

/// Gives `visit` each sky point and coarse point in the grid's order, with its whole rows by segment.
pub async fn visit_rows(
    run: &mut Run<'_>,
    stage: &Stage<'_>,
    mut visit: impl FnMut(&mut Run, usize, usize, &[Vec<f32>]) -> Result<()>,
) -> Result<()> {
    let mut engine = Engine::new(&run.devices[0], stage, run.gpu_memory).await?;
    let (limits, length) = (engine.limits(), stage.grid.row_length());
    for block in cells(stage, 1, 1) {
        for coarse in block.coarse {
            let mut rows = vec![Vec::with_capacity(length); stage.segments()];
            for tile in even_parts(0..length, limits.tile + stage.reach, 1) {
                for bins in even_parts(tile.clone(), limits.row_bins, 1) {
                    let focus = Focus {
                        bins: tile.clone(),
                        ..block.focus.clone()
                    };
                    let spins = vec![stage.grid.coarse_spin(coarse)];
                    engine.submit(
                        &Batch {
                            focus,
                            spins,
                            task: Task::Rows(bins),
                            submission_share: 0.0,
                        },
                        (),
                    );
                    if let Some(((), Harvest::Rows(parts))) = engine.collect().await? {
                        rows.iter_mut()
                            .zip(parts)
                            .for_each(|(row, part)| row.extend(part));
                    }
                }
            }
            visit(run, block.focus.sky, coarse, &rows)?;
        }
    }
    Ok(())
}
