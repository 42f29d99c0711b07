//! Whether a timing solution holds the wave's phase during the data.

use std::ops::Range;

use crate::Result;
use crate::astro::GpsTime;
use crate::error::TimingError;
use crate::formats::Pulsar;
use crate::sort::SharedSort;

/// A sinusoid of this many cycles in the phase costs 0.8% of the power.
const NEGLIGIBLE_CYCLES: f64 = 0.02;
/// A steady drift of this many over the data costs 3%.
const NOTABLE_DRIFT: f64 = 0.1;
const NAMED_TERMS: usize = 4;

/// Refuses the terms that are not modelled, if together they could cost power.
pub fn check_unmodelled(pulsar: &Pulsar, harmonic: f64, span: &Range<GpsTime>) -> Result<()> {
    let rotation = pulsar.model.rotation.derivatives[0];
    let terms = pulsar.unmodelled.iter();
    let mut terms =
        Vec::from_iter(terms.map(|own| (harmonic * own.rotations(rotation, span), own)));
    let cycles: f64 = terms.iter().map(|own| own.0).sum();
    if cycles <= NEGLIGIBLE_CYCLES {
        return Ok(());
    }
    terms.shared_sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut names = Vec::new();
    for (own, term) in &terms {
        if names.is_empty() || *own >= 0.01 * cycles && !names.contains(&&*term.name) {
            names.push(&*term.name);
        }
    }
    let more = if names.len() > NAMED_TERMS {
        " and others"
    } else {
        ""
    };
    names.truncate(NAMED_TERMS);
    Err(TimingError::Unmodelled(names.join(", ") + more, cycles).into())
}

/// Why the pulsar may have strayed from its solution, if there is a reason.
pub fn doubt(pulsar: &Pulsar, harmonic: f64, span: &Range<GpsTime>) -> Option<String> {
    let [frequency, slope] = pulsar.uncertainties;
    let [start, end] = [span.start, span.end].map(|time| time.since(pulsar.model.rotation.epoch));
    let drift = harmonic * (end - start) * frequency.hypot(slope * start.abs().max(end.abs()));
    let [first, last] = pulsar.observed;
    let cause = if drift > NOTABLE_DRIFT {
        format!(
            "the uncertainties of F0 and F1 shift its wave by {drift:.1} cycles during these data"
        )
    } else if first.is_some_and(|first| first > span.start)
        || last.is_some_and(|last| last < span.end)
    {
        "its timing solution (START to FINISH) does not cover these data".to_owned()
    } else {
        return None;
    };
    Some(format!(
        "{}: {cause}, and a limit holds only if the solution does; --FreqBand and --f1dotBand search around it",
        pulsar.name
    ))
}
