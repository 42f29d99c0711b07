//! Runs many tasks on heterodyned time series, so that each dispatch serves them all.

pub(super) mod dispatch;
mod queue;
pub(super) mod requests;
mod series;
pub(super) mod tables;

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use web_time::Instant;

use self::queue::{Queue, Server};
pub use self::series::GpuSeries;
pub use self::tables::{GpuTables, Tables};
use super::device::in_parallel;
use crate::Result;
use crate::parallel::{Shareable, current_num_threads};
use crate::sort::SharedSort;

/// The most tasks that are under way, however short their series.
const MOST_TASKS: usize = 6144;
/// Tasks for each series between two reports of progress.
const ROUND: usize = 8;
const LONGEST_IDLE: Duration = Duration::from_millis(3);

/// Does `task` for each index below `count`. `progress` gets the fraction that is done.
pub async fn in_batches<T: Send>(
    tables @ Tables { shared, list, .. }: &Tables<'_>,
    count: usize,
    progress: &mut dyn FnMut(f64),
    task: impl AsyncFn(usize, GpuSeries) -> T + Shareable,
) -> Result<Vec<T>> {
    let bytes = 16 * shared.table.count() as u64;
    let affordable = tables::budget(list) / (bytes + 16 * shared.sequence.sfts.len() as u64);
    let places = (affordable.min(list.gpu.largest_buffer / bytes) as usize)
        .min(count)
        .clamp(1, MOST_TASKS);
    let (queue, threads) = (
        Queue::new(tables, places),
        places.min(current_num_threads()),
    );
    let server = Server::new(&queue);
    let mut done = Vec::with_capacity(count);
    while done.len() < count {
        let (next, end) = (
            AtomicUsize::new(done.len()),
            count.min(done.len() + ROUND * places),
        );
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&at| at < end);
        let thread = async |thread: usize| {
            let outcomes = RefCell::new(Vec::new());
            let work = async |place: usize| {
                while let Some(at) = take() {
                    let outcome = task(at, GpuSeries::new(&queue, place)).await;
                    outcomes.borrow_mut().push((at, outcome));
                }
            };
            let running = (thread..places)
                .step_by(threads)
                .map(|place| Box::pin(work(place)) as Running);
            run(running.collect(), &server, threads == 1).await?;
            Ok(outcomes.into_inner())
        };
        let by_thread = in_parallel(threads, &mut |_| (), thread).await?;
        let mut outcomes = Vec::from_iter(by_thread.into_iter().flatten());
        outcomes.shared_sort_by_key(|outcome| outcome.0);
        done.extend(outcomes.into_iter().map(|outcome| outcome.1));
        progress(done.len() as f64 / count as f64);
    }
    Ok(done)
}

type Running<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

/// Takes each task to its next request, has the GPU answer them, and so on until all have ended.
/// If other threads go on preparing, it does not leave the GPU idle while it prepares its own.
async fn run(mut running: Vec<Running<'_>>, server: &Server<'_>, is_alone: bool) -> Result<()> {
    loop {
        let (seen, mut since, mut at) = (server.answered(), Instant::now(), 0);
        while let Some(task) = running.get_mut(at) {
            match task.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(()) => drop(running.swap_remove(at)),
                Poll::Pending => at += 1,
            }
            if !is_alone && since.elapsed() > LONGEST_IDLE {
                server.serve_if_idle().await?;
                since = Instant::now();
            }
        }
        if running.is_empty() {
            return Ok(());
        }
        server.serve(seen).await?;
    }
}
