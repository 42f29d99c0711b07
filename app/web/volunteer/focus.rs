//! Keeps the keyboard's place when the control that has the focus is removed, hidden or disabled.

use gloo::events::EventListener;
use js_sys::{Array, Object};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Event, HtmlElement, Node};

use crate::protocol::js::object;

#[wasm_bindgen]
extern "C" {
    type MutationObserver;
    #[wasm_bindgen(constructor)]
    fn new(on_change: &JsValue) -> MutationObserver;
    #[wasm_bindgen(method)]
    fn observe(this: &MutationObserver, target: &Node, options: &Object);

    #[wasm_bindgen(extends = HtmlElement)]
    type Heading;
    #[wasm_bindgen(method, js_name = focus)]
    fn focus_with(this: &Heading, options: &Object);
}

/// The focus goes to the first heading of the smallest part that held the control and is still shown.
pub fn keep() {
    // The focused element and its ancestors, which a removed element no longer knows.
    let path = StoredValue::new(Vec::<HtmlElement>::new());
    let on_focus = move |event: &Event| {
        let elements = event.composed_path().into_iter();
        path.set_value(elements.filter_map(|it| it.dyn_into().ok()).collect());
    };
    EventListener::new(&document(), "focusin", on_focus).forget();
    EventListener::new(&document(), "pointerdown", move |_| path.set_value(vec![])).forget();
    let on_change = Closure::<dyn Fn()>::new(move || _ = restore(&path.get_value()));
    let yes = &JsValue::TRUE;
    let options = [("subtree", yes), ("childList", yes), ("attributes", yes)];
    MutationObserver::new(&on_change.into_js_value()).observe(&document(), &object(&options));
}

fn restore(path: &[HtmlElement]) -> Option<()> {
    let is_shown = |element: &HtmlElement| element.offset_parent().is_some();
    let lost = path
        .first()
        .filter(|it| !is_shown(it) || it.has_attribute("disabled"))?;
    let headings =
        |part: &HtmlElement| Some(Array::from(&*part.query_selector_all("h2, h3").ok()?));
    let headings = path.iter().filter_map(headings).flatten();
    let heading = headings
        .map(Heading::unchecked_from_js)
        .find(|it| is_shown(it))?;
    heading.set_tab_index(-1);
    // Work that ends by itself must not move the page.
    let is_unasked = lost.tab_index() < 0;
    heading.focus_with(&object(&[("preventScroll", &is_unasked.into())]));
    Some(())
}
