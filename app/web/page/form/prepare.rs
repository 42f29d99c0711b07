//! The steps before a search, and result files from elsewhere.

use leptos::prelude::*;

use super::draft::Draft;
use super::files::Update;
use super::suggestion::all_sfts;
use super::{Form, paths};
use crate::page::history::{History, path, steps};
use crate::page::jobs::run;
use crate::page::results::step::{Inputs, Step, fingerprint};
use crate::page::results::step_view::{self, card, focus_card};
use crate::page::views::SEARCH;
use crate::protocol::{Command, FileRole, Job, NamedBlob, ParsedFlags, StepKind};
use crate::shared::link;
use crate::shared::task::Task;
use crate::shared::widgets::{self, Button, group, hint, maybe, optional};

static MAKE_SFTS: step_view::Form = step_view::Form {
    title: "SFTs from strain",
    about: "Makes [SFTs] of [strain] in HDF5 files from GWOSC, gwpy or PyCBC. It keeps the times of good quality and gates loud glitches.",
    action: "Make SFTs",
    outdated: "",
    fields: &[
        ["start-freq", "Lowest frequency (Hz)", "48"],
        [
            "band",
            "Width of the band (Hz)",
            "2000, or all that is valid",
        ],
        ["sft-duration", "Length of each SFT (s)", "1800"],
        ["gps-start-time", "Use data from", "the start"],
        ["gps-end-time", "Use data until", "the end"],
        ["quality", "Quality flags", "DATA,CW_CAT1"],
        ["gate-threshold", "Gate glitches above SNR", "25"],
        ["high-pass-freq", "High-pass corner (Hz)", "7"],
        ["window-param", "Tapered fraction", "0.001"],
        ["overlap-fraction", "Overlapping fraction", "0"],
        ["channel-name", "Channel", "the only one"],
        ["detector", "Detector", "from the file"],
        ["check-band", "Refuse an invalid band", "true"],
    ],
};

static INSPECT: step_view::Form = step_view::Form {
    title: "Spectrum and lines",
    about: "Measures each detector’s [noise spectrum] over time, and lists its [lines].",
    action: "Inspect",
    outdated: "The SFTs of this inspection are not those under Files.",
    fields: &[
        ["Freq", "Lowest frequency (Hz)", "as in the SFTs"],
        ["FreqBand", "Width of the band (Hz)", "as in the SFTs"],
        ["blocksRngMed", "Bins in the running median", "101"],
        ["tStack", "Length of each segment (s)", "432000"],
    ],
};

const RESULTS: &str = "Review the candidates of a finished search or campaign. To cluster them, follow them up or set limits, \
    first add its SFTs and other inputs too.";

impl Form {
    fn with_role(self, role: FileRole) -> Vec<NamedBlob> {
        let files = self.files.read();
        files.with_role(role).map(|it| it.file.clone()).collect()
    }

    /// The names of the files that list known lines.
    pub fn line_lists(self) -> Vec<String> {
        let files = untrack(|| self.with_role(FileRole::Lines));
        files.into_iter().map(|it| it.name).collect()
    }

    /// For a step on the files of this role.
    fn inputs(self, role: FileRole, missing: &'static str) -> Inputs {
        let (args, files) = (Vec::new(), self.with_role(role));
        Inputs {
            input: all_sfts(&self.files.read().inputs),
            obstacle: files.is_empty().then_some(missing),
            command: Command { args, files },
            ..Inputs::default()
        }
    }
}

pub fn make_sfts(form: Form) -> AnyView {
    let missing = "Add HDF5 files above. If you have SFTs, skip this step.";
    let inputs = Signal::derive(move || form.inputs(FileRole::Strain, missing));
    let step = Step::new(
        StepKind::MakeSfts,
        &[],
        inputs,
        Some(steps::folder("make-sfts")),
    );
    // New SFTs join the files at once. Stored ones do after a reload of a form that names SFTs and has none.
    let is_wanted = StoredValue::new(
        link::current().0 == SEARCH && form.draft.read_untracked().has("DataFiles1"),
    );
    let made = Memo::new(move |_| step.files());
    Effect::new(move |earlier: Option<Vec<NamedBlob>>| {
        let (files, earlier) = (made.get(), earlier.unwrap_or_default());
        if !files.is_empty() && is_wanted.get_value() {
            let known = form.files();
            let outdated = earlier.into_iter().filter(|file| known.contains(file));
            outdated.for_each(|file| form.update(Update::Remove(Some(file))));
            form.add(files.clone());
        }
        files
    });
    widgets::effect(move || *is_wanted.write_value() |= step.is_running.get());
    with_outputs(
        form,
        step,
        &MAKE_SFTS,
        &[["Add the SFTs to the files", ".sft"]],
    )
}

