//! Rows of 2F from a time series. The twin of `shaders/rows.wgsl`.

use fearless_simd::{Level, dispatch};
use num_complex::Complex32;

use super::CpuSeries;
use crate::engine::baseband::Layout;
use crate::engine::baseband::tables::SampleTable;
use crate::engine::baseband::tasks::Cell;
use crate::engine::stage::view::Normalisation;
use crate::signal::AntennaMatrix;

/// The antenna patterns that were last asked for.
#[derive(Default)]
pub struct Antennas {
    tensors: [[f32; 6]; 2],
    /// a and b at each sample.
    pub patterns: [Vec<f32>; 2],
    /// The layout's first segment, and the number of channels.
    shape: [usize; 2],
    /// By segment, then channel.
    pub norms: Vec<Normalisation>,
}

impl Antennas {
    pub fn at(&self, sample: usize) -> [f32; 2] {
        [self.patterns[0][sample], self.patterns[1][sample]]
    }

    pub fn update(
        &mut self,
        table: &SampleTable,
        layout: &Layout,
        tensors: [[f32; 6]; 2],
        channels: usize,
    ) {
        if tensors != self.tensors {
            (self.tensors, self.shape) = (tensors, [0; 2]);
            for (patterns, tensor) in self.patterns.iter_mut().zip(tensors) {
                patterns.resize(table.count(), 0.0);
                for (patterns, response) in patterns.chunks_mut(table.per_sft).zip(&table.responses)
                {
                    patterns.fill(
                        response
                            .iter()
                            .zip(tensor)
                            .map(|(own, part)| own * part)
                            .sum(),
                    );
                }
            }
        }
        if self.shape == [layout.first_segment, channels] {
            return;
        }
        self.shape = [layout.first_segment, channels];
        self.norms.clear();
        for segment in &layout.segments {
            for channel in 0..channels as i32 {
                let samples = segment.samples().step_by(table.per_sft);
                let own =
                    samples.filter(|&at| channel == 0 || channel == 1 + table.derivatives[7][at]);
                let matrix = AntennaMatrix::of(own.map(|at| self.at(at)));
                // As in a search, an absent detector has 2F = 0.
                self.norms.push(match matrix == AntennaMatrix::default() {
                    true => Normalisation::default(),
                    false => Normalisation::new(matrix),
                });
            }
        }
    }
}

/// Work space.
#[derive(Default)]
pub struct Spectra {
    /// By channel, the series of Fa and then of Fb.
    series: Vec<Complex32>,
    scratch: Vec<Complex32>,
    rows: Vec<f32>,
}

impl CpuSeries<'_> {
    /// By segment, then channel, then frequency.
    pub fn rows(&mut self, layout: &Layout, cell: &Cell) -> &[f32] {
        let (shared, channels) = (self.shared, cell.channels as usize);
        (self.antennas).update(&shared.table, layout, [cell.plus, cell.cross], channels);
        let Spectra {
            series,
            scratch,
            rows,
        } = &mut self.spectra;
        series.resize(2 * shared.period() * channels, Complex32::ZERO);
        scratch.resize(shared.transform.get_inplace_scratch_len(), Complex32::ZERO);
        rows.resize(self.antennas.norms.len() * shared.length, 0.0);
        dispatch!(Level::new(), _simd => self.fill_rows(layout, cell));
        &self.spectra.rows
    }

    #[inline(always)]
    fn fill_rows(&mut self, layout: &Layout, cell: &Cell) {
        let is_centred = self.shared.fine_grid.is_some();
        if !is_centred {
            self.rotate(&cell.rotation, 0..self.shared.table.count());
        }
        for (index, segment) in layout.segments.iter().enumerate() {
            let mut exact_bin = 0;
            if is_centred {
                let bins = segment
                    .slopes
                    .iter()
                    .zip(cell.offset)
                    .map(|(slope, step)| slope * step);
                let (nearest, mut rotation) = ((-bins.sum::<f32>()).round(), cell.rotation);
                exact_bin = nearest as i32 as u32;
                rotation.whole[0] =
                    rotation.whole[0].wrapping_add(exact_bin.wrapping_mul(cell.step.whole));
                rotation.rest[0] += nearest * cell.step.rest;
                rotation.spin_step[0] += nearest * cell.hertz;
                self.rotate(&rotation, segment.samples());
            }
            self.transform(layout, index, cell.channels as usize, exact_bin as usize);
        }
    }

    #[inline(always)]
    fn transform(&mut self, layout: &Layout, segment: usize, channels: usize, exact_bin: usize) {
        let (period, length) = (self.shared.period(), self.shared.length);
        let Spectra {
            series,
            scratch,
            rows,
        } = &mut self.spectra;
        series.fill(Complex32::ZERO);
        for at in layout.segments[segment].samples() {
            let detector = self.shared.table.derivatives[7][at] as usize;
            let slot = layout.slots[at] as usize + 2 * period * (1 + detector).min(channels - 1);
            let (value, [a, b]) = (
                Complex32::new(self.turned[0][at], self.turned[1][at]),
                self.antennas.at(at),
            );
            series[slot] += value * a;
            series[slot + period] += value * b;
        }
        let (joint, own) = series.split_at_mut(2 * period);
        let filled = if own.is_empty() {
            &mut *joint
        } else {
            &mut *own
        };
        self.shared.transform.process_with_scratch(filled, scratch);
        for own in own.chunks_exact(2 * period) {
            joint.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
        }
        for (channel, spectra) in series.chunks_exact(2 * period).enumerate() {
            let index = segment * channels + channel;
            let (norm, (fa, fb)) = (self.antennas.norms[index], spectra.split_at(period));
            let mut row = &mut rows[index * length..][..length];
            let mut start = exact_bin.wrapping_neg() % period;
            while !row.is_empty() {
                let (part, rest) = row.split_at_mut(row.len().min(period - start));
                for (two_f, (&fa, &fb)) in part.iter_mut().zip(fa[start..].iter().zip(&fb[start..]))
                {
                    *two_f = norm.two_f(fa, fb);
                }
                (row, start) = (rest, 0);
            }
        }
    }
}
