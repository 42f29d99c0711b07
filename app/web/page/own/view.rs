//! The view "Your search".

use leptos::prelude::*;

use super::Workbench;
use super::draft::Draft;
use super::export::export;
use super::file_list::{command_box, files};
use super::form::form;
use super::launch::launch;
use super::planner::planner;
use super::starter::starter;
use crate::history::History;
use crate::live::SurveyView;
use crate::widgets::{Button, card, group, live, nothing};

#[component]
pub fn SearchView(bench: Workbench, history: History, is_dragging: Signal<bool>) -> impl IntoView {
    let survey = live(move || match bench.survey.get() {
        Some(survey) => card(
            "What the data hold",
            vec![view! { <SurveyView survey/> }.into_any()],
        ),
        None => nothing(),
    });
    let reset = move || {
        let draft: Draft = starter(
            &bench.inputs.read_untracked(),
            bench.survey.read_untracked().as_ref(),
        );
        bench.suggested.set_value(draft.clone());
        bench.fill(
            draft,
            "The form was reset to a quick first look at your files.".into(),
            Vec::new(),
        );
    };
    let settings = view! {
        <section class="card stack" aria-label="Settings">
            <div class="row apart"><h2>"Settings"</h2><Button label="Reset" class="quiet" on_press=reset/></div>
            {planner(bench)}
            {command_box(bench)}
            {form(bench)}
        </section>
    };
    let steps = vec![
        card("Files", vec![files(bench, is_dragging)]),
        survey,
        settings.into_any(),
    ];
    view! {
        <div class="workbench">
            {group("stack", steps)}
            <section class="card stack launch" aria-label="Start">
                <h2>"Start"</h2>
                {launch(bench, history)}
                {export(bench)}
            </section>
        </div>
    }
}
