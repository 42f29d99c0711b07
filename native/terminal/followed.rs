//! A follow-up's outcome on the terminal.

use anyhow::Result;
use chirpless::internal::study::{Followed, Measured, Verdict};

use super::format::{orbit_columns, with_error};
use crate::study::follow_up::Outcomes;

/// The numbers of candidates that are listed, and that are described in full.
const LISTED: usize = 20;
const DESCRIBED: usize = 3;

pub fn print(outcomes: &Outcomes, reference_time: f64) -> Result<()> {
    let summaries = &outcomes.summaries;
    let mut order = Vec::from_iter(0..summaries.len());
    let verdict = |number: &usize| summaries[*number].0;
    order.sort_by(|a, b| {
        (verdict(a).cmp(&verdict(b))).then(summaries[*b].1.total_cmp(&summaries[*a].1))
    });
    let counts = (order.chunk_by(|a, b| verdict(a) == verdict(b)))
        .map(|alike| format!("{} {}", alike.len(), verdict(&alike[0]).name()));
    let mut counts = Vec::from_iter(counts);
    if order.first().map(verdict) != Some(Verdict::Confirmed) {
        counts.insert(0, "0 confirmed".to_owned());
    }
    outln!("{}\n", counts.join(", "));
    order.retain(|number| verdict(number) != Verdict::Skipped);
    let listed = order.iter().take(LISTED);
    let mut ranked =
        (listed.map(|&at| Ok((at + 1, outcomes.get(at)?)))).collect::<Result<Vec<_>>>()?;
    let [orbit, _] =
        (ranked.first()).map_or_else(Default::default, |own| orbit_columns(&own.1.best));
    outln!(
        "     #  verdict                 freq      alpha      delta        f1dot{orbit}     <2F>        2F  kept"
    );
    for (number, own) in &ranked {
        let (at, verdict) = (own.best, own.verdict.name());
        let (frequency, alpha, delta, f1dot) = (at.frequency, at.alpha, at.delta, at.f1dot);
        let (start, end, kept) = (own.start_two_f, own.two_f, own.kept);
        let [_, orbit] = orbit_columns(&at);
        outln!(
            "{number:>6}  {verdict:<13}{frequency:>15.9}{alpha:>11.6}{delta:>11.6}{f1dot:>13.4e}{orbit}{start:>9.2}{end:>10.1}{kept:>6.2}"
        );
    }
    if order.len() > LISTED {
        outln!("and {} more, which --output writes", order.len() - LISTED);
    }
    // Many candidates can lead to one peak, and only a confirmed one has duplicates.
    ranked.dedup_by(|(_, a), (_, b)| {
        (a.best.frequency - b.best.frequency).abs() < b.errors.frequency
    });
    for (rank, (number, followed)) in ranked.iter().enumerate().take(DESCRIBED) {
        if rank == 0 || followed.verdict.has_estimates() {
            describe(*number, followed, reference_time);
        }
    }
    Ok(())
}

fn describe(number: usize, followed: &Followed, reference_time: f64) {
    let (verdict, reason) = (followed.verdict.name(), &followed.reason);
    let growth = (followed.stages.iter()).map(|it| format!("{:.1} ({})", it.two_f, it.segments));
    let growth = Vec::from_iter(growth).join(", ");
    outln!("\n#{number} is {verdict}: {reason}\n  <2F> (segments)  {growth}");
    if !followed.verdict.has_estimates() {
        return;
    }
    let phase = std::iter::zip(followed.best.named(), followed.errors.named())
        .map(|((name, value), (_, error))| (name, Measured { value, error }));
    let amplitude = [followed.h0, followed.cosi, followed.psi];
    let node = followed.ascending_node.filter(|own| own.error > 0.0);
    let phase = phase.chain(node.map(|own| ("ascending node", own)));
    for (name, measured) in phase.chain(["h0", "cosi", "psi"].into_iter().zip(amplitude)) {
        if measured != Measured::default() {
            outln!("  {name:<17}{}", with_error(measured));
        }
    }
    outln!("  refTime          {reference_time}");
}
