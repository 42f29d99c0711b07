//! The plots of a search and of its data.

use std::cell::RefCell;

use chirpless::internal::data::survey::{DetectorSurvey, Survey};
use chirpless::internal::plot::{Figure, number};
use chirpless::internal::report::charts::{self, Findings, Place, Sample};
use leptos::prelude::*;

use super::plot::{Selection, Zoom, gallery, plot, static_plots};
use super::widgets::explanation;
use crate::protocol::{ScoredTemplate, SkyPoint, Snapshot, Template};
use crate::shared::widgets::{effect, facts, group};

const KEY: &str = "A dot is one [template]. The loudest, by [mean 2F], form the [toplist].";

thread_local! {
    /// The zooms of the latest live plots, and the number of templates that they showed. The plots of a
    /// finished search show as many as its last live ones, and take over their zooms.
    static LAST_ZOOMS: RefCell<(f64, [Zoom; 4])> = RefCell::default();
}

/// A running search. Before its first snapshot the plots are empty.
pub fn live_plots(snapshot: RwSignal<Option<Snapshot>>, injection: Option<Template>) -> AnyView {
    let findings = Memo::new(move |_| findings(snapshot.read().as_ref(), injection));
    let waiting = move || snapshot.read().is_none();
    view! { <div class="live" class:waiting=waiting>{findings_plots(findings, None)}</div> }
        .into_any()
}

pub fn findings(snapshot: Option<&Snapshot>, injection: Option<Template>) -> Findings {
    let hidden = injection.map(|it| Place {
        frequency: it.frequency,
        f1dot: it.f1dot,
        alpha: it.alpha,
        delta: it.delta,
        value: f64::NAN,
        two_f: f64::NAN,
    });
    let empty = Findings {
        statistic: "2F".to_owned(),
        ringed: ("Hidden pulsar", hidden.into_iter().collect()),
        ..Findings::default()
    };
    let Some(snapshot) = snapshot else {
        return empty;
    };
    let sky_point = |it: &SkyPoint| [it.alpha, it.delta, it.value.map_or(f64::NAN, f64::from)];
    let place = |it: &ScoredTemplate| Place {
        frequency: it.frequency,
        f1dot: it.f1dot,
        alpha: it.alpha,
        delta: it.delta,
        value: it.value.into(),
        two_f: it.two_f.into(),
    };
    Findings {
        statistic: snapshot.statistic.clone(),
        segments: snapshot.segments,
        templates: snapshot.done,
        best: snapshot.best.iter().map(place).collect(),
        sky: snapshot.sky.iter().map(sky_point).collect(),
        sample: Sample {
            counts: snapshot.sample.clone(),
            step: snapshot.sample_step.into(),
        },
        ..empty
    }
}

/// A click on a template of the toplist sets `selected` to its index in that list.
pub fn findings_plots(findings: Memo<Findings>, selected: Option<Selection>) -> AnyView {
    let templates = findings.read_untracked().templates;
    let (last, zooms) = LAST_ZOOMS.take();
    let zooms: [Zoom; 4] = match templates > 0.0 && last == templates {
        true => zooms,
        false => Default::default(),
    };
    let chart = |at: usize, draw: fn(&Findings) -> Figure, selected| {
        plot(
            Box::new(move || findings.with(draw)),
            selected,
            Zoom::clone(&zooms[at]),
        )
    };
    let plots = gallery(vec![
        chart(0, Findings::sky_map, None),
        chart(1, Findings::spin_map, selected),
        chart(2, Findings::distribution, None),
        chart(3, Findings::band, selected),
    ]);
    if selected.is_none() {
        effect(move || LAST_ZOOMS.set((findings.read().templates, zooms.clone())));
    }
    group("stack tight", vec![plots, explanation(KEY)])
}

/// What a set of SFTs contains.
pub fn survey(survey: &Survey) -> AnyView {
    let each = |text: fn(&DetectorSurvey) -> String| {
        Vec::from_iter(survey.detectors.iter().map(text)).join(", ")
    };
    let up_time = each(|it| format!("{}\u{a0}{:.0}%", it.name, 100.0 * it.duty));
    let [low, high] = survey.band.map(|edge| number(edge, 1e-3));
    let sfts: f64 = survey.detectors.iter().map(|it| it.sfts as f64).sum();
    let facts = facts(vec![
        ("Detectors", each(|it| it.name.clone())),
        ("Band", format!("{low} to {high}\u{a0}Hz")),
        ("SFTs", format!("{sfts} of {}\u{a0}s", survey.sft_duration)),
        ("Up-time", up_time),
    ]);
    let plots = static_plots(vec![charts::spectrum(survey), charts::up_time(survey)]);
    group("survey", vec![facts, plots])
}
