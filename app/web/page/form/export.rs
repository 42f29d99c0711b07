//! The form as a command, a config file or a link.

use js_sys::Promise;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::Form;
use super::draft::Draft;
use crate::page::plot::save_text;
use crate::page::views::SEARCH;
use crate::shared::link;
use crate::shared::task::spawn;
use crate::shared::widgets::{Button, group, hint, maybe};

#[wasm_bindgen]
extern "C" {
    /// Throws where there is no clipboard, as without HTTPS.
    #[wasm_bindgen(catch, js_namespace = ["navigator", "clipboard"], js_name = writeText)]
    fn write_text(text: &str) -> Result<Promise, JsValue>;
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Command,
    Config,
    Link,
}

impl Format {
    fn of(self, draft: &Draft) -> String {
        match self {
            Self::Command => draft.command(),
            Self::Config => draft.config(),
            Self::Link => {
                let address = location().href().unwrap_or_default();
                let page = address.split('#').next().unwrap_or_default();
                format!("{page}{SEARCH}?{}", link::encode(&draft.parameters()))
            }
        }
    }
}

pub fn view(form: Form) -> AnyView {
    // The text is also shown, for a browser that refuses the clipboard, until the form changes.
    let shown = RwSignal::new(None::<(Format, String, bool)>);
    let copy = move |format: Format| {
        let text = format.of(&form.draft.read_untracked());
        let writing = write_text(&text);
        spawn(async move {
            let is_copied = async { JsFuture::from(writing?).await }.await.is_ok();
            shown.set(Some((format, text, is_copied)));
        });
    };
    let disabled = Signal::derive(move || {
        let draft = form.draft.read();
        draft.first_invalid().is_some() || draft.args().is_empty()
    });
    let text = maybe(move || {
        let (format, text, is_copied) = shown.get()?;
        (text == format.of(&form.draft.read())).then(|| copied(format, text, is_copied))
    });
    view! {
        <div class="group stack tight" role="group" aria-labelledby="copy-title">
            <h3 id="copy-title">"Copy the form as"</h3>
            <div class="row">
                <Button label="Command" disabled on_press=move || copy(Format::Command)/>
                <Button label="Config file" disabled on_press=move || copy(Format::Config)/>
                <Button label="Link" disabled on_press=move || copy(Format::Link)/>
            </div>
            <div class="stack tight" aria-live="polite">{text}</div>
        </div>
    }
    .into_any()
}

fn copied(format: Format, text: String, is_copied: bool) -> AnyView {
    let mut line = vec![hint(match is_copied {
        true => "Copied to the clipboard.",
        false => "Select this text and copy it.",
    })];
    if format == Format::Config {
        let text = text.clone();
        let save = move || save_text("search.cfg", &text);
        line.push(
            view! { <Button label="Download search.cfg" class="quiet" on_press=save/> }.into_any(),
        );
    }
    view! { {group("row apart", line)}<pre class="copied" tabindex="0">{text}</pre> }.into_any()
}
