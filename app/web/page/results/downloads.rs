//! The result files, as they are and as CSV.

use leptos::prelude::*;

use super::Run;
use crate::page::jobs;
use crate::page::plot::save_blob;
use crate::protocol::{Command, Job, NamedBlob};
use crate::shared::task::Task;
use crate::shared::widgets::{Button, group, hint, maybe, note};

pub fn view(run: &Run) -> AnyView {
    let mut parts = vec![hint("The results, in LALSuite’s format and as CSV:")];
    let files = run.toplists.iter().map(|it| &it.1).chain(&run.other_files);
    parts.extend(files.cloned().map(file));
    let problem = RwSignal::new(None::<String>);
    for (_, toplist) in run.toplists.clone() {
        let task = Task::default();
        parts.push(button(
            format!("{}.csv", file_name(&toplist.name)),
            move |name| {
                let (name, job) = (name.to_owned(), Job::Csv(toplist.name.clone()));
                let command = Command::of_file(toplist.clone());
                task.start(async move {
                    let csv = jobs::run::<NamedBlob>(job, command, None).await;
                    let saved = csv.map(|csv| save_blob(&name, &csv.blob));
                    problem.set(saved.err().map(|failure| failure.message));
                });
            },
        ));
    }
    parts.push(maybe(move || Some(note("error", &problem.get()?))));
    group("downloads", parts)
}

pub fn file(NamedBlob { name, blob }: NamedBlob) -> AnyView {
    button(file_name(&name).to_owned(), move |name| {
        save_blob(name, &blob)
    })
}

/// A button that calls `save` to write the file `name`.
fn button(name: String, save: impl Fn(&str) + Send + Sync + 'static) -> AnyView {
    let label = format!("Download {name}");
    view! { <Button label on_press=move || save(&name)/> }.into_any()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
