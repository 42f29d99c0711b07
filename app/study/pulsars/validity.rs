//! Whether a timing solution holds the wave's phase during the data.

use std::ops::Range;

use crate::Result;
use crate::astro::GpsTime;
use crate::error::TimingError;
use crate::formats::{Pulsar, Term};
use crate::sort::SharedSort;

/// A sinusoid of this many cycles in the phase costs 0.8% of the power.
const NEGLIGIBLE_CYCLES: f64 = 0.02;
/// One of this many costs 5%.
const NOTABLE_CYCLES: f64 = 0.05;
const NAMED_TERMS: usize = 4;

/// A pulsar's wave during some data.
pub struct Validity<'a> {
    pub pulsar: &'a Pulsar,
    pub harmonic: f64,
    pub span: &'a Range<GpsTime>,
}

impl Validity<'_> {
    /// Refuses the terms that are not modelled, if together they could cost power, and a series that has diverged.
    pub fn check(&self) -> Result<()> {
        let rotation = &self.pulsar.model.rotation;
        for time in [self.span.start, self.span.end] {
            let frequency = rotation.derivative(0, time.since(rotation.epoch));
            if !(0.9..1.1).contains(&(frequency / rotation.derivatives[0])) {
                return Err(TimingError::Diverged(frequency).into());
            }
        }
        let sizes = self.sizes(self.pulsar.unmodelled.iter());
        match sizes.iter().map(|own| own.0).sum() {
            ..=NEGLIGIBLE_CYCLES => Ok(()),
            cycles => Err(TimingError::Unmodelled(largest(&sizes), cycles).into()),
        }
    }

    /// Why the wave may have strayed from the templates of a `band`, if there is a reason.
    pub fn doubt(&self, band: [f64; 2]) -> Option<String> {
        let covers = match self.pulsar.observed {
            [Some(first), Some(last)] => Some(first <= self.span.start && self.span.end <= last),
            _ => None,
        };
        let is_searched = |term: &&Term| {
            std::iter::zip(["F0", "F1"], band).any(|(name, width)| term.name == name && width > 0.0)
        };
        let sizes = self.sizes((self.pulsar.uncertainties.iter()).filter(|own| !is_searched(own)));
        let cycles = sizes.iter().fold(0.0, |sum, own| own.0.hypot(sum));
        // Where it was fitted, the errors of a solution cancel.
        let cause = if covers != Some(true) && cycles > NOTABLE_CYCLES {
            let names = largest(&sizes);
            format!(
                "the uncertainty of {names} shifts its wave by {cycles:.2} cycles during these data"
            )
        } else if covers == Some(false) && band[0] == 0.0 {
            "its timing solution (START to FINISH) does not cover these data".to_owned()
        } else {
            return None;
        };
        Some(format!(
            "{cause}, so the wave may have been missed; a limit holds only if the solution does"
        ))
    }

    /// Each term's cycles and name, the largest first.
    fn sizes<'t>(&self, terms: impl Iterator<Item = &'t Term>) -> Vec<(f64, &'t str)> {
        let rotation = self.pulsar.model.rotation.derivatives[0];
        let size = |term: &'t Term| {
            (
                self.harmonic * term.rotations(rotation, self.span),
                &*term.name,
            )
        };
        let mut sizes = Vec::from_iter(terms.map(size));
        sizes.shared_sort_by(|a, b| b.0.total_cmp(&a.0));
        sizes
    }
}

fn largest(sizes: &[(f64, &str)]) -> String {
    let mut names = Vec::new();
    for &(size, name) in sizes {
        if names.is_empty() || size >= 0.1 * sizes[0].0 && !names.contains(&name) {
            names.push(name);
        }
    }
    let more = if names.len() > NAMED_TERMS {
        " and others"
    } else {
        ""
    };
    names.truncate(NAMED_TERMS);
    names.join(", ") + more
}
