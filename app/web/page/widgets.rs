//! The small parts that only the main page has.

use js_sys::Function;
use leptos::prelude::*;
use web_sys::{HtmlElement, ScrollIntoViewOptions, ScrollLogicalPosition};

use crate::protocol::Results;
use crate::protocol::js::{object, property};
use crate::shared::device::device_name;
use crate::shared::quantities::{count, duration};
use crate::shared::widgets::{facts, group, prose, warnings};

/// Focuses `element` once it is drawn, and scrolls no further than needed to show it.
pub fn reveal(element: Option<impl Into<HtmlElement>>) {
    let Some(element): Option<HtmlElement> = element.map(Into::into) else {
        return;
    };
    request_animation_frame(move || {
        let options = ScrollIntoViewOptions::new();
        options.set_block(ScrollLogicalPosition::Nearest);
        element.scroll_into_view_with_scroll_into_view_options(&options);
        element.focus().ok();
    });
}

/// If the next change of the page removes the focused control from `element`, that takes the focus.
pub fn keep_focus_in(element: Option<impl Into<HtmlElement>>) {
    let has_focus = |element: &HtmlElement| element.matches(":focus-within") == Ok(true);
    if let Some(element) = element.map(Into::into).filter(has_focus) {
        request_animation_frame(move || {
            if !has_focus(&element) {
                let options = object(&[("preventScroll", &true.into())]);
                _ = Function::from(property(&element, "focus")).call1(&element, &options);
            }
        });
    }
}

/// A hint with glossary terms.
pub fn explanation(text: &'static str) -> AnyView {
    group("hint", vec![prose(text)])
}

pub fn result_facts(results: &Results) -> AnyView {
    let rate = results.templates / results.seconds.max(1e-3);
    let figures = facts(vec![
        ("Templates", count(results.templates)),
        ("Templates per second", count(rate)),
        ("Search time", duration(results.seconds)),
        ("Device", device_name(&results.device)),
    ]);
    vec![figures, warnings(&results.warnings)].into_any()
}
