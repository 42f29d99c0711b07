//! Adds files to the form and removes them. A worker reads them; what it rejects changes nothing.

use chirpless::internal::data::survey::Survey;
use leptos::prelude::*;

use super::changes::Change;
use super::draft::Draft;
use super::paths::resolve_all;
use super::suggestion::{follow_files, keeps_own_values};
use super::{FileSet, Form, Input};
use crate::page::jobs::{Fraction, run};
use crate::protocol::{Command, Failure, FileInfo, FileRole, Job, NamedBlob};
use crate::shared::task::spawn;

/// A change of the files, which waits until the earlier ones have been checked.
pub enum Update {
    Add(Vec<NamedBlob>),
    /// One file, accepted or rejected, or else all.
    Remove(Option<NamedBlob>),
    /// What the user says that an unclear file is.
    Answer(Input),
    /// A past run's flags and files.
    Run(Draft, PastFiles),
}

pub struct PastFiles {
    pub files: Vec<NamedBlob>,
    /// The names of those that list known lines.
    pub lines: Vec<String>,
    /// The names of those that the browser no longer has.
    pub gone: Vec<String>,
}

impl PastFiles {
    /// A line list stays one, though its contents could also be something else.
    async fn identify(&self) -> Vec<Input> {
        let mut inputs = identify(&self.files).await;
        for Input { file, info } in &mut inputs {
            if self.lines.contains(&file.name)
                && !matches!(info.role, FileRole::Lines | FileRole::Rejected)
            {
                *info = (FileRole::Lines, "Line list".into()).into();
            }
        }
        inputs
    }
}

impl Input {
    pub fn is_sft(&self) -> bool {
        self.info.role == FileRole::Sfts
    }

    pub fn needs_answer(&self, resolved: &Draft) -> bool {
        self.info.role == FileRole::Unclear && !self.is_used_by(resolved)
    }
}

impl FileSet {
    pub fn with_role(&self, role: FileRole) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(move |it| it.info.role == role)
    }

    /// A file replaces an earlier one of its name, unless it is rejected.
    fn insert(&mut self, input: Input) {
        if input.info.role == FileRole::Rejected {
            return insert(&mut self.rejected, input);
        }
        self.rejected.retain(|it| it.file.name != input.file.name);
        insert(&mut self.inputs, input);
    }

    /// Returns whether any SFTs were removed.
    fn retain(&mut self, stays: &dyn Fn(&NamedBlob) -> bool) -> bool {
        let loses_sfts = self.with_role(FileRole::Sfts).any(|it| !stays(&it.file));
        self.rejected.retain(|input| stays(&input.file));
        self.inputs.retain(|input| stays(&input.file));
        loses_sfts
    }

    /// Returns the new files, with the rejected ones.
    async fn update(&mut self, update: &Update, progress: Fraction) -> Vec<Input> {
        let (mut new, loses_sfts) = match update {
            Update::Add(new) => (identify(new).await, false),
            Update::Remove(only) => {
                let stays = |file: &NamedBlob| only.as_ref().is_some_and(|only| only != file);
                (Vec::new(), self.retain(&stays))
            }
            Update::Answer(input) => {
                self.retain(&|file| *file != input.file);
                (vec![input.clone()], false)
            }
            // The run's wildcards must not match the files of another search.
            Update::Run(_, own) => (own.identify().await, self.retain(&|_| false)),
        };
        if loses_sfts || new.iter().any(Input::is_sft) {
            self.survey_with(&mut new, progress).await;
        }
        new.iter().for_each(|input| self.insert(input.clone()));
        new
    }

    /// Checks the new SFTs, after those that they must agree with, and marks the damaged ones.
    async fn survey_with(&mut self, new: &mut [Input], progress: Fraction) {
        loop {
            let is_kept = |input: &&Input| !position(new, input).is_ok_and(|at| new[at].is_sft());
            let all = self.inputs.iter().filter(is_kept).chain(new.iter());
            let sfts = command(all.filter(|input| input.is_sft()));
            if sfts.files.is_empty() {
                return self.survey = None;
            }
            let survey = run::<Survey>(Job::Survey, sfts, Some(progress)).await;
            // A good file stays when its replacement is damaged, and must then be surveyed.
            let mut is_complete = true;
            for (from_end, input) in new.iter_mut().filter(|it| it.is_sft()).rev().enumerate() {
                let file = (survey.as_ref()).map(|it| &it.files[it.files.len() - 1 - from_end]);
                input.info = FileInfo::from(match file.map(|it| (&it.error, it.sfts)) {
                    Ok((None, 1)) => (FileRole::Sfts, "1 SFT".into()),
                    Ok((None, count)) => (FileRole::Sfts, format!("{count} SFTs")),
                    Ok((Some(error), _)) => (FileRole::Rejected, error.clone()),
                    Err(failure) => (FileRole::Rejected, failure.message.clone()),
                });
                is_complete &= input.is_sft() || position(&self.inputs, input).is_err();
            }
            let Ok(survey) = survey else { return };
            if is_complete {
                return self.survey = Some(survey).filter(|it| !it.detectors.is_empty());
            }
        }
    }
}

fn position(inputs: &[Input], other: &Input) -> Result<usize, usize> {
    inputs.binary_search_by(|input| input.file.name.cmp(&other.file.name))
}

