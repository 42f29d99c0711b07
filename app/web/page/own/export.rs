//! The form as a command, a config file or a link.

use gloo::file::{Blob, ObjectUrl};
use js_sys::Promise;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::Workbench;
use super::draft::Draft;
use crate::link::Place;
use crate::task::spawn;
use crate::widgets::{Button, group, hint, live, nothing};

#[wasm_bindgen]
extern "C" {
    /// Throws where there is no clipboard, as without HTTPS.
    #[wasm_bindgen(catch, js_namespace = ["navigator", "clipboard"], js_name = writeText)]
    fn write_text(text: &str) -> Result<Promise, JsValue>;
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Command,
    Config,
    Link,
}

impl Shape {
    fn of(self, draft: &Draft) -> String {
        match self {
            Self::Command => draft.command(),
            Self::Config => draft.config(),
            Self::Link => Place::Search.link(&draft.parameters()),
        }
    }
}

pub fn export(bench: Workbench) -> AnyView {
    // The text is shown too, for a browser that refuses the clipboard; it goes when the form changes.
    let shown = RwSignal::new(None::<(Shape, String, bool)>);
    let copy = move |shape: Shape| {
        let text = shape.of(&bench.draft.read_untracked());
        let writing = write_text(&text).map(JsFuture::from);
        spawn(async move {
            let is_copied = match writing {
                Ok(writing) => writing.await.is_ok(),
                Err(_) => false,
            };
            shown.set(Some((shape, text, is_copied)));
        });
    };
    let disabled = Signal::derive(move || {
        let draft = bench.draft.read();
        draft.first_faulty().is_some() || draft.args().is_empty()
    });
    let shapes = [
        ("Command", Shape::Command),
        ("Config file", Shape::Config),
        ("Link", Shape::Link),
    ];
    let buttons = shapes.map(|(label, shape)| {
        view! { <Button label disabled on_press=move || copy(shape)/> }.into_any()
    });
    let text = live(move || match shown.get() {
        Some((shape, text, is_copied)) if text == shape.of(&bench.draft.read()) => {
            copied(shape, text, is_copied)
        }
        _ => nothing(),
    });
    view! {
        <div class="group stack tight" role="group" aria-labelledby="copy-title">
            <h3 id="copy-title">"Copy the form as"</h3>
            {group("row", buttons.into())}
            <div class="stack tight" aria-live="polite">{text}</div>
        </div>
    }
    .into_any()
}

fn copied(shape: Shape, text: String, is_copied: bool) -> AnyView {
    let mut line = vec![hint(if is_copied {
        "Copied to the clipboard."
    } else {
        "Select this text and copy it."
    })];
    if shape == Shape::Config {
        // Browsers add ".txt" to the name of a text type.
        let url = ObjectUrl::from(Blob::new_with_options(
            text.as_str(),
            Some("application/octet-stream"),
        ));
        line.push(view! { <a class="hint" href=url.to_string() download="search.cfg">"Download search.cfg"</a> }.into_any());
        // The address stays valid for as long as this view does.
        StoredValue::new_local(url);
    }
    view! { {group("row apart", line)}<pre class="copied" tabindex="0">{text}</pre> }.into_any()
}
