//! Each SFT's noise in any part of a loaded band, so that a template's weights need not depend on what else is loaded.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Data, Loader};
use crate::Result;
use crate::parallel::*;

/// A part of the band consists of whole blocks of so many bins, counted from 0 Hz.
const BLOCK: usize = 8;

/// Running sums of the noise over the blocks of a band.
#[derive(Debug)]
pub struct LocalNoise {
    first_block: i64,
    sfts: usize,
    /// By edge between blocks, then SFT in the data's own order. A block adds its noise over the SFT's mean noise.
    pub(crate) sums: Vec<f64>,
}

impl LocalNoise {
    /// Loads the band of `loader`, with its noise.
    pub(crate) fn load(loader: Loader<'_>) -> Result<(Data, Self)> {
        let members = loader.streams.iter().flat_map(|stream| &stream.entries);
        let entries = Vec::from_iter(members.copied());
        let kept = loader.kept().indices();
        let Range { start, end } = Self::blocks(&kept);
        let skipped = (start * BLOCK as i64 - (kept.start - 1)) as usize;
        let count = entries.iter().max().map_or(0, |last| last + 1);
        let blocks = vec![OnceLock::new(); count];
        let on_noise = |entry: usize, unit: f64, factors: &[f32]| {
            let means = factors[skipped..]
                .chunks_exact(BLOCK)
                .map(|own| own.iter().sum::<f32>() / BLOCK as f32);
            _ = blocks[entry].set((unit, Vec::from_iter(means)));
        };
        let mut loader = loader;
        loader.on_noise = &on_noise;
        let (data, _) = loader.load()?;

        let sfts = Vec::from_iter(data.streams().flat_map(|stream| &stream.sfts).zip(entries));
        let mut sums = vec![0.0; ((end - start) as usize + 1) * sfts.len()];
        sums.par_chunks_mut(sfts.len())
            .enumerate()
            .skip(1)
            .for_each(|(edge, row)| {
                for (sum, (sft, entry)) in row.iter_mut().zip(&sfts) {
                    let own = blocks[*entry].get();
                    *sum = own.map_or(1.0, |(unit, means)| {
                        f64::from(means[edge - 1]) * unit / sft.noise
                    });
                }
            });
        for at in sfts.len()..sums.len() {
            sums[at] += sums[at - sfts.len()];
        }
        let (first_block, sfts) = (start, sfts.len());
        Ok((
            data,
            Self {
                first_block,
                sfts,
                sums,
            },
        ))
    }

    /// The whole blocks among `bins` and the bin before them, over which LALSuite would take the mean.
    fn blocks(bins: &Range<i64>) -> Range<i64> {
        (bins.start + BLOCK as i64 - 2) / BLOCK as i64..bins.end / BLOCK as i64
    }

    /// The edges for some of the loaded `bins`, at least 14.
    pub(crate) fn edges(&self, bins: &Range<i64>) -> [u32; 2] {
        let blocks = Self::blocks(bins);
        [blocks.start, blocks.end].map(|edge| (edge - self.first_block) as u32)
    }

    /// For `count` SFTs from the `first` on, the noise weight between two edges over that of the whole band.
    #[inline(always)]
    pub(crate) fn factors(&self, edges: [u32; 2], first: usize, count: usize) -> Vec<f32> {
        let [low, high] =
            edges.map(|edge| &self.sums[edge as usize * self.sfts + first..][..count]);
        let blocks = (edges[1] - edges[0]) as f32;
        Vec::from_iter((low.iter().zip(high)).map(|(low, high)| blocks / (high - low) as f32))
    }
}
