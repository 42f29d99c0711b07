//! Workers that make the time series change no sample, even if they die.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::threads::spare_workers;
use super::*;
use crate::engine::stage::series::Sampling;
use crate::engine::synthesis::{Synthesis, serve};
use crate::engine::workers::SpareWorkers;

/// The workers, and a count of the series that they have made.
fn synthesisers(most: usize, lifetime: usize) -> (SpareWorkers, Arc<AtomicUsize>) {
    let made = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&made);
    let workers = spare_workers(most, lifetime, move |messages, reply| {
        block_on(serve(messages, |bytes| {
            count.fetch_add(1, Ordering::Relaxed);
            reply(&[bytes]);
        }));
    });
    (workers, made)
}

#[test]
fn workers_give_the_same_series_in_the_same_order() {
    let data = prepared(&format!("{WHOLE} {FLAGS}"), &noise()).data;
    let sampling = Sampling::new(&data, 8);
    let layouts = Vec::from_iter(data.streams().map(|stream| sampling.layout(stream)));
    let inputs = Vec::from_iter(data.streams().map(|stream| &stream.bins[..]).zip(&layouts));
    for (most, lifetime, expected) in [
        (1, 9, 0),
        (2, 9, 8),
        (3, 9, 8),
        (9, 9, 8),
        (3, 1, 3),
        (2, 0, 0),
    ] {
        let (workers, made) = synthesisers(most, lifetime);
        let mut synthesis = Synthesis::new(&sampling, &inputs, &workers);
        for (bins, layout) in &inputs {
            assert!(block_on(synthesis.next()) == sampling.synthesise(bins, layout));
        }
        assert_eq!(made.load(Ordering::Relaxed), expected, "{most} workers");
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_gpu_search_takes_its_series_from_workers() {
    let (flags, files) = (format!("{WHOLE} {FLAGS} --device=gpu"), noise());
    let search = |session| searched_by(&session, (&flags, &files), real, |_| {}).0;
    let (synthesisers, made) = synthesisers(3, usize::MAX);
    let shared = search(Session {
        synthesisers,
        ..Session::default()
    });
    assert!(shared.unwrap().toplists == search(Session::default()).unwrap().toplists);
    assert!(made.load(Ordering::Relaxed) >= 8);
}