fn insert(inputs: &mut Vec<Input>, input: Input) {
    match position(inputs, &input) {
        Ok(index) => inputs[index] = input,
        Err(index) => inputs.insert(index, input),
    }
}

fn command<'a>(inputs: impl Iterator<Item = &'a Input>) -> Command {
    let (args, files) = (Vec::new(), inputs.map(|it| it.file.clone()).collect());
    Command { args, files }
}

/// The input with this role, if there is exactly one.
pub fn only(inputs: &[Input], role: FileRole) -> Option<&Input> {
    let mut matches = inputs.iter().filter(|input| input.info.role == role);
    matches.next().filter(|_| matches.next().is_none())
}

async fn identify(files: &[NamedBlob]) -> Vec<Input> {
    let mut inputs = Vec::new();
    for file in files.iter().cloned() {
        let role = match file.name.ends_with(".sft") {
            true => FileRole::Sfts,
            false => FileRole::Other,
        };
        let info = (role, String::new()).into();
        insert(&mut inputs, Input { file, info });
    }
    let unknown = command(inputs.iter().filter(|input| !input.is_sft()));
    if let count @ 1.. = unknown.files.len() {
        let rejected = |failure: Failure| vec![(FileRole::Rejected, failure.message).into(); count];
        let infos: Vec<FileInfo> = run(Job::Identify, unknown, None)
            .await
            .unwrap_or_else(rejected);
        for (input, info) in inputs.iter_mut().filter(|it| !it.is_sft()).zip(infos) {
            input.info = info;
        }
    }
    inputs
}

/// Such as "a.sft was added." or "3 files were added."
fn sentence(names: &[&String], verb: &str) -> String {
    match names {
        [] => String::new(),
        [name] => format!("{name} was {verb}. "),
        _ => format!("{} files were {verb}. ", names.len()),
    }
}

/// What became of the `new` files.
fn outcome(before: &[Input], new: &[Input]) -> String {
    let verb = |input: &Input| match input.info.role {
        FileRole::Rejected => "rejected",
        _ if position(before, input).is_ok() => "replaced",
        _ => "added",
    };
    let sentence = |wanted: &str| {
        let inputs = new.iter().filter(|input| verb(input) == wanted);
        sentence(&Vec::from_iter(inputs.map(|it| &it.file.name)), wanted)
    };
    ["added", "replaced", "rejected"].map(sentence).concat()
}

impl Form {
    /// Checks the files, adds them, and fills in what follows from them.
    pub fn add(self, files: Vec<NamedBlob>) {
        if !files.is_empty() {
            self.update(Update::Add(files));
        }
    }

    pub(super) fn update(self, update: Update) {
        self.queue.write_value().insert(0, update);
        if self.checking.get_untracked().is_some() {
            return;
        }
        self.checking.set(Some(0.0));
        spawn(async move {
            while let Some(update) = self.queue.try_update_value(Vec::pop).flatten() {
                self.perform(update).await;
            }
            self.checking.set(None);
        });
    }

    async fn perform(self, update: Update) {
        let before = self.files.get_untracked();
        let mut files = before.clone();
        let new = files.update(&update, self.checking).await;
        let config = match (&update, only(&new, FileRole::Config)) {
            (Update::Add(_), Some(config)) => {
                let name = &config.file.name;
                Some((name, files.config(name).await))
            }
            _ => None,
        };

        // From here nothing waits, so that no typing is lost.
        let (mut draft, mut warnings) = (self.draft.get_untracked(), Vec::new());
        let mut waiting = follow_files(&mut draft, &before, &files, &new);
        let text = match update {
            Update::Add(_) => outcome(&before.inputs, &new),
            Update::Remove(Some(file)) => sentence(&[&file.name], "removed"),
            Update::Remove(None) => "All files were removed.".into(),
            Update::Answer(Input { file, info }) => format!("{}: {}.", file.name, info.description),
            Update::Run(flags, PastFiles { gone, .. }) => {
                let verb = "not stored with the run, and must be added again";
                let warning = sentence(&Vec::from_iter(&gone), verb);
                warnings.extend((!gone.is_empty()).then_some(warning));
                draft = flags;
                waiting.clear();
                "The form was filled from a past run. Its files replace any others.".into()
            }
        };
        let config = config.and_then(|(name, read)| {
            let read = read
                .map_err(|failure| warnings.push(failure.message))
                .ok()?;
            let is_free = keeps_own_values(&draft, &read.draft);
            waiting.extend((!is_free).then(|| name.clone()));
            is_free.then_some(read)
        });
        if !waiting.is_empty() {
            let names = waiting.join(", ");
            warnings.push(format!("the form does not use {names}. Press “Use” beside a file to replace the present values."));
        }
        let resolved = resolve_all(&draft, &files.inputs);
        if let Some(input) = new.iter().find(|it| it.needs_answer(&resolved)) {
            warnings.push(format!(
                "{} is not used until you say what it contains.",
                input.file.name
            ));
        }
        self.commit(Change {
            text,
            warnings,
            draft,
            files: Some(files),
        });
        // As a step of its own, it can be undone without losing the files.
        if let Some(config) = config {
            self.commit(config);
        }
    }
}