pub fn inspect(form: Form) -> AnyView {
    let inputs = Signal::derive(move || {
        let inputs = form.inputs(FileRole::Sfts, "Add SFTs above, or make them.");
        let basis = fingerprint(&inputs.command.files);
        Inputs { basis, ..inputs }
    });
    let step = Step::new(
        StepKind::Inspect,
        &[],
        inputs,
        Some(steps::folder("inspect")),
    );
    let uses = &[
        ["Use the lines as known lines", "-lines.csv"],
        ["Use the segment list", "segments.txt"],
    ];
    with_outputs(form, step, &INSPECT, uses)
}

/// The step's card, with a button for each of `uses`: its label, and the end of the names of the outputs that it adds.
fn with_outputs(
    form: Form,
    step: Step,
    words: &'static step_view::Form,
    uses: &'static [[&str; 2]],
) -> AnyView {
    path::show_state(step);
    let button = move |&[label, end]: &[&'static str; 2]| {
        let mut files = step.files();
        files.retain(|it| it.name.ends_with(end));
        let (wanted, is_empty) = (files.clone(), files.is_empty());
        let disabled = Signal::derive(move || {
            let inputs = &form.files.read().inputs;
            (wanted.iter()).all(|file| inputs.iter().any(|it| it.file == *file))
        });
        let add = view! { <Button label class="quiet" disabled on_press=move || { focus_card(); form.add(files.clone()) }/> };
        optional((!is_empty).then(|| add.into_any()))
    };
    let outputs = Memo::new(move |_| (step.last.read().is_some(), step.files()));
    let buttons = maybe(move || {
        let mut buttons = outputs
            .read()
            .0
            .then(|| untrack(|| Vec::from_iter(uses.iter().map(button))))?;
        let aria_label = format!("Discard: {}", words.title);
        buttons.push(view! { <Button label="Discard" aria_label class="quiet danger" on_press=move || { focus_card(); step.discard() }/> }.into_any());
        Some(group("row", buttons))
    });
    group(
        "card stack",
        vec![card(step, words, ().into_any()), buttons],
    )
}

pub fn result_files(form: Form, history: History) -> AnyView {
    let (files, task) = (
        Memo::new(move |_| form.with_role(FileRole::Results)),
        Task::default(),
    );
    let disabled =
        Signal::derive(move || history.runner.is_busy() || form.checking.read().is_some());
    let button = move |file: NamedBlob| {
        let label = format!("Open {}", file.name);
        let press = move || task.start(open(form, history, file.clone()));
        view! { <Button label class="primary" disabled on_press=press/> }.into_any()
    };
    maybe(move || {
        let buttons = Vec::from_iter(files.get().into_iter().map(button));
        let parts = |buttons| vec![hint(RESULTS), group("downloads", buttons)];
        (!buttons.is_empty()).then(|| widgets::card("Result files", parts(buttons)))
    })
}

/// The search's flags come from the file's header, and its inputs from the page's files.
async fn open(form: Form, history: History, file: NamedBlob) {
    let (job, mut command) = (
        Job::RecordedFlags(file.name.clone()),
        Command::of_file(file),
    );
    let known = form.files.get_untracked();
    command.files.extend(form.files());
    let flags: Result<ParsedFlags, _> = run(job, command.clone(), None).await;
    // The candidates can be read without the search.
    if flags.is_err() || known.survey.is_none() {
        command.files.truncate(1);
    }
    let (pairs, warnings) = match flags {
        Ok(flags) => (flags.pairs, flags.warnings),
        Err(failure) => (Vec::new(), vec![failure.message]),
    };
    command.args = paths::resolve_all(&Draft::default().with(&pairs), &known.inputs).args();
    history.add_result(command, warnings);
}
