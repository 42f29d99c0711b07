//! The SFTs of all segments and detectors in order of time, so that any stretch of them can be coherent.

use std::ops::Range;

use num_complex::Complex32;

use crate::astro::{GpsTime, SkyFrame, Spin};
use crate::data::{Data, Sft, Stream};
use crate::engine::stage::view::SftView;
use crate::signal::{Offset, SegmentMetrics, Template, phase_derivatives};
use crate::sort::SharedSort;

const PREFETCHED: usize = 64;

/// One SFT of a [`SftSequence`].
pub struct OrderedSft<'a> {
    pub sft: &'a Sft,
    pub stream: &'a Stream,
    /// Its place in the stream.
    pub index: usize,
    /// Its place among all streams' SFTs, in the data's own order.
    pub stored: usize,
    /// Seconds from the reference time to its centre.
    pub time: f64,
    /// The square root of its noise weight, on one scale for all segments.
    pub weight: f64,
}

pub struct SftSequence<'a> {
    pub data: &'a Data,
    /// When templates' spins hold.
    pub reference_time: GpsTime,
    /// The strain of a wave that demodulates to 1 in an SFT of weight 1.
    pub unit_strain: f64,
    pub sfts: Vec<OrderedSft<'a>>,
    /// The SFTs of each of the data's segments.
    pub segments: Vec<Range<usize>>,
    /// Each SFT's time and weight, in the data's own order.
    pub(in crate::engine) stored: Vec<[f64; 2]>,
}

impl<'a> SftSequence<'a> {
    pub fn new(data: &'a Data, reference_time: GpsTime) -> Self {
        let weights = (data.streams().flat_map(|stream| &stream.sfts)).map(|sft| sft.noise.recip());
        let noise = data.sft_count() as f64 / weights.sum::<f64>();
        let (mut sfts, mut segments, mut stored) = (Vec::new(), Vec::new(), Vec::new());
        for segment in &data.segments {
            let first = sfts.len();
            for stream in &segment.streams {
                for (index, sft) in stream.sfts.iter().enumerate() {
                    sfts.push(OrderedSft {
                        sft,
                        stream,
                        index,
                        stored: sfts.len(),
                        time: sft.start.since(reference_time) + 0.5 * data.sft_duration,
                        weight: (noise / sft.noise).sqrt(),
                    });
                }
            }
            stored.extend(sfts[first..].iter().map(|own| [own.time, own.weight]));
            sfts[first..].shared_sort_by_key(|own| own.sft.start);
            segments.push(first..sfts.len());
        }
        Self {
            data,
            reference_time,
            unit_strain: 2.0 * noise.sqrt() / data.sft_duration,
            sfts,
            segments,
            stored,
        }
    }

    /// The harmonic mean of the noise's one-sided amplitude spectral density, in 1/√Hz.
    pub fn noise(&self) -> f64 {
        self.unit_strain * (0.5 * self.data.sft_duration).sqrt()
    }

    /// The bins of the `at`-th SFT.
    pub fn bins(&self, at: usize) -> &'a [Complex32] {
        let (own, count) = (&self.sfts[at], self.data.kept.count);
        &own.stream.bins[own.index * count..][..count]
    }

    /// Call it before reading the bins near `position(at)`, for each SFT in turn. Every SFT's lie in another part
    /// of memory, and asking for many at once is several times faster than waiting for each.
    #[inline(always)]
    pub fn prefetch(&self, at: usize, position: impl Fn(usize) -> f64) {
        if at.is_multiple_of(PREFETCHED) {
            let near = |at: usize| {
                let (bins, middle) = (
                    self.bins(at),
                    (position(at) - self.data.kept.first as f64) as usize,
                );
                let places = [middle.saturating_sub(7), middle, middle.saturating_add(8)];
                places.map(|place| bins.get(place).map_or(0, |bin| bin.re.to_bits()))
            };
            let ahead = at..self.sfts.len().min(at + PREFETCHED);
            std::hint::black_box(ahead.map(near).fold(0, |all, [a, b, c]| all ^ a ^ b ^ c));
        }
    }

    /// The phase metrics for `segments` of this sequence.
    pub fn metrics(&self, segments: Vec<Range<usize>>) -> SegmentMetrics {
        let sfts = self.sfts.iter().map(|own| {
            let position = own.sft.state.motion().position.into();
            (phase_derivatives(own.time, position), own.weight.powi(2))
        });
        SegmentMetrics::new(&Vec::from_iter(sfts), self.data.sft_duration, segments)
    }

    /// Shows an SFT from a template's position and orbit, with its time since the reference time.
    #[inline]
    pub fn viewer(&self, template: Template) -> impl Fn(&OrderedSft) -> SftView + use<> {
        let frame = SkyFrame::new(template.sky);
        let orbit = template.orbit.map(|own| own.kepler(self.reference_time));
        move |own| {
            let view = SftView::new(own.sft, own.time, own.weight, &frame);
            orbit.as_ref().map_or(view, |orbit| view.emitted(orbit))
        }
    }

    /// Every SFT, likewise.
    pub fn views(&self, template: Template) -> Vec<SftView> {
        self.sfts.iter().map(self.viewer(template)).collect()
    }

    /// The phase derivatives of a template, `later` seconds after the centre of the `at`-th SFT.
    #[inline]
    pub fn derivatives(&self, at: usize, view: &SftView, spin: Spin, later: f64) -> Offset {
        let motion = self.sfts[at].sft.state.motion();
        let time = view.time + later * (1.0 + view.doppler);
        // The sky coordinates carry the frequency at the reference time, and the phase needs the present one.
        let slowing = spin.frequency_after(time) / spin.frequency();
        let position =
            |axis: usize| (motion.position[axis] + later * motion.velocity[axis]) * slowing;
        phase_derivatives(time, [0, 1, 2].map(position).into())
    }
}
