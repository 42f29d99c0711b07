//! A figure on the page, with its read-out, zoom and image export.

mod canvas;
mod gestures;
mod save;
mod state;

use std::rc::Rc;

use chirpless::internal::plot::Figure;
use leptos::html::Canvas;
use leptos::prelude::*;

use crate::shared::widgets::{effect, group};
#[allow(unused_imports, reason = "the demo saves no text")]
pub use save::{save_blob, save_text};
pub use state::Zoom;
use state::{Overlay, Plot};

const KEYS: &str =
    "Arrow keys read the points, plus and minus zoom, Shift with an arrow pans, and 0 shows all.";

/// The index of the selected candidate in its toplist.
pub type Selection = RwSignal<Option<usize>>;

/// Redraws `figure` whenever a signal that it reads changes. A click on an item of its first layer sets `selected`.
pub fn plot(figure: Box<dyn Fn() -> Figure>, selected: Option<Selection>, zoom: Zoom) -> AnyView {
    let canvas = NodeRef::<Canvas>::new();
    let overlay = Overlay::default();
    let plot = Rc::new(Plot::new(overlay, selected, zoom));
    let (title, caption) = (RwSignal::new(String::new()), RwSignal::new(String::new()));

    let shown = Rc::clone(&plot);
    effect(move || {
        let figure = figure();
        title.set(figure.title.clone());
        caption.set(figure.caption.clone());
        shown.show(figure);
    });
    let attached = Rc::clone(&plot);
    // The listeners last as long as the effect does.
    Effect::new(move |_: Option<_>| canvas.get().map(|it| gestures::attach(&attached, it)));

    let tool = |label: &'static str, aria_label: &'static str, act: fn(&Rc<Plot>)| {
        let plot = Rc::clone(&plot);
        let aria_label = move || format!("{aria_label}: {}", title.get());
        view! { <button type="button" aria-label=aria_label on:click=move |_| act(&plot)>{label}</button> }.into_any()
    };
    let tools = vec![
        tool("Reset", "Reset the zoom", |plot| plot.set_window(None)),
        tool("+", "Zoom in", |plot| plot.zoom(2.0, None)),
        tool("−", "Zoom out", |plot| plot.zoom(0.5, None)),
        tool("SVG", "Save as SVG", |plot| plot.save(save::svg)),
        tool("PNG", "Save as PNG", |plot| plot.save(save::png)),
    ];
    let label = Signal::derive(move || format!("{}. {KEYS}", title.get()));
    // A Content Security Policy may forbid the attribute `style`, but not the property.
    view! {
        <figure class="plot" class:zoomed=overlay.zoomed>
            <div class="plot-head"><strong>{title}</strong><span class="plot-tools">{tools}</span></div>
            <div class="plot-area">
                <canvas node_ref=canvas tabindex="0" role="application" aria-label=label></canvas>
                <div class="plot-spot" prop:style=overlay.spot></div>
                <div class="plot-tip" role="status" prop:style=overlay.tip_style>{overlay.tip}</div>
            </div>
            <figcaption>{caption}</figcaption>
        </figure>
    }
    .into_any()
}

/// Plots side by side, as many as there is room for.
pub fn gallery(plots: Vec<AnyView>) -> AnyView {
    group("plots", vec![group("plots-grid", plots)])
}

/// A gallery of figures that never change.
pub fn static_plots(figures: Vec<Figure>) -> AnyView {
    let fixed = |figure: Figure| plot(Box::new(move || figure.clone()), None, Zoom::default());
    gallery(figures.into_iter().map(fixed).collect())
}
