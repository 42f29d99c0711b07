//! The result files, as they are and as CSV.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Run;
use crate::client::{self, Options};
use crate::plot::save_text;
use crate::widgets::{Button, group, hint, live, note, nothing};

pub fn downloads(run: &Arc<Run>) -> AnyView {
    let mut buttons = vec![hint("The results, in LALSuite’s format and as CSV:")];
    for name in run.results.files.keys() {
        let (run, name) = (Arc::clone(run), name.clone());
        buttons.push(download(file_name(&name).to_owned(), move |saved| {
            save_text(saved, run.text(&name))
        }));
    }
    let problem = RwSignal::new(None::<String>);
    for name in run.toplists() {
        let (run, name) = (Arc::clone(run), name.clone());
        buttons.push(download(
            format!("{}.csv", file_name(&name)),
            move |saved| {
                let (saved, options) = (
                    saved.to_owned(),
                    Options::new().with("toplist", run.text(&name)),
                );
                // A long toplist has a million numbers to print, which would stall the page.
                spawn_local(async move {
                    let csv = client::call::<String>("csv", options).await;
                    let saved = csv.map(|csv| save_text(&saved, &csv));
                    problem.try_set(saved.err().map(|failure| failure.message));
                });
            },
        ));
    }
    buttons.push(live(move || {
        problem
            .get()
            .map_or_else(nothing, |message| note("error", message))
    }));
    group("downloads", buttons)
}

/// A button that has `save` write the file `name`.
pub fn download(name: String, save: impl Fn(&str) + Send + Sync + 'static) -> AnyView {
    let label = format!("Download {name}");
    view! { <Button label on_press=move || save(&name)/> }.into_any()
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
