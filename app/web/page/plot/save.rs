//! Saves files to the user's disk.

use chirpless::internal::plot::{Drawing, Figure, Ink, Theme};
use gloo::file::{Blob, ObjectUrl};
use gloo::timers::callback::Timeout;
use leptos::prelude::document;
use wasm_bindgen::prelude::*;
use web_sys::{HtmlAnchorElement, HtmlCanvasElement};

use super::canvas;

/// A browser may ask where to save before it reads the address.
const ADDRESS_LIFE_MS: u32 = 300_000;

pub fn save_text(name: &str, text: &str) {
    save_blob(name, Blob::new(text).as_ref());
}

pub fn save_blob(name: &str, blob: &web_sys::Blob) {
    // Browsers add ".txt" to the name of a text type.
    let typed =
        blob.slice_with_f64_and_f64_and_content_type(0.0, blob.size(), "application/octet-stream");
    let address = ObjectUrl::from(typed.unwrap_throw());
    download(name, &address);
    Timeout::new(ADDRESS_LIFE_MS, move || drop(address)).forget();
}

pub fn svg(figure: &Figure, drawing: &Drawing) {
    let origin = concat!("chirpless: ", env!("CARGO_PKG_VERSION"));
    let svg = drawing.to_svg(Theme::Light, &figure.title, origin);
    save_text(&format!("{}.svg", figure.file_stem()), &svg);
}

pub fn png(figure: &Figure, drawing: &Drawing) {
    let image: HtmlCanvasElement = create("canvas");
    if let Some(context) = canvas::paint(&image, drawing, Theme::Light, 2.0) {
        context
            .set_global_composite_operation("destination-over")
            .ok();
        context.set_fill_style_str(&Theme::Light.colour(Ink::Paper));
        context.fill_rect(0.0, 0.0, drawing.size[0], drawing.size[1]);
    }
    if let Ok(address) = image.to_data_url() {
        download(&format!("{}.png", figure.file_stem()), &address);
    }
}

fn download(name: &str, address: &str) {
    let link: HtmlAnchorElement = create("a");
    link.set_href(address);
    link.set_download(name);
    link.click();
}

fn create<T: JsCast>(tag: &str) -> T {
    let element = document().create_element(tag);
    element.unwrap_throw().unchecked_into()
}
