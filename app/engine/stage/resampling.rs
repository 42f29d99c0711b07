//! The tables from which an engine resamples, cuts and chirps. The host works them out in `f64`.

use bytemuck::{Pod, Zeroable};

use super::phase::{Slope, wrapped};
use super::series::{Sampling, SeriesLayout};
use super::subbands::{Neighbourhood, PIECE, Transform};
use super::view::{SegmentView, SftView};
use crate::astro::Spin;
use crate::data::{Data, Segment};
use crate::engine::Focus;

/// The barycentric samples that one SFT owns. Fractions and phases wrap in units of 2⁻³².
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Knot {
    pub first: u32,
    pub count: u32,
    /// The stored sample nearest to the first output.
    pub nearest: u32,
    /// The offset from it, plus one half.
    pub offset: u32,
    /// Stored samples per output, modulo one and plainly.
    pub step_fraction: u32,
    pub step: f32,
    /// The phase as a cubic of the output's number.
    pub phase: u32,
    pub rate: u32,
    pub curve: f32,
    pub twist: f32,
    pub a: f32,
    pub b: f32,
}

/// One stream, for one focus.
pub struct StreamKnots {
    pub knots: Vec<Knot>,
    /// Phase per bin that moves time zero from the first sample to the data's centre.
    pub centring: Slope,
}

/// The part of a segment's spectrum that is held as overlapping pieces.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Window {
    /// The spectrum bin at which the first piece starts, guard included.
    pub first_bin: i32,
    pub pieces: u32,
    /// Pieces of earlier segments.
    pub first_slot: u32,
    pub guard: u32,
    pub decimation: u32,
    /// Streams of earlier segments.
    pub first_stream: u32,
    pub streams: u32,
    pub fade_end: f32,
    pub fade_slope: f32,
    /// Normalises the long transform and the short inverse one.
    pub amplitude: f32,
}

impl Window {
    /// Bins that each piece contributes.
    pub fn useful(&self) -> usize {
        PIECE - 2 * self.guard as usize
    }
}

/// What leads from a focus's central spin to one row, in one segment.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Chirp {
    /// A polynomial of time, in units of the transform's span, from the first power up.
    pub cycles: [f32; 4],
    /// The row's bin 0, counted from the window's first useful bin. It is even, so that a GPU can store bins in pairs.
    pub offset: i32,
    padding: [u32; 3],
}

/// The resampling method, set up for one data set and grid.
pub struct Resampling {
    pub sampling: Sampling,
    /// By segment.
    pub transforms: Vec<Transform>,
    pub neighbourhood: Neighbourhood,
}

/// One segment, for one focus.
pub struct FocusedSegment {
    pub window: Window,
    pub streams: Vec<StreamKnots>,
    /// Seconds from the mid-time to the barycentric centre of the data.
    epoch: f64,
    span: f64,
    /// The central spin's bin 0, counted from the window's first useful bin.
    whole_bins: i64,
    bin_fraction: f64,
    centre: Spin,
}

impl Resampling {
    /// The most pieces that a segment needs for rows of `bins`.
    pub fn most_pieces(&self, transform: &Transform, bins: usize) -> usize {
        let extent = bins * transform.decimation + 2 * transform.drift(self.neighbourhood);
        extent / (PIECE - 2 * transform.guard(self.neighbourhood)) + 2
    }

    pub fn focused(
        &self,
        data: &Data,
        focus: &Focus,
        views: &[SegmentView],
    ) -> Vec<FocusedSegment> {
        let (mut first_slot, mut first_stream) = (0, 0);
        let mut segments = Vec::with_capacity(views.len());
        for ((segment, transform), view) in data.segments.iter().zip(&self.transforms).zip(views) {
            let mut focused = self.focus_segment(segment, transform, view, focus);
            (focused.window.first_slot, focused.window.first_stream) = (first_slot, first_stream);
            first_slot += focused.window.pieces;
            first_stream += focused.window.streams;
            segments.push(focused);
        }
        segments
    }

    fn focus_segment(
        &self,
        segment: &Segment,
        transform: &Transform,
        view: &SegmentView,
        focus: &Focus,
    ) -> FocusedSegment {
        let (earliest, latest) = (view.sfts.iter())
            .flat_map(|sfts| [sfts[0].time, sfts[sfts.len() - 1].time])
            .fold((f64::MAX, f64::MIN), |(low, high), time| {
                (low.min(time), high.max(time))
            });
        let middle = (earliest + latest) / 2.0;
        let span = transform.span();
        let Spin([frequency, f1, f2, f3]) = focus.centre.moved(transform.epoch);
        let streams = (transform.layouts.iter().zip(&view.sfts))
            .map(|(layout, sfts)| {
                let spin_down = Spin([0.0, f1, f2, f3]);
                let track = Track::new(&self.sampling, transform, layout, sfts, spin_down);
                StreamKnots {
                    knots: track.knots(),
                    centring: Slope::new((middle - track.origin) / span),
                }
            })
            .collect();

        // Pieces start at multiples of their useful length, so a bin's value does not depend on the focus's bins.
        let position = (frequency - self.sampling.frequency) * span;
        let guard = transform.guard(self.neighbourhood);
        let useful = (PIECE - 2 * guard) as i64;
        let drift = transform.drift(self.neighbourhood) as i64;
        let bin_at =
            |row_bin: usize| position.round() as i64 + (row_bin * transform.decimation) as i64;
        let first_piece = (bin_at(focus.bins.start) - drift).div_euclid(useful);
        let last_piece = (bin_at(focus.bins.end - 1) + drift).div_euclid(useful);
        FocusedSegment {
            window: Window {
                first_bin: (first_piece * useful - guard as i64) as i32,
                pieces: (last_piece - first_piece + 1) as u32,
                first_slot: 0,
                guard: guard as u32,
                decimation: transform.decimation as u32,
                first_stream: 0,
                streams: segment.streams.len() as u32,
                fade_end: (transform.fill / 2.0 + transform.fade()) as f32,
                fade_slope: transform.fade().recip() as f32,
                amplitude: (transform.step / PIECE as f64) as f32,
            },
            streams,
            epoch: transform.epoch + middle,
            span,
            whole_bins: bin_at(0) - first_piece * useful,
            bin_fraction: position - position.round(),
            centre: focus.centre,
        }
    }
}

