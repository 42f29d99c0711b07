//! Many independent tasks on all cores, with progress.

use rayon::prelude::*;

use crate::Result;

/// Tasks for each thread between two reports: enough that few threads wait for the last.
const TURN: usize = 12;

/// Does `task` for each item, and tells `progress` the share that is done.
pub fn in_turns<T: Sync, U: Send>(
    items: &[T],
    progress: &mut dyn FnMut(f64),
    task: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let mut done = Vec::with_capacity(items.len());
    for turn in items.chunks(TURN * rayon::current_num_threads()) {
        for outcome in turn.par_iter().map(&task).collect::<Vec<_>>() {
            done.push(outcome?);
        }
        progress(done.len() as f64 / items.len() as f64);
    }
    Ok(done)
}
