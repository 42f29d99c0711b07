//! The steps before a search, and result files from elsewhere.

use std::slice::from_ref;

use leptos::prelude::*;

use super::attachments::Attachments;
use super::draft::Draft;
use super::files::Update;
use super::suggestion::all_sfts;
use super::{Form, paths};
use crate::page::confirm::confirmed;
use crate::page::history::{History, path, steps};
use crate::page::jobs::run;
use crate::page::results::step::{Inputs, Step, fingerprint};
use crate::page::results::step_view::{self, card, focus_card};
use crate::page::views::SEARCH;
use crate::protocol::{Command, FileRole, Job, NamedBlob, ParsedFlags, StepKind};
use crate::shared::file_picker::Pick;
use crate::shared::task::Task;
use crate::shared::widgets::{self, Button, group, hint, maybe, optional};
use crate::shared::{link, session};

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
        ["segments", "Use only the times in", "all good times"],
        ["gates", "Also gate the times in", "none"],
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

static CLEAN: step_view::Form = step_view::Form {
    title: "Cleaning",
    about: "Optional. Replaces the known [lines] in the [SFTs] with noise, and any signal there too. \
        The cleaned SFTs take the place of those under Files.",
    action: "Clean",
    outdated: "",
    fields: &[
        ["widen", "Extra width on each side (Hz)", "0"],
        ["seed", "Random seed", "1"],
    ],
};

const NO_SFTS: &str = "Add SFTs above, or make them.";
const NO_ORIGINALS: &str =
    "These SFTs are already cleaned. To clean them differently, add the originals again.";
const DISCARD: &str = "This deletes the step’s result and its files from the browser’s storage. Download any that you need.";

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
            input: Vec::from_iter(files.iter().map(|it| &*it.name)).join("\n"),
            obstacle: files.is_empty().then_some(missing),
            command: Command { args, files },
            ..Inputs::default()
        }
    }

    fn has_all(self, files: &[NamedBlob]) -> bool {
        let inputs = &self.files.read().inputs;
        (files.iter()).all(|file| inputs.iter().any(|it| it.file == *file))
    }
}

pub fn make_sfts(form: Form) -> AnyView {
    let (name, missing) = (
        "make-sfts",
        "Add HDF5 files above. If you have SFTs, skip this step.",
    );
    let lists = Attachments::new(name);
    let inputs = Signal::derive(move || {
        let mut inputs = form.inputs(FileRole::Strain, missing);
        inputs
            .command
            .files
            .extend([form.files(), lists.files.get()].concat());
        inputs
    });
    let step = sft_step(form, StepKind::MakeSfts, inputs, name);
    let pickers = vec![
        lists.view(step, "segments", "Choose segment lists", Pick::Files),
        lists.view(step, "gates", "Choose gate lists", Pick::Files),
    ];
    let has_strain = Memo::new(move |_| inputs.read().obstacle.is_none());
    let pickers = view! { <div hidden=Signal::derive(move || !has_strain.get())>{group("row", pickers)}</div> };
    with_outputs(
        form,
        step,
        &MAKE_SFTS,
        pickers.into_any(),
        &[["Add the SFTs to the files", ".sft"]],
    )
}

/// Cleaning cannot be reversed, so another attempt starts from the originals.
pub fn clean(form: Form) -> AnyView {
    let originals = form.originals;
    let inputs = Signal::derive(move || {
        let (mut inputs, lists) = (
            form.inputs(FileRole::Sfts, NO_SFTS),
            form.with_role(FileRole::Lines),
        );
        let missing = lists
            .is_empty()
            .then_some("Add a line list above, or use the lines of an inspection.");
        for file in &mut inputs.command.files {
            match originals.read().get(&fingerprint(from_ref(file))) {
                Some(Some(original)) => *file = original.clone(),
                Some(None) => inputs.obstacle = Some(NO_ORIGINALS),
                None => {}
            }
        }
        inputs.obstacle = inputs.obstacle.or(missing);
        inputs.lines = form.line_lists();
        inputs.command.files.extend(lists);
        inputs
    });
    let step = sft_step(form, StepKind::Clean, inputs, "clean");
    let read = StoredValue::new(Vec::new());
    widgets::effect(move || {
        if step.is_running.get() {
            read.set_value(inputs.get_untracked().command.files);
        }
    });
    widgets::effect(move || {
        for file in step.last.get().iter().flat_map(|it| &it.0.files) {
            let original = read
                .read_value()
                .iter()
                .find(|it| it.name == file.name)
                .cloned();
            originals
                .write()
                .insert(fingerprint(from_ref(file)), original);
        }
    });
    with_outputs(
        form,
        step,
        &CLEAN,
        ().into_any(),
        &[["Use the cleaned SFTs", ""]],
    )
}

