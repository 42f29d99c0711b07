//! What the time series of all templates share: their samples' times and places, and their segments.

use bytemuck::{Pod, Zeroable};

use crate::engine::list::SftSequence;
use crate::signal::{Offset, SegmentMetrics, phase_derivatives};

/// The integer that stands for the largest value of a phase derivative.
pub const FULL_SCALE: f64 = (1 << 30) as f64;
/// In light-seconds. No detector is further from the barycentre.
const LARGEST_DISTANCE: f64 = 512.0;

/// The samples of a series, SFT after SFT.
pub struct SampleTable {
    pub per_sft: usize,
    /// The largest that each phase derivative can be.
    pub scales: Offset,
    /// For each coordinate, its phase derivative at each sample, by the detector's clock. Last come the detectors.
    pub derivatives: [Vec<i32>; 8],
    /// Each SFT's noise-weighted response tensor.
    pub responses: Vec<[f32; 6]>,
}

impl SampleTable {
    pub fn new(sequence: &SftSequence, per_sft: usize) -> Self {
        let duration = sequence.data.sft_duration;
        let latest = (sequence.sfts.iter()).fold(0.0, |most, own| own.time.abs().max(most));
        let scales = phase_derivatives(latest + duration, [LARGEST_DISTANCE; 3].into());
        let mut derivatives: [Vec<i32>; 8] = Default::default();
        for own in &sequence.sfts {
            let motion = own.sft.state.motion();
            for part in 0..per_sft {
                let later = ((part as f64 + 0.5) / per_sft as f64 - 0.5) * duration;
                let position =
                    [0, 1, 2].map(|at| motion.position[at] + later * motion.velocity[at]);
                let values = phase_derivatives(own.time + later, position.into());
                for axis in 0..7 {
                    derivatives[axis].push((values[axis] / scales[axis] * FULL_SCALE) as i32);
                }
                derivatives[7].push(own.stream.detector as i32);
            }
        }
        let responses = (sequence.sfts.iter())
            .map(|own| (own.sft.state.response).map(|part| (part * own.weight) as f32));
        Self {
            per_sft,
            scales,
            derivatives,
            responses: responses.collect(),
        }
    }

    pub fn count(&self) -> usize {
        self.derivatives[0].len()
    }

    /// An offset in units that single precision can hold: the most cycles that each coordinate adds.
    pub fn scaled(&self, offset: Offset) -> [f32; 8] {
        padded(offset.component_mul(&self.scales))
    }
}

fn padded(values: Offset) -> [f32; 8] {
    std::array::from_fn(|axis| values.get(axis).map_or(0.0, |&value| value as f32))
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Segment {
    /// The bins by which a scaled unit of each coordinate shifts its row.
    pub slopes: [f32; 8],
    /// Its samples.
    pub first: u32,
    pub end: u32,
    /// Where a GPU's threads find their lists of samples.
    pub lists: u32,
    padding: u32,
}

impl Segment {
    pub fn samples(&self) -> std::ops::Range<usize> {
        self.first as usize..self.end as usize
    }
}

/// One way to divide the samples into segments, and the frequencies of their rows.
///
/// Each sample goes to the nearest slot of a transform. So a row repeats after its period, and only
/// the bins near one exact bin see a signal's full power. Noise has its usual distribution in all.
pub struct Layout {
    pub metrics: SegmentMetrics,
    /// Between bins, in Hz.
    pub step: f64,
    /// The number of its first segment, counted through all layouts.
    pub(in crate::engine) first_segment: usize,
    pub(in crate::engine) segments: Vec<Segment>,
    /// Each sample's.
    pub(in crate::engine) slots: Vec<u32>,
}

impl Layout {
    pub(super) fn new(
        table: &SampleTable,
        (step, metrics): (f64, SegmentMetrics),
        period: usize,
        first_segment: usize,
    ) -> Self {
        let segment = |(sfts, slopes): (&std::ops::Range<usize>, &Offset)| Segment {
            slopes: padded(slopes.component_div(&table.scales) / step),
            first: (sfts.start * table.per_sft) as u32,
            end: (sfts.end * table.per_sft) as u32,
            ..Segment::zeroed()
        };
        let per_unit = table.scales[0] / FULL_SCALE * step * period as f64;
        let slot = |&time: &i32| (f64::from(time) * per_unit).round() as i64 & (period as i64 - 1);
        Self {
            segments: Vec::from_iter(metrics.segments.iter().zip(&metrics.slopes).map(segment)),
            slots: Vec::from_iter(table.derivatives[0].iter().map(|time| slot(time) as u32)),
            metrics,
            step,
            first_segment,
        }
    }
}
