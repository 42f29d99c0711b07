//! Rows of 2F from the pieces. The twin of `shaders/subband.wgsl`.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::cut::{Cutter, Spectra};
use super::powers::{Ahead, Plane, PowerSpectrum, Series};
use super::turns::{sin_pi, turn};
use crate::astro::Spin;
use crate::engine::Focus;
use crate::engine::profile::{Step, Work, work};
use crate::engine::stage::Stage;
use crate::engine::stage::resampling::{Chirp, FocusedSegment, Resampling, Window};
use crate::engine::stage::subbands::PIECE;
use crate::engine::stage::view::SegmentView;
use crate::parallel::*;

/// The resampling method, with the pieces of the current focus.
pub struct Subbands<'a> {
    stage: &'a Stage<'a>,
    resampling: &'a Resampling,
    cutter: Cutter<'a>,
    spectrum: Box<PowerSpectrum>,
    focused: Vec<FocusedSegment>,
    /// By segment.
    pieces: Vec<Vec<Series>>,
}

/// The bins and channels of one row to compute, and where they go.
pub struct RowRequest<'a> {
    pub segment: usize,
    pub spin: Spin,
    pub bins: Range<usize>,
    pub channels: Range<usize>,
    /// The channels' rows, in equal parts.
    pub out: &'a mut [f32],
}

impl<'a> Subbands<'a> {
    pub fn new(stage: &'a Stage<'a>, resampling: &'a Resampling) -> Self {
        Self {
            stage,
            resampling,
            cutter: Cutter::new(stage, resampling),
            spectrum: PowerSpectrum::new(),
            focused: Vec::new(),
            pieces: vec![Vec::new(); stage.segments()],
        }
    }

    pub fn focus(&mut self, focus: &Focus, views: &[SegmentView]) {
        self.focused = self.resampling.focused(self.stage.data, focus, views);
        let _timer = self.stage.meter.time(Step::SubbandSplit, || {
            work::cutting(self.stage, &self.focused, work::PLAIN_SAMPLE)
        });
        // A fixed share per thread, because each needs spectra of its own.
        let share = self.pieces.len().div_ceil(current_num_threads());
        let parts = self.pieces.par_chunks_mut(share).enumerate();
        parts.for_each(|(part, segments)| {
            let mut spectra = Spectra::default();
            for (index, pieces) in (part * share..).zip(segments) {
                let (focused, norms) = (&self.focused[index], &views[index].norms);
                self.cutter.cut(index, focused, norms, &mut spectra, pieces);
            }
        });
    }

    /// What the joint rows of `entries` take.
    pub fn row_work(&self, entries: usize, bins: usize) -> Work {
        work::subband_rows(
            &self.focused,
            entries,
            bins,
            work::PLAIN_SAMPLE,
            size_of::<f32>(),
        )
    }

    /// Computes the parts of a row that `wanted` accepts, by their bins from the request's first.
    pub fn row(
        &self,
        view: &SegmentView,
        request: RowRequest,
        wanted: &dyn Fn(Range<usize>) -> bool,
    ) {
        dispatch!(Level::new(), simd => self.vectorised_row(simd, view, request, wanted));
    }

    #[inline(always)]
    fn vectorised_row<S: Simd>(
        &self,
        simd: S,
        view: &SegmentView,
        request: RowRequest,
        wanted: &dyn Fn(Range<usize>) -> bool,
    ) {
        let focused = &self.focused[request.segment];
        let window = &focused.window;
        let (useful, decimation) = (window.useful(), window.decimation as usize);
        let chirp = focused.chirp(request.spin);
        let start = (i64::from(chirp.offset) + (request.bins.start * decimation) as i64) as usize;
        let first_bin_of = |piece: usize| {
            (piece * useful)
                .saturating_sub(start)
                .div_ceil(decimation)
                .min(request.bins.len())
        };
        let last = start + (request.bins.len() - 1) * decimation;
        let served = |piece: usize| first_bin_of(piece)..first_bin_of(piece + 1);
        let all = &self.pieces[request.segment];
        let slot = |channel: usize, piece: usize| (channel * window.pieces as usize + piece) * 2;
        let mut pieces = (start / useful..=last / useful)
            .filter(|&piece| !served(piece).is_empty() && wanted(served(piece)));
        let Some(mut piece) = pieces.next() else {
            return;
        };
        let factors = chirp_series(&chirp, window);
        let (mut work, mut powers) = ([Plane::ZERO; 2], Plane::ZERO);
        let stride = request.out.len() / request.channels.len();
        loop {
            let (bins, next_piece) = (served(piece), pieces.next());
            let first = start + bins.start * decimation - piece * useful + window.guard as usize;
            for (channel, row) in request.channels.clone().zip(request.out.chunks_mut(stride)) {
                powers.values.fill(view.norms[channel].baseline);
                let (own, row) = (slot(channel, piece), &mut row[bins.clone()]);
                let next = match request.channels.contains(&(channel + 1)) {
                    true => slot(channel + 1, piece),
                    false => slot(request.channels.start, next_piece.unwrap_or(piece)),
                };
                for (half, next) in [own + 1, next].into_iter().enumerate() {
                    let out = &row[half * row.len() / 2..];
                    let ahead = [Ahead::of(&all[next][0].values), Ahead::of(out)];
                    (self.spectrum).add(
                        simd,
                        &all[own + half],
                        &factors,
                        &mut work,
                        &mut powers,
                        ahead,
                    );
                }
                copy_every(decimation, &powers.values[first..], row);
            }
            match next_piece {
                Some(next) => piece = next,
                None => return,
            }
        }
    }
}

#[inline(always)]
fn chirp_series(chirp: &Chirp, window: &Window) -> Series {
    let [c1, c2, c3, c4] = chirp.cycles;
    let mut series = [Plane::ZERO; 2];
    let [re, im] = &mut series;
    for (index, (re, im)) in re.values.iter_mut().zip(&mut im.values).enumerate() {
        // The second half holds the times before the centre.
        let time = (((index + PIECE / 2) % PIECE) as i32 as f32) / PIECE as f32 - 0.5;
        let rise =
            sin_pi(0.5 * ((window.fade_end - time.abs()) * window.fade_slope).clamp(0.0, 1.0));
        let factor = turn(time * (c1 + time * (c2 + time * (c3 + time * c4)))) * (rise * rise);
        (*re, *im) = (factor.re, factor.im);
    }
    series
}

#[inline(always)]
fn copy_every(step: usize, powers: &[f32], out: &mut [f32]) {
    if step == 1 {
        out.copy_from_slice(&powers[..out.len()]);
    } else {
        for (two_f, power) in out.iter_mut().zip(powers.iter().step_by(step)) {
            *two_f = *power;
        }
    }
}