impl FocusedSegment {
    /// The chirp for a row whose bin 0 has `spin` at the mid-time.
    pub fn chirp(&self, spin: Spin) -> Chirp {
        let difference = Spin(std::array::from_fn(|order| {
            spin.0[order] - self.centre.0[order]
        }));
        let Spin([f0, f1, f2, f3]) = difference.moved(self.epoch);
        let span = self.span;
        let position = self.bin_fraction + f0 * span;
        let odd = (self.whole_bins & 1) as f64;
        let whole = 2.0 * ((position + odd) / 2.0).round() - odd;
        let cycles = [
            position - whole,
            f1 * span.powi(2) / 2.0,
            f2 * span.powi(3) / 6.0,
            f3 * span.powi(4) / 24.0,
        ];
        Chirp {
            cycles: cycles.map(|term| -term as f32),
            offset: (self.whole_bins + whole as i64) as i32,
            padding: [0; 3],
        }
    }
}

/// One stream's grid of barycentric samples.
struct Track<'a> {
    sampling: &'a Sampling,
    layout: &'a SeriesLayout,
    sfts: &'a [SftView],
    /// The spin-downs to remove, at the segment's centre.
    spin_down: Spin,
    /// The first sample's time after the segment's centre.
    origin: f64,
    step: f64,
    /// Barycentric and stored samples per second. Knots are most of the host's work, so they avoid dividing.
    rate: f64,
    stored_rate: f64,
    half_sft: f64,
    slack: f64,
}

impl<'a> Track<'a> {
    fn new(
        sampling: &'a Sampling,
        transform: &Transform,
        layout: &'a SeriesLayout,
        sfts: &'a [SftView],
        spin_down: Spin,
    ) -> Self {
        let half_sft = sampling.step * sampling.per_sft as f64 / 2.0;
        let origin = sfts[0].time - (1.0 + sfts[0].doppler) * half_sft;
        Self {
            sampling,
            layout,
            sfts,
            spin_down,
            origin,
            step: transform.step,
            rate: transform.step.recip(),
            stored_rate: sampling.step.recip(),
            half_sft,
            slack: transform.slack,
        }
    }

    /// The sample nearest to an SFT's start (`side` -1) or end (+1).
    fn edge(&self, seen: &SftView, side: f64) -> i64 {
        let time = seen.time + side * (1.0 + seen.doppler) * self.half_sft;
        ((time - self.origin) * self.rate + 0.5) as i64
    }

    fn knots(&self) -> Vec<Knot> {
        let duration = self.layout.span as f64 * self.sampling.step + self.slack;
        let samples = (duration / self.step).ceil() as i64;
        let mut first = 0;
        let knot = |(index, seen): (usize, &SftView)| {
            // A later SFT wins a shared sample.
            let next = (self.sfts.get(index + 1)).map_or(samples, |next| self.edge(next, -1.0));
            let end = (self.edge(seen, 1.0) + 1).min(next).min(samples);
            self.knot(index, std::mem::replace(&mut first, next)..end)
        };
        self.sfts.iter().enumerate().map(knot).collect()
    }

    #[inline(always)]
    fn knot(&self, index: usize, owned: std::ops::Range<i64>) -> Knot {
        let centre = self.layout.offsets[index] + self.half_sft;
        let SftView {
            time: arrival,
            doppler,
            antenna: [a, b],
        } = self.sfts[index];
        let slowness = (1.0 + doppler).recip();
        let time = self.origin + owned.start as f64 * self.step;
        let detector_time = centre + (time - arrival) * slowness;
        let position = detector_time * self.stored_rate;
        let step = self.step * slowness * self.stored_rate;
        // Only at the end of the series can samples lie past its last stored one.
        let room = (self.layout.span - 1) as f64 - position;
        let mut count = owned.end - owned.start;
        if count as f64 * step > room {
            count = count.min((room / step + 1.0) as i64);
        }
        let nearest = (position + 0.5) as i64;

        let heterodyne = self.sampling.frequency;
        let Spin([drift, f1, f2, _]) = self.spin_down.moved(time);
        Knot {
            first: owned.start as u32,
            count: count.max(0) as u32,
            nearest: (self.layout.slots[index] as i64 + nearest - self.layout.starts[index]) as u32,
            offset: ((position + 0.5 - nearest as f64) / super::phase::CYCLES_PER_UNIT) as u32,
            step_fraction: wrapped(step),
            step: step as f32,
            phase: wrapped(-heterodyne * (time - detector_time) - self.spin_down.cycles(time)),
            rate: wrapped(-self.step * (heterodyne * doppler * slowness + drift)),
            curve: (-f1 * self.step.powi(2) / 2.0) as f32,
            twist: (f2 * (self.step.powi(3) / -6.0)) as f32,
            a,
            b,
        }
    }
}
