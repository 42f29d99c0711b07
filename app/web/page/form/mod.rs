//! The view "Your search": the user's files, and the form that describes a search of them.

mod attachments;
mod changes;
mod controls;
mod draft;
mod export;
mod fields;
mod file_list;
mod files;
mod flags;
mod follow_up;
mod paths;
mod planner;
mod prepare;
mod start;
mod suggestion;

use std::collections::BTreeMap;

use chirpless::internal::data::survey::Survey;
use leptos::prelude::*;

use super::charts;
use super::history::{History, path};
use super::jobs::Fraction;
use super::views::SEARCH;
use crate::protocol::{Command, Failure, FileInfo, FileRole, NamedBlob};
use crate::shared::link::{self, Parameters};
use crate::shared::session;
use crate::shared::widgets::{Button, card, effect, group, maybe, section};
use changes::Changes;
use draft::Draft;
pub use files::PastFiles;
use files::Update;

/// The form survives a reload under this key, which ends in its version, as a query string.
const STORAGE_KEY: &str = "chirpless-form-1";

#[derive(Clone)]
struct Input {
    file: NamedBlob,
    info: FileInfo,
}

#[derive(Clone, Default)]
struct FileSet {
    /// The accepted files, sorted by name.
    inputs: Vec<Input>,
    rejected: Vec<Input>,
    survey: Option<Survey>,
}

/// Only `changes.rs` writes `draft` and `files`.
#[derive(Clone, Copy, Default)]
pub struct Form {
    draft: RwSignal<Draft>,
    files: RwSignal<FileSet>,
    changes: RwSignal<Changes>,
    /// How much of the new files has been checked, while they are being checked.
    checking: Fraction,
    queue: StoredValue<Vec<Update>>,
    /// Why the search's own checks reject the form.
    failure: RwSignal<Option<Failure>>,
    /// By the fingerprint of each SFT file that has been cleaned here, its original, which a reload loses.
    originals: RwSignal<BTreeMap<String, Option<NamedBlob>>>,
}

impl Form {
    pub fn new() -> Self {
        let stored = session::read(STORAGE_KEY);
        let form = Self {
            draft: RwSignal::new(Draft::restored(&stored)),
            ..Self::default()
        };
        effect(move || session::write(STORAGE_KEY, &form.draft.read().stored()));
        form
    }

    /// Those that a search may read.
    pub fn files(self) -> Vec<NamedBlob> {
        let inputs = &self.files.read_untracked().inputs;
        let is_read = |it: &&Input| !matches!(it.info.role, FileRole::Strain | FileRole::Results);
        inputs
            .iter()
            .filter(is_read)
            .map(|input| input.file.clone())
            .collect()
    }

    /// The form as the search gets it, with each path replaced by the name of the matching file.
    fn resolved(self) -> Draft {
        paths::resolve_all(&self.draft.read(), &self.files.read().inputs)
    }

    fn command(self) -> Command {
        Command {
            args: self.resolved().args(),
            files: self.files(),
        }
    }

    pub fn fill_from_link(self, parameters: &Parameters) {
        let unknown = parameters.iter().filter(|it| draft::flag(&it.0).is_none());
        let warnings =
            unknown.map(|it| format!("the link’s ‘{}’ is not a flag, and is ignored", it.0));
        let text = "The form was filled from the link. A link contains no files, so add those that it names.";
        self.fill(Draft::default().with(parameters), text, warnings.collect());
    }

    /// Replaces the form and its files.
    pub fn fill_from_run(self, args: &[String], files: PastFiles) {
        self.update(Update::Run(Draft::of(args), files));
        link::go_to(SEARCH);
    }
}

pub fn view(form: Form, history: History, is_dragging: Signal<bool>) -> AnyView {
    let survey = Memo::new(move |_| form.files.read().survey.clone());
    let survey = maybe(move || {
        let plots = charts::survey(survey.read().as_ref()?);
        Some(card("What the data contain", vec![plots]))
    });
    let reset = move || {
        let draft = untrack(|| suggestion::suggest(&form.files.read(), &form.draft.read()));
        let text = "The form was reset to a quick first search of your files.";
        form.fill(draft, text, Vec::new());
    };
    let settings = vec![
        view! { <div class="row apart"><h2>"Settings"</h2><Button label="Reset" class="quiet" on_press=reset/></div> }.into_any(),
        planner::view(form),
        flags::command_box(form),
        controls::view(form),
    ];
    let files = card("Files", vec![file_list::view(form, is_dragging)]);
    view! {
        {path::view()}
        <div class="workbench">
            {group("stack", vec![files, prepare::result_files(form, history), prepare::make_sfts(form), survey, prepare::inspect(form), prepare::clean(form), section("Settings", settings), follow_up::view(form), changes::view(form)])}
            <section class="card stack launch" aria-label="Start">
                <h2>"Start"</h2>
                {start::view(form, history)}
                {export::view(form)}
            </section>
        </div>
    }
    .into_any()
}
