//! The drop zone and the list of files.

use chirpless::internal::demo::Preset;
use js_sys::Array;
use leptos::html::Div;
use leptos::prelude::*;
use web_sys::File;

use super::draft::{Draft, Origin};
use super::files::Update;
use super::suggestion::apply_file;
use super::{Form, Input};
use crate::page::jobs::{self, JobView};
use crate::page::widgets::reveal;
use crate::protocol::{Command, FileInfo, FileRole, NamedBlob, SceneRequest};
use crate::shared::file_picker::{Pick, picker};
use crate::shared::quantities::bytes;
use crate::shared::task::spawn;
use crate::shared::widgets::{Button, group, hint, live, maybe, optional, phrase, progress_bar};

/// A folder may contain one file for each of many thousand SFTs.
const MAX_ROWS: usize = 60;

#[derive(Clone, Copy)]
struct FileList {
    form: Form,
    is_checking: Signal<bool>,
    /// Takes the focus when the pressed button is removed.
    zone: NodeRef<Div>,
}

pub fn view(form: Form, is_dragging: Signal<bool>) -> AnyView {
    let list = FileList {
        form,
        is_checking: Memo::new(move |_| form.checking.read().is_some()).into(),
        zone: NodeRef::new(),
    };
    let add = Callback::new(move |files| form.add(files));
    let fraction = Signal::derive(move || form.checking.get().filter(|done| *done > 0.0));
    let progress = move || {
        let bar = progress_bar("Checking the files", fraction);
        group("stack tight", vec![hint("Checking the files…"), bar])
    };
    let is_empty =
        Memo::new(move |_| !list.is_checking.get() && form.files.read().inputs.is_empty());
    view! {
        <div class="drop" class:over=is_dragging tabindex="-1" node_ref=list.zone>
            <p><strong>"Drop files or a folder here"</strong></p>
            <p class="hint">"SFTs, HDF5 strain, a segment list, a sky grid, line lists, a config file or a result file. They stay on this device."</p>
            <div class="row">{picker("Choose files", Pick::Files, add)}{picker("Choose a folder", Pick::Folder, add)}</div>
            {maybe(move || is_empty.get().then(|| list.example()))}
        </div>
        {maybe(move || list.is_checking.get().then(progress))}
        {maybe(move || list.rows())}
    }
    .into_any()
}

impl FileList {
    /// Offers simulated files to a visitor who has none.
    fn example(self) -> AnyView {
        let job = JobView::new();
        let simulate = move || {
            let request = SceneRequest {
                preset: Preset::AllSky.name().into(),
                seed: 1,
                ..SceneRequest::default()
            };
            let work = async move {
                self.form.add(as_files(jobs::scene(request).await?.command));
                reveal(self.zone.get_untracked());
                Ok(None)
            };
            job.start(work, optional);
        };
        view! {
            <div class="row">{hint("No data?")}<Button label="Try simulated files" class="quiet" on_press=simulate/></div>
            {job.view("Simulating…")}
        }
        .into_any()
    }

    fn update(self, update: Update) {
        self.form.update(update);
        reveal(self.zone.get_untracked());
    }

    fn rows(self) -> Option<AnyView> {
        let files = self.form.files.read();
        let all = || files.rejected.iter().chain(&files.inputs);
        let size = bytes(all().map(|input| input.file.blob.size() as u64).sum());
        let summary = match all().count() {
            0 => return None,
            1 => format!("1 file, {size}"),
            count @ ..=MAX_ROWS => format!("{count} files, {size}"),
            count => format!("{count} files, {size}; the first {MAX_ROWS} are listed"),
        };
        let rank = |input: &Input| match input.info.role {
            FileRole::Unclear => 0,
            FileRole::Rejected => 1,
            FileRole::Sfts => 3,
            _ => 2,
        };
        let sorted = (0..4).flat_map(|place| all().filter(move |input| rank(input) == place));
        let rows = Vec::from_iter(sorted.take(MAX_ROWS).map(|input| self.row(input)));
        let list = view! {
            <div class="stack tight">
                <div class="row apart">
                    <h3>{summary}</h3>
                    <Button label="Remove all" class="quiet" disabled=self.is_checking on_press=move || self.update(Update::Remove(None))/>
                </div>
                <ul class="file-list" aria-label="Files">{rows}</ul>
            </div>
        };
        Some(list.into_any())
    }

