//! Fills the form from a config file or a pasted command line. A worker reads their flags.

use chirpless::internal::lalsuite::PastedCommand;
use leptos::prelude::*;

use super::changes::Change;
use super::draft::{Draft, Origin};
use super::suggestion::{all_sfts, apply_file};
use super::{FileSet, Form, files, paths};
use crate::page::jobs::run;
use crate::protocol::{Command, Failure, FileRole, Job, ParsedFlags};
use crate::shared::task::spawn;
use crate::shared::widgets::Button;

impl FileSet {
    async fn parse_flags(&self, args: Vec<String>) -> Result<ParsedFlags, Failure> {
        let texts = self.inputs.iter().filter(|input| !input.is_sft());
        let files = texts.map(|input| input.file.clone()).collect();
        run(Job::ParseFlags, Command { args, files }, None).await
    }

    /// A whole search, with the page's files for those that the flags do not name.
    fn whole_search(&self, flags: ParsedFlags, source: &str, origin: Origin) -> Change {
        let mut draft = Draft::default().with(&flags.pairs).by(origin);
        if !draft.has("DataFiles1") {
            draft.set_by(Origin::Suggestion, "DataFiles1", &all_sfts(&self.inputs));
        }
        let list = files::only(&self.inputs, FileRole::Segments);
        if let Some(list) = list.filter(|_| !draft.has("segmentList") && !draft.has("tStack")) {
            apply_file(&mut draft, list, Origin::File);
        }
        Change {
            text: format!("The form was filled from {source}."),
            warnings: flags.warnings,
            draft,
            files: None,
        }
    }

    pub async fn config(&self, name: &str) -> Result<Change, Failure> {
        let flags = self.parse_flags(vec![format!("@{name}")]).await?;
        Ok(self.whole_search(flags, name, Origin::File))
    }
}

impl Form {
    pub(super) async fn use_config(self, name: String) {
        match self.files.get_untracked().config(&name).await {
            Ok(change) => self.commit(change),
            Err(failure) => {
                let text = format!("{name} could not be read, so the form is unchanged.");
                self.fill(self.draft.get_untracked(), &text, vec![failure.message]);
            }
        }
    }

    /// A command line that names its data or a config file replaces the form; other flags change only themselves.
    async fn use_command(self, pasted: &str) -> Result<(), String> {
        let PastedCommand { mut args, ignored } = PastedCommand::parse(pasted)?;
        let files = self.files.get_untracked();
        let config = args.iter_mut().find(|arg| arg.starts_with('@'));
        let has_config = config.is_some();
        if let Some(arg) = config {
            *arg = format!("@{}", paths::resolve(&arg[1..], &files.inputs)?);
        }
        let mut flags = files.parse_flags(args).await.map_err(|it| it.message)?;
        if !ignored.is_empty() {
            (flags.warnings).push(format!(
                "other commands are ignored: {}",
                ignored.join("; ")
            ));
        }
        if has_config || flags.pairs.iter().any(|(name, _)| name == "DataFiles1") {
            self.commit(files.whole_search(flags, "the command line", Origin::User));
        } else {
            let draft = self.draft.get_untracked().with(&flags.pairs);
            self.fill(draft, "The flags were put into the form.", flags.warnings);
        }
        Ok(())
    }
}

pub fn command_box(form: Form) -> AnyView {
    let (pasted, problem) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let fill = move || {
        problem.set(String::new());
        spawn(async move {
            if let Err(cause) = form.use_command(&pasted.get_untracked()).await {
                problem.set(format!("The form is unchanged: {cause}"));
            }
        });
    };
    view! {
        <details>
            <summary>"Paste a command line"</summary>
            <div class="stack tight">
                <textarea rows="4" aria-label="Command line" spellcheck="false" autocapitalize="off"
                    placeholder="lalpulsar_HierarchSearchGCT --DataFiles1='*.sft' --Freq=100 …"
                    on:input=move |event| pasted.set(event_target_value(&event))></textarea>
                <div class="row">
                    <Button label="Fill the form" on_press=fill/>
                    <p class="problem" role="alert">{Signal::<String>::from(problem)}</p>
                </div>
            </div>
        </details>
    }
    .into_any()
}