/// A step whose new SFTs join the form's files at once. After a reload of this view, those that the form had do again.
fn sft_step(form: Form, kind: StepKind, inputs: Signal<Inputs>, name: &str) -> Step {
    let step = Step::new(kind, &[], inputs, Some(steps::folder(name)));
    let key = format!("chirpless-uses-{name}");
    let is_wanted = StoredValue::new(link::current().0 == SEARCH && session::read(&key) == "true");
    let made = Memo::new(move |_| step.files());
    Effect::new(move |earlier: Option<Vec<NamedBlob>>| {
        let (files, earlier) = (made.get(), earlier.unwrap_or_default());
        if !files.is_empty() && is_wanted.get_value() {
            let originals = form.originals.read_untracked();
            let is_outdated = |file: &NamedBlob| {
                let is_cleaned = originals.contains_key(&fingerprint(from_ref(file)));
                let is_alike = |it: &NamedBlob| it.name == file.name;
                (earlier.contains(file) || is_cleaned && earlier.iter().any(is_alike))
                    && !files.iter().any(is_alike)
            };
            (form.files().into_iter().filter(is_outdated))
                .for_each(|file| form.update(Update::Remove(Some(file))));
            form.add(files.clone());
        }
        files
    });
    widgets::effect(move || *is_wanted.write_value() |= step.is_running.get());
    let is_used = Memo::new(move |_| !made.read().is_empty() && form.has_all(&made.read()));
    // Its first value is from before the stored SFTs are read.
    Effect::new(move |first: Option<()>| {
        let is_used = is_used.get().to_string();
        if first.is_some() {
            session::write(&key, &is_used);
        }
    });
    step
}

pub fn inspect(form: Form) -> AnyView {
    let inputs = Signal::derive(move || {
        let inputs = form.inputs(FileRole::Sfts, NO_SFTS);
        let basis = fingerprint(&inputs.command.files);
        let input = all_sfts(&form.files.read().inputs);
        Inputs {
            input,
            basis,
            ..inputs
        }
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
    with_outputs(form, step, &INSPECT, ().into_any(), uses)
}

/// The step's card, with a button for each of `uses`: its label, and the end of the names of the outputs that it adds.
pub fn with_outputs(
    form: Form,
    step: Step,
    words: &'static step_view::Form,
    extra: AnyView,
    uses: &'static [[&str; 2]],
) -> AnyView {
    path::show_state(step);
    let button = move |&[label, end]: &[&'static str; 2]| {
        let mut files = step.files();
        files.retain(|it| it.name.ends_with(end));
        let (wanted, is_empty) = (files.clone(), files.is_empty());
        let disabled = Signal::derive(move || form.has_all(&wanted));
        let add = view! { <Button label class="quiet" disabled on_press=move || { focus_card(); form.add(files.clone()) }/> };
        optional((!is_empty).then(|| add.into_any()))
    };
    let outputs = Memo::new(move |_| (step.last.read().is_some(), step.files()));
    let buttons = maybe(move || {
        let mut buttons = outputs
            .read()
            .0
            .then(|| untrack(|| Vec::from_iter(uses.iter().map(button))))?;
        buttons.extend(confirmed(
            "Discard",
            DISCARD,
            Callback::new(move |()| step.discard()),
        ));
        Some(group("row", buttons))
    });
    group("card stack", vec![card(step, words, extra), buttons])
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