    fn row(self, input: &Input) -> AnyView {
        let (file, text) = (input.file.clone(), &input.info.description);
        let (name, size) = (file.name.clone(), bytes(file.blob.size() as u64));
        let line = |class: &'static str, text: String| {
            let role = (class == "problem").then_some("alert");
            view! { <span class=class role=role>{text}</span> }.into_any()
        };
        let about = match input.info.role {
            FileRole::Rejected => line("problem", format!("Not used: {text}")),
            FileRole::Unclear => self.question(input.clone()),
            FileRole::Other | FileRole::NoiseCurve => line("hint", text.clone()),
            _ => line("hint", format!("{text} · {size}")),
        };
        let is_usable = input.info.role == FileRole::Config || input.flags().is_some();
        view! {
            <li>
                <div>{line("name", name.clone())}{about}</div>
                {optional(is_usable.then(|| self.use_button(input.clone())))}
                <Button label="✕" class="quiet" aria_label=format!("Remove {name}") disabled=self.is_checking
                    on_press=move || self.update(Update::Remove(Some(file.clone())))/>
            </li>
        }
        .into_any()
    }

    /// Asks what an unclear file contains.
    fn question(self, input: Input) -> AnyView {
        let shown = input.clone();
        let is_used = Memo::new(move |_| shown.is_used_by(&self.form.resolved()));
        live(move || {
            if is_used.get() {
                return hint("In use as the sky grid");
            }
            let answer = |(label, info): (String, FileInfo)| {
                let file = input.file.clone();
                let (aria_label, answer) =
                    (format!("{label}: {}", file.name), Input { file, info });
                let press = move || self.update(Update::Answer(answer.clone()));
                view! { <Button label aria_label disabled=self.is_checking on_press=press/> }
                    .into_any()
            };
            let answers = input.info.readings.iter().cloned().map(answer).collect();
            vec![hint(input.info.description.clone()), group("row", answers)].into_any()
        })
    }

    fn use_button(self, input: Input) -> AnyView {
        let (form, name, shown) = (self.form, input.file.name.clone(), input.clone());
        let is_used = Signal::derive(move || shown.is_used_by(&form.resolved()));
        let label = phrase(move || if is_used.get() { "In use" } else { "Use" });
        let aria_label = Signal::derive(move || format!("{}: {name}", label.get()));
        let press = move || {
            let (name, mut draft) = (&input.file.name, form.draft.get_untracked());
            if input.info.role == FileRole::Config {
                return spawn(form.use_config(name.clone()));
            }
            apply_file(&mut draft, &input, Origin::User);
            form.fill(draft, &format!("{name} was put into the form."), Vec::new());
            reveal(self.zone.get_untracked());
        };
        view! { <Button label class="quiet" aria_label disabled=is_used on_press=press/> }
            .into_any()
    }
}

/// The command's files, and its flags as a config file. A `File` has a fixed date, by which stored runs recognise it.
fn as_files(Command { args, mut files }: Command) -> Vec<NamedBlob> {
    files.push(NamedBlob {
        name: "search.cfg".into(),
        blob: gloo::file::Blob::new(Draft::of(&args).config().as_str()).into(),
    });
    let dated = |NamedBlob { name, blob }| {
        let file = File::new_with_blob_sequence(&Array::of1(&blob), &name);
        let blob = file.ok()?.into();
        Some(NamedBlob { name, blob })
    };
    files.into_iter().filter_map(dated).collect()
}
