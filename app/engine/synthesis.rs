//! Makes a GPU's time series ahead of their upload: on all threads, or in a browser on further workers.
//!
//! Workers only save time. What one fails to do is done here.

use std::collections::VecDeque;

use bytemuck::{cast_slice, pod_collect_to_vec};
use futures_util::StreamExt;
use rustfft::num_complex::Complex32;

use super::stage::series::{Sampling, SeriesLayout};
use super::workers::{Reply, SpareWorkers, WorkerPort, encode};
use crate::parallel::*;

/// The most series that threads make at once, so that a host with many cores does not hold them all.
const MOST_TOGETHER: usize = 16;
/// With a second request, a worker need not wait for the upload of its last series.
const SERIES_PER_WORKER: usize = 2;
/// The most bytes of series that workers make ahead.
const MOST_AHEAD: u64 = 128 << 20;

/// A stream's SFT bins, and their places in its series.
type Input<'a> = (&'a [Complex32], &'a SeriesLayout);

pub(crate) struct Synthesis<'a> {
    sampling: &'a Sampling,
    inputs: &'a [Input<'a>],
    /// The inputs whose series have been given out.
    given: usize,
    workers: Vec<WorkerPort>,
    requested: VecDeque<Reply>,
    made: VecDeque<Vec<Complex32>>,
}

impl<'a> Synthesis<'a> {
    pub fn new(sampling: &'a Sampling, inputs: &'a [Input<'a>], spare: &SpareWorkers) -> Self {
        let sizes = inputs.iter().map(|(_, layout)| layout.bytes() as u64);
        let ahead = SERIES_PER_WORKER as u64 * sizes.clone().max().unwrap_or(1);
        let most = inputs.len().min((MOST_AHEAD / ahead) as usize);
        Self {
            sampling,
            inputs,
            given: 0,
            workers: spare.start(sizes.sum(), most),
            requested: VecDeque::new(),
            made: VecDeque::new(),
        }
    }

    /// The series of the next input.
    pub async fn next(&mut self) -> Vec<Complex32> {
        let (sampling, left) = (self.sampling, &self.inputs[self.given..]);
        self.request_ahead();
        self.given += 1;
        if let Some(reply) = self.requested.pop_front() {
            let (bins, layout) = left[0];
            return match reply.await {
                Ok(bytes) if bytes.len() == layout.bytes() => pod_collect_to_vec(&bytes),
                _ => sampling.synthesise(bins, layout),
            };
        }
        if self.made.is_empty() {
            let together = &left[..left.len().min(current_num_threads()).min(MOST_TOGETHER)];
            let series = |&(bins, layout): &Input| sampling.synthesise(bins, layout);
            self.made = together.par_iter().map(series).collect();
        }
        self.made.pop_front().expect("an input is left")
    }

    fn request_ahead(&mut self) {
        let end = (self.given + SERIES_PER_WORKER * self.workers.len()).min(self.inputs.len());
        for index in self.given + self.requested.len()..end {
            let (bins, layout) = self.inputs[index];
            let request = [&encode(&(self.sampling, layout)), cast_slice(bins)].concat();
            let worker = &self.workers[index % self.workers.len()];
            self.requested.push_back(worker(request));
        }
    }
}

/// Runs a worker: replies to each message with its series, until there are no more.
pub async fn serve(
    mut messages: impl futures_util::Stream<Item = Vec<u8>> + Unpin,
    reply: impl Fn(&[u8]),
) {
    while let Some(message) = messages.next().await
        && let Ok(((sampling, layout), bins)) = postcard::take_from_bytes(&message)
    {
        let series = Sampling::synthesise(&sampling, &pod_collect_to_vec(bins), &layout);
        reply(cast_slice(&series));
    }
}
