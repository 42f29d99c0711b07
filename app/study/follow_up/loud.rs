//! The amplitude of a signal that is loud enough to raise the running median around it.

use super::fit::Fit;
use super::residual::Residual;
use super::{Followed, Follower, Verdict};
use crate::engine::list::{FaFb, SftSequence};
use crate::signal::AntennaMatrix;

/// Under this 2F, whitening changes an amplitude by far less than its error.
pub const LOUD: f64 = 1000.0;

pub fn is_loud(followed: &Followed) -> bool {
    matches!(followed.verdict, Verdict::Confirmed | Verdict::Transient) && followed.two_f > LOUD
}

impl Follower<'_> {
    /// Estimates the amplitudes again, with the share of the signal that each SFT's window, whitening and
    /// kernel have left. `plain` is the same data, divided by their mean noise alone.
    pub(super) fn refit(&self, followed: &mut Followed, plain: &SftSequence) {
        let (sequence, [start, end]) = (
            &self.evaluator.sequence,
            followed.transient.unwrap_or([0.0, f64::MAX]),
        );
        let is_on = |at: usize| {
            f32::from((start..end).contains(&sequence.sfts[at].sft.start.as_secs_f64()))
        };
        let series = self.series(followed).weighted(&is_on).precise();
        // The vetoes have estimated it without what disturbs it.
        if Residual::new(&series).floor > 1.0 {
            return;
        }
        let weighted = |at: usize| {
            let (position, window) = (series.data[at].0, series.demodulator.window(at));
            let gain = series.demodulator.filter(position, |place, index| {
                let [white, plain] =
                    [sequence, plain].map(|own| f64::from(own.bins(at)[place].norm()));
                let whitening = if plain > 0.0 {
                    white / plain / sequence.sfts[at].weight
                } else {
                    1.0
                };
                whitening * window.response(position - index as f64)
            });
            (series.filters[at].0).map(|pattern| pattern * gain.max(0.0).sqrt() as f32)
        };
        let response = AntennaMatrix::of((0..sequence.sfts.len()).map(weighted));
        let FaFb { fa, fb, matrix } = series.coherent();
        let gain = (response.a + response.b) / (matrix.a + matrix.b);
        let region = self.region(followed.best.template());
        let fit = Fit::with_data(
            sequence,
            &region,
            response.best_amplitudes(fa * gain, fb * gain),
            Some(&series),
        );
        [followed.h0, followed.cosi, followed.psi] = fit.orientation(sequence.unit_strain / gain);
    }
}
