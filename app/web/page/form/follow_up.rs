//! The follow-up of a table of candidates from elsewhere, in the form's data and segments.

use leptos::prelude::*;

use super::Form;
use super::attachments::Attachments;
use super::prepare::with_outputs;
use crate::page::history::steps;
use crate::page::results::step::{Inputs, Step, fingerprint};
use crate::page::results::step_view;
use crate::protocol::StepKind;
use crate::shared::file_picker::Pick;

const FOLDER: &str = "follow-table";

static WORDS: step_view::Form = step_view::Form {
    title: "Candidates from elsewhere",
    about: "Runs the [follow-up] on a result file, or on rows of frequency, α, δ and spin-down. \
        It starts from the data, [segments] and steps above, and needs no search.",
    action: "Follow up the table",
    outdated: "The files or the settings above are not those of this follow-up.",
    fields: &[
        [
            "candidates",
            "File, or rows in braces",
            "{100.01 1.2 0.4 -1e-10}",
        ],
        ["top", "Number of candidates", "all, up to 200,000"],
        ["skyRadius", "Sky radius (rad)", "6 grid steps"],
        ["falseAlarm", "False-alarm probability", "0.01"],
    ],
};

pub fn view(form: Form) -> AnyView {
    let table = Attachments::new(FOLDER);
    let inputs = Signal::derive(move || {
        let mut command = form.command();
        let (draft, has_data) = (form.draft.read(), form.files.read().survey.is_some());
        let basis = draft.config() + &fingerprint(&command.files);
        command.files.extend(table.files.get());
        Inputs {
            command,
            basis,
            obstacle: match has_data {
                true => draft.first_invalid().and(Some("A field above is invalid.")),
                false => Some("Add SFT files first."),
            },
            ..Inputs::default()
        }
    });
    let step = Step::new(
        StepKind::FollowTable,
        &[],
        inputs,
        Some(steps::folder(FOLDER)),
    );
    let picker = table.view(step, "candidates", "Choose a table", Pick::File);
    with_outputs(form, step, &WORDS, picker, &[])
}
