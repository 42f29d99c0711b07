//! What a set of SFTs holds.

use chirpless::plot::number;
use chirpless::study::{DetectorSurvey, Survey, charts};
use leptos::prelude::*;

use crate::plot::{gallery, plot};
use crate::results::figures;

#[component]
pub fn SurveyView(survey: Survey) -> impl IntoView {
    if survey.detectors.is_empty() {
        return ().into_any();
    }
    let [low, high] = survey.band.map(|edge| number(edge, 1e-3));
    let mut facts = vec![
        ("Band".to_owned(), format!("{low} to {high} Hz")),
        (
            "SFT length".to_owned(),
            format!("{} s", survey.sft_duration),
        ),
    ];
    facts.extend(survey.detectors.iter().map(detector_fact));
    let plots = [charts::spectrum(&survey), charts::up_time(&survey)]
        .map(|figure| plot(Box::new(move || figure.clone()), None));
    view! { <div class="survey">{figures(facts)}{gallery(plots.into())}</div> }.into_any()
}

fn detector_fact(detector: &DetectorSurvey) -> (String, String) {
    let up = 100.0 * detector.duty;
    (
        detector.name.clone(),
        format!("{} SFTs, up {up:.0}%", detector.sfts),
    )
}
