//! Whether the search found the hidden pulsar, in words.

use chirpless::internal::demo::noise_threshold;
use chirpless::internal::formats::ResultTable;
use chirpless::internal::plot::number;
use leptos::prelude::*;

use super::Parts;
use crate::page::widgets::explanation;
use crate::protocol::{Finding, Results, Template, Truth};
use crate::shared::widgets::{facts, hint, prose};

/// In Hz: a difference that shows in the printed frequencies.
const VISIBLE_OFFSET: f64 = 5e-5;
const OFFSET: &str = "The two frequencies differ because the pulsar lies between [sky points], each with its own Doppler shift.";
/// A line's templates lie within this fraction of its frequency: the largest Doppler shift, and a margin.
const LINE_REACH: f64 = 1.2e-4;

/// A template, and its mean 2F.
type Best = Option<(Template, f32)>;

#[derive(Clone, Copy)]
pub struct Verdict {
    /// `None` for an author's own data.
    truth: Option<Truth>,
    /// Whether `best` is significant, and is the pulsar.
    is_found: bool,
    threshold: f64,
    /// By the statistic that decides: the line-robust one where there is a line.
    best: Best,
    /// The best mean 2F, if that is the line's.
    line_two_f: Option<f32>,
}

impl Verdict {
    pub fn new(truth: Option<Truth>, results: &Results) -> Self {
        let first = results.candidates.first().map(|it| (it.template, it.two_f));
        let is_line = |(template, _): &(Template, f32)| {
            let is_near = |line: f64| (template.frequency / line - 1.0).abs() < LINE_REACH;
            truth.is_some_and(|it| it.line.is_some_and(is_near) && !it.is_pulsar(*template))
        };
        Self {
            truth,
            is_found: results.found == Some(true),
            threshold: noise_threshold(results.templates, results.segments),
            best: best_line_robust(results).or(first),
            line_two_f: first.filter(is_line).map(|it| it.1),
        }
    }

    /// A follow-up's `finding` overrides the search's own. The advice refers only to the `parts` that are shown.
    pub fn view(&self, finding: Option<Finding>, parts: Parts) -> AnyView {
        let is_found = finding.map_or(self.is_found, |it| it == Finding::Pulsar);
        let (strain, has_line) = (self.truth.map(|it| it.strain), self.line_two_f.is_some());
        let (class, title, text) = match (strain, finding) {
            (None, None) => ("", "Search finished", ""),
            (None, Some(Finding::Nothing)) => ("", "No signal confirmed", ""),
            (None, _) => ("found", "Signal confirmed", ""),
            (_, Some(Finding::Other)) => (
                "missed",
                "False alarm",
                "The [follow-up] confirmed a [candidate] that is not a hidden pulsar. [Noise] does that in up to one search of a hundred.",
            ),
            (Some(0.0), _) => (
                "",
                "Pulsar turned off",
                "These data contain no pulsar. Among so many [templates], one is still the best [candidate].",
            ),
            _ if !is_found => (
                "missed",
                "Pulsar missed",
                "The search cannot tell the hidden pulsar from the [noise].",
            ),
            _ => (
                "found",
                ["Pulsar found", "Pulsar found, in spite of the line"][usize::from(has_line)],
                [
                    "The best [candidate] is the hidden pulsar, and its [mean 2F] is above the [noise threshold].",
                    "The [follow-up] confirmed a signal, and it is the hidden pulsar.",
                ][usize::from(finding.is_some())],
            ),
        };
        let mut texts = Vec::from_iter((!text.is_empty()).then(|| prose(text)));
        if has_line {
            texts.push(prose(
                "The loudest [templates] by [2F] are the [detector line]. The best candidate is therefore chosen by the [line-robust statistic].",
            ));
        }
        if has_line && parts.table {
            texts.push(hint("“Ranked by”, below, switches between the two lists."));
        }
        if class == "missed" && parts.sliders {
            texts.push(hint("Raise the strength and search again."));
        }
        view! { <h2 class=format!("verdict {class}")>{title}</h2>{texts} }.into_any()
    }

    /// What the search itself gives, beside what was hidden.
    pub fn figures(&self) -> AnyView {
        let (mut figures, mut offset) = (Vec::new(), None);
        if let Some(truth) = self.truth.filter(|it| it.strain > 0.0) {
            let frequency = truth.injection.frequency;
            figures.push(("Hidden at", format!("{frequency:.5} Hz")));
            figures.push(("Its strain h₀", number(truth.strain, truth.strain * 1e-2)));
            let is_off = |it: &(Template, f32)| (it.0.frequency - frequency).abs() > VISIBLE_OFFSET;
            offset = self.best.filter(|it| self.is_found && is_off(it));
        }
        if let Some((best, two_f)) = self.best {
            figures.push(("Best candidate", format!("{:.5} Hz", best.frequency)));
            figures.push(("Its mean 2F", format!("{two_f:.1}")));
            figures.push(("Noise threshold", format!("{:.1}", self.threshold)));
        }
        figures.extend(
            self.line_two_f
                .map(|it| ("The line’s mean 2F", format!("{it:.1}"))),
        );
        let mut parts = vec![facts(figures)];
        parts.extend(offset.map(|_| explanation(OFFSET)));
        parts.into_any()
    }
}

/// From the second toplist, which only a search for both statistics has.
fn best_line_robust(results: &Results) -> Best {
    let (_, text) = (results.files.iter()).find(|(name, _)| name.ends_with("-BSGL"))?;
    let candidates = ResultTable::parse(text).ok()?.candidates();
    let best = candidates.first()?;
    Some((Template::new(best.sky, best.spin), best.score.two_f))
}
