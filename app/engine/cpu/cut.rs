//! Resamples and transforms a segment, and cuts its spectra into pieces. The twin of `shaders/cut.wgsl`.

use std::collections::HashMap;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use rustfft::Fft;
use rustfft::num_complex::Complex32;

use super::powers::{Plane, Series};
use super::resample::Interpolator;
use super::turns::turn;
use crate::data::Segment;
use crate::engine::profile::{Step, work};
use crate::engine::stage::Stage;
use crate::engine::stage::phase::Slope;
use crate::engine::stage::resampling::{FocusedSegment, Resampling, Window};
use crate::engine::stage::subbands::PIECE;
use crate::engine::stage::view::Normalisation;
use crate::fft::fft_planner;
use crate::parallel::*;

/// Makes the pieces of any focus from the time series.
pub struct Cutter<'a> {
    stage: &'a Stage<'a>,
    resampling: &'a Resampling,
    /// By segment, then stream.
    series: Vec<Vec<Vec<Complex32>>>,
    interpolator: Interpolator,
    long: HashMap<usize, Arc<dyn Fft<f32>>>,
    inverse: Arc<dyn Fft<f32>>,
}

/// One stream's spectra of a and b, one after the other, and room to transform them.
#[derive(Default)]
pub struct Spectra {
    values: Vec<Complex32>,
    scratch: Vec<Complex32>,
    /// The window's bins of each, with time zero at the data's centre.
    centred: [Vec<Complex32>; 2],
}

impl Spectra {
    #[inline(always)]
    fn centre(&mut self, window: &Window, centring: Slope) {
        let length = self.values.len() / 2;
        let count = (window.pieces as usize - 1) * window.useful() + PIECE;
        let [a, b] = &mut self.centred;
        a.resize(count, Complex32::ZERO);
        b.resize(count, Complex32::ZERO);
        let mut done = 0;
        // The window may wrap around the spectrum's end.
        while done < count {
            let first = window.first_bin + done as i32;
            let slot = first.rem_euclid(length as i32) as usize;
            let sources = self.values[slot..]
                .iter()
                .zip(&self.values[length + slot..]);
            let bins = a[done..].iter_mut().zip(&mut b[done..]).zip(sources);
            for (index, ((a, b), sources)) in bins.enumerate() {
                let factor = turn(centring.cycles_after(first + index as i32)) * window.amplitude;
                (*a, *b) = (sources.0 * factor, sources.1 * factor);
            }
            done += length - slot;
        }
    }
}

impl<'a> Cutter<'a> {
    pub fn new(stage: &'a Stage<'a>, resampling: &'a Resampling) -> Self {
        let series = (stage.data.segments.par_iter().zip(&resampling.transforms))
            .map(|(segment, transform)| {
                (segment.streams.par_iter().zip(&transform.layouts))
                    .map(|(stream, layout)| resampling.sampling.synthesise(&stream.bins, layout))
                    .collect()
            })
            .collect();
        let mut planner = fft_planner();
        let lengths = resampling.transforms.iter().map(|own| own.length);
        Self {
            stage,
            resampling,
            series,
            interpolator: Interpolator::new(stage.terms),
            long: lengths
                .map(|length| (length, planner.plan_fft_forward(length)))
                .collect(),
            inverse: planner.plan_fft_inverse(PIECE),
        }
    }

    /// Fills `pieces` by channel, piece and series.
    pub fn cut(
        &self,
        index: usize,
        focused: &FocusedSegment,
        norms: &[Normalisation],
        spectra: &mut Spectra,
        pieces: &mut Vec<Series>,
    ) {
        let Segment { streams, .. } = &self.stage.data.segments[index];
        let window = &focused.window;
        let per_channel = window.pieces as usize * 2;
        pieces.clear();
        pieces.reserve_exact(per_channel * norms.len());
        pieces.resize(per_channel * norms.len(), [Plane::ZERO; 2]);
        for (number, stream) in streams.iter().enumerate() {
            self.transform(index, number, focused, spectra);
            let centring = focused.streams[number].centring;
            dispatch!(Level::new(), _ => spectra.centre(window, centring));
            for channel in [0, stream.detector + 1]
                .into_iter()
                .filter(|&channel| channel < norms.len())
            {
                let pairs = pieces[channel * per_channel..][..per_channel].par_chunks_mut(2);
                pairs.enumerate().for_each(|(piece, pair)| {
                    let bins = (spectra.centred.each_ref())
                        .map(|all| &all[piece * window.useful()..][..PIECE]);
                    dispatch!(Level::new(), _ => add_bins(bins, norms[channel], pair));
                });
            }
        }
        let scratch = || vec![Complex32::ZERO; PIECE + self.inverse.get_outofplace_scratch_len()];
        pieces
            .par_iter_mut()
            .for_each_init(scratch, |scratch, series| {
                let (samples, scratch) = scratch.split_at_mut(PIECE);
                self.inverse
                    .process_outofplace_with_scratch(bins_of(series), samples, scratch);
                let [re, im] = series;
                for ((re, im), sample) in re.values.iter_mut().zip(&mut im.values).zip(samples) {
                    (*re, *im) = (sample.re, sample.im);
                }
            });
    }

    fn transform(
        &self,
        segment: usize,
        stream: usize,
        focused: &FocusedSegment,
        spectra: &mut Spectra,
    ) {
        let length = self.resampling.transforms[segment].length;
        let fft = &self.long[&length];
        let meter = self.stage.meter;
        let threads = current_num_threads().min(self.series.len());
        let work = || work::resampling(self.stage, focused.streams[stream..=stream].iter(), length);
        let timer = meter
            .time(Step::Resampling, work)
            .within(Step::SubbandSplit, threads);
        spectra.values.clear();
        spectra.values.resize(2 * length, Complex32::ZERO);
        spectra
            .scratch
            .resize(fft.get_inplace_scratch_len(), Complex32::ZERO);
        let knots = &focused.streams[stream].knots;
        let series = &self.series[segment][stream];
        let (a, b) = spectra.values.split_at_mut(length);
        dispatch!(Level::new(), simd => self.interpolator.resample(simd, knots, series, [a, b]));
        drop(timer);
        let work = || work::fft_pass(2 * length, length);
        let _timer = meter
            .time(Step::LongFfts, work)
            .within(Step::SubbandSplit, threads);
        fft.process_with_scratch(&mut spectra.values, &mut spectra.scratch);
    }
}

/// Until it is transformed, a series' memory holds its piece of the spectrum.
#[inline(always)]
fn bins_of(series: &mut Series) -> &mut [Complex32] {
    &mut bytemuck::cast_slice_mut(series)[..PIECE]
}

/// Adds one stream's bins of a and b to the two series of a piece.
#[inline(always)]
fn add_bins([a, b]: [&[Complex32]; 2], norm: Normalisation, pair: &mut [Series]) {
    let [a, b]: [&[f32]; 2] = [bytemuck::cast_slice(a), bytemuck::cast_slice(b)];
    let (one, other) = pair.split_at_mut(1);
    let [one, other]: [&mut [f32]; 2] = [
        bytemuck::cast_slice_mut(one),
        bytemuck::cast_slice_mut(other),
    ];
    for ((one, other), (a, b)) in one.iter_mut().zip(other).zip(a.iter().zip(b)) {
        *one += a * norm.x;
        *other += a * norm.y + b * norm.z;
    }
}
