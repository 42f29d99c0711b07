//! Cuts out of a band the frequencies at which a signal would meet cleaned bins or a strong line.

use super::spectrum::Bins;
use super::types::{BandLimit, BandMark};
use crate::astro::Detector;
use crate::formats::rounded;

/// Frequencies are excluded in cells of this width in Hz.
const CELL: f64 = 5e-4;
/// A cell is excluded if its signals spend this share of the time in such bins, or if it holds one.
const SHARE_OF_TIME: f64 = 0.03;
/// Less than this share of a band gets no limit of its own.
const LEAST_SHARE: f64 = 0.1;

/// Bins of one kind, with the mark that they give and the words that come before their frequencies.
pub type Cause<'a> = (&'a Bins, BandMark, &'static str);

pub struct Exclusion {
    /// The Hz by which a detector sees a source above its frequency, for many sources and SFTs.
    pub shifts: Vec<(Detector, f64)>,
    pub sft_duration: f64,
    /// The narrowest band that can have a limit, in Hz.
    pub narrowest: f64,
}

impl Exclusion {
    /// The pieces of `band`. The first of the `causes` that applies to one gives its mark.
    pub fn split(&self, band: BandLimit, causes: &[Cause]) -> Vec<BandLimit> {
        let [low, high] = band.frequency;
        let count = ((high - low) / CELL - 1e-6).ceil().max(1.0) as usize;
        let met = Vec::from_iter(causes.iter().map(|own| self.cells(own.0, low, count)));
        let cause = |cell: usize| met.iter().position(|own| own[cell]);
        let mut is_clear = Vec::from_iter((0..count).map(|cell| cause(cell).is_none()));
        let least = (self.narrowest.max(LEAST_SHARE * (high - low)) / CELL).min(count as f64);
        for run in is_clear.chunk_by_mut(|a, b| a == b) {
            run.fill(run[0] && run.len() as f64 >= least);
        }
        let mut first = 0;
        let piece = |run: &[bool]| {
            let (mut piece, cells) = (band.clone(), first..first + run.len());
            first = cells.end;
            let edge = |cell: usize| {
                if cell == count {
                    high
                } else {
                    rounded(low + cell as f64 * CELL, 15)
                }
            };
            piece.frequency = [edge(cells.start), edge(cells.end)];
            if let Some((bins, mark, words)) = cells.filter_map(cause).min().map(|at| causes[at]) {
                piece.exclude(
                    mark,
                    format!("{words} {}", self.nearest(bins, piece.frequency)),
                );
            }
            piece
        };
        is_clear.chunk_by(|a, b| a == b).map(piece).collect()
    }

    /// Which of `count` cells from `low` Hz are excluded for `bins`.
    fn cells(&self, bins: &Bins, low: f64, count: usize) -> Vec<bool> {
        // By how much the share of the time changes at each cell.
        let mut changes = vec![0.0; count + 1];
        for (detector, run) in bins {
            let [from, to] =
                [run.start, run.end].map(|bin| (bin as f64 - 0.5) / self.sft_duration - low);
            let own = self
                .shifts
                .iter()
                .filter(|(seen_by, _)| seen_by == detector);
            let shifted = own.map(|(_, shift)| (*shift, (self.shifts.len() as f64).recip()));
            // A search of one frequency has only its own track.
            for (shift, share) in shifted.chain((count > 1).then_some((0.0, 1.0))) {
                let cells = [
                    ((from - shift) / CELL).floor(),
                    ((to - shift) / CELL).ceil(),
                ];
                let [first, end] = cells.map(|cell| (cell as usize).min(count));
                changes[first] += share;
                changes[end] -= share;
            }
        }
        let mut share = 0.0;
        let is_met = |change: &f64| {
            share += change;
            share > SHARE_OF_TIME
        };
        changes[..count].iter().map(is_met).collect()
    }

    /// In words, the run of `bins` that lies nearest to the middle of a band.
    fn nearest(&self, bins: &Bins, [low, high]: [f64; 2]) -> String {
        let middle = (low.midpoint(high) * self.sft_duration) as i64;
        let nearest = bins
            .iter()
            .min_by_key(|(_, run)| (run.start - middle).max(middle - run.end));
        let words = nearest.map(|(detector, run)| {
            let [first, last] = [run.start, run.end - 1].map(|bin| bin as f64 / self.sft_duration);
            match first == last {
                true => format!("{first:.4} Hz in {detector}"),
                false => format!("{first:.4} to {last:.4} Hz in {detector}"),
            }
        });
        words.unwrap_or_default()
    }
}
