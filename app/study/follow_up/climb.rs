//! The sum of 2F around a candidate, and its local maxima.

use super::region::{Frame, Region};
use crate::engine::baseband::{Baseband, Layout};
use crate::signal::Offset;

/// The longest step of a climb: about the half-width of a peak.
pub const STRIDE: f64 = 0.6;
/// Under this share of the sum, a gain is lost in rounding, and is taken from the gradients.
const RESOLVED: f64 = 1e-4;
/// The least excess of the sum over noise from which a peak's curvature is estimated.
pub const LEAST_EXCESS: f64 = 10.0;

/// What the next step's length is multiplied by. On a parabola the best step gains half of what the gradient predicts.
pub fn step_factor(gain: f64, linear_gain: f64) -> f64 {
    (0.5 / (1.0 - gain / linear_gain).max(0.25)).max(0.25)
}

/// A template and its sum of 2F.
#[derive(Debug, Clone, Copy)]
pub struct Peak {
    pub offset: Offset,
    pub sum: f64,
}

/// When a climb ends.
#[derive(Debug, Clone, Copy)]
pub struct Convergence {
    pub steps: usize,
    /// In the sum of 2F.
    pub least_gain: f64,
}

/// A region, and the data heterodyned with its centre.
pub struct Surface<'a, 'b> {
    pub region: Region,
    pub baseband: &'a mut Baseband<'b>,
}

/// The sum and its gradient at one template.
struct Point {
    peak: Peak,
    frame: Frame,
    gradient: Offset,
    /// The same as a step in the frame, and its length there.
    uphill: Offset,
    steepness: f64,
    /// Of the sum over noise.
    excess: f64,
}

impl<'a, 'b> Surface<'a, 'b> {
    pub fn new(baseband: &'a mut Baseband<'b>, region: Region) -> Self {
        baseband.heterodyne(region.centre, true);
        Self { region, baseband }
    }

    /// The peak above each start, by Newton's method with the metric for the curvature. All step together.
    pub async fn climb(
        &mut self,
        layout: &Layout,
        starts: &[Offset],
        convergence: Convergence,
    ) -> Vec<Peak> {
        let mut points = self.gradients(layout, starts).await;
        let mut step_scales = vec![1.0; points.len()];
        for _ in 0..convergence.steps {
            let (mut moving, mut trials) = (Vec::new(), Vec::new());
            for (at, (point, scale)) in points.iter().zip(&step_scales).enumerate() {
                let curvature = 2.0 * point.excess * STRIDE * STRIDE;
                let length = f64::min(scale * point.steepness / curvature, 1.0);
                let linear_gain = length * point.steepness;
                if linear_gain >= 2.0 * convergence.least_gain {
                    let step = point.uphill * (length / point.steepness);
                    trials.push(point.frame.on_sphere(point.peak.offset + step));
                    moving.push((at, linear_gain));
                }
            }
            if moving.is_empty() {
                break;
            }
            for ((at, linear_gain), next) in moving
                .into_iter()
                .zip(self.gradients(layout, &trials).await)
            {
                let (here, step) = (&points[at], next.peak.offset - points[at].peak.offset);
                let gain = match linear_gain > RESOLVED * here.peak.sum {
                    true => next.peak.sum - here.peak.sum,
                    false => 0.5 * (here.gradient + next.gradient).dot(&step),
                };
                step_scales[at] *= step_factor(gain, linear_gain);
                if gain > 0.0 {
                    points[at] = next;
                }
            }
        }
        points.iter().map(|point| point.peak).collect()
    }

    async fn gradients(&mut self, layout: &Layout, offsets: &[Offset]) -> Vec<Point> {
        let (metrics, sums) = (
            &layout.metrics,
            self.baseband.gradients(layout, offsets).await,
        );
        let point = |(&offset, (sum, gradient)): (&Offset, (f64, Offset))| {
            let frame = self.region.frame(&metrics.metric, offset, STRIDE);
            let (mut uphill, mut square) = (Offset::zeros(), 0.0);
            for axis in &frame.axes {
                let slope = gradient.dot(axis);
                (uphill, square) = (uphill + axis * slope, square + slope * slope);
            }
            Point {
                peak: Peak { offset, sum },
                frame,
                gradient,
                uphill,
                steepness: f64::sqrt(square),
                excess: (sum - 4.0 * metrics.segments.len() as f64).max(LEAST_EXCESS),
            }
        };
        offsets.iter().zip(sums).map(point).collect()
    }
}
