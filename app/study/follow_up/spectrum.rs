//! The power in one value per SFT, at frequencies within half a bin.

use std::cell::RefCell;
use std::f64::consts::LN_2;
use std::sync::Arc;

use num_complex::{Complex32, Complex64};
use rustfft::Fft;

use crate::fft::fft_planner;

/// The median is taken from about so many frequencies.
const MEDIAN_OF: usize = 1024;

thread_local! {
    /// The latest transform of each rate of sampling. Planning one takes longer than using it.
    static PLANS: RefCell<[Option<Arc<dyn Fft<f32>>>; 2]> = const { RefCell::new([None, None]) };
}

pub struct Spectrum {
    /// On the scale of 2F, where noise has a mean of 2. The middle one is at zero.
    powers: Vec<f32>,
    /// In SFT bins.
    pub step: f64,
}

impl Spectrum {
    /// `values` come with their times, from 0 to `span` SFT lengths, which are rounded to `rate` in each.
    /// Their sum has this `variance` in noise.
    pub fn new(
        values: &mut dyn Iterator<Item = (f64, Complex64)>,
        span: f64,
        rate: usize,
        variance: f64,
    ) -> Self {
        let least = 2 * (span as usize + 1);
        let power = least.next_power_of_two();
        let count = if 3 * power / 4 >= least {
            3 * power / 4
        } else {
            power
        };
        let (length, scale) = (count * rate, (2.0 / variance.max(f64::MIN_POSITIVE)).sqrt());
        let mut samples = vec![Complex32::ZERO; length];
        for (time, Complex64 { re, im }) in values {
            samples[((time * rate as f64 + 0.5) as usize).min(length - 1)] +=
                Complex32::new((re * scale) as f32, (im * scale) as f32);
        }
        PLANS.with_borrow_mut(|plans| {
            let plan = &mut plans[usize::from(rate > 2)];
            plan.take_if(|plan| plan.len() != length);
            plan.get_or_insert_with(|| fft_planner().plan_fft_forward(length))
                .process(&mut samples);
        });
        let around_zero = samples[length - count / 2..]
            .iter()
            .chain(&samples[..=count / 2]);
        Self {
            powers: around_zero.map(Complex32::norm_sqr).collect(),
            step: 1.0 / count as f64,
        }
    }

    /// The steps to half a bin.
    fn half(&self) -> i64 {
        self.powers.len() as i64 / 2
    }

    /// The power so many steps from zero. Evenly spaced SFTs repeat it in each bin.
    pub fn at(&self, steps: i64) -> f64 {
        self.powers[(steps + self.half()).rem_euclid(2 * self.half()) as usize].into()
    }

    /// The steps to the highest power, and that power.
    pub fn highest(&self) -> (i64, f64) {
        let highest = (-self.half()..)
            .zip(&self.powers)
            .max_by_key(|(_, power)| power.to_bits());
        highest.map_or((0, 0.0), |(steps, power)| (steps, (*power).into()))
    }

    /// The steps to each local maximum above `least`.
    pub fn peaks(&self, least: f64) -> Vec<i64> {
        let high = (-self.half()..)
            .zip(&self.powers)
            .filter(|(_, power)| f64::from(**power) > least);
        let is_peak = |&steps: &i64| self.at(steps) >= self.at(steps - 1).max(self.at(steps + 1));
        high.map(|(steps, _)| steps).filter(is_peak).collect()
    }

    /// What the highest power in noise seldom passes.
    pub fn loudest_noise(&self) -> f64 {
        2.0 * (self.powers.len() as f64).ln() + 6.0
    }

    /// The median power over that of noise, and about how many frequencies it is taken from.
    pub fn floor(&self) -> (f64, usize) {
        let stride = (self.powers.len() / MEDIAN_OF).max(2);
        let mut sample = Vec::from_iter(
            self.powers
                .iter()
                .step_by(stride)
                .map(|power| power.to_bits()),
        );
        let count = sample.len();
        let median = f32::from_bits(*sample.select_nth_unstable(count / 2).1);
        (f64::from(median) / (2.0 * LN_2), count)
    }
}
