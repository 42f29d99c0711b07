//! One plot's state: its figure, its zoom, and the item that is read out.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use chirpless::internal::plot::{Drawing, Figure, Frame, Target, View, Window};
use leptos::prelude::*;
use web_sys::HtmlCanvasElement;

use super::{Selection, canvas};

/// How far from the pointer an item may lie and still be read out, in pixels.
const REACH: f64 = 24.0;

/// The visible part of a plot, if not all. The plot that replaces one can take over its zoom.
pub type Zoom = Rc<Cell<Option<Window>>>;

/// What lies over the canvas, so that a moving pointer repaints nothing.
#[derive(Clone, Copy, Default)]
pub struct Overlay {
    pub zoomed: RwSignal<bool>,
    /// The style of the ring around an item, or of the box being dragged.
    pub spot: RwSignal<String>,
    pub tip: RwSignal<String>,
    pub tip_style: RwSignal<String>,
}

impl Overlay {
    /// Outlines the box between two pixels.
    pub fn outline(self, a: [f64; 2], b: [f64; 2], round: bool) {
        self.spot.try_set(format!(
            "display:block;left:{}px;top:{}px;width:{}px;height:{}px;border-radius:{}%",
            a[0].min(b[0]),
            a[1].min(b[1]),
            (a[0] - b[0]).abs(),
            (a[1] - b[1]).abs(),
            if round { 50 } else { 0 }
        ));
    }
}

#[derive(Default)]
pub struct Plot {
    pub overlay: Overlay,
    pub canvas: OnceCell<HtmlCanvasElement>,
    selected: Option<Selection>,
    figure: RefCell<Figure>,
    drawing: RefCell<Drawing>,
    window: Zoom,
    cursor: Cell<Option<Target>>,
    frame_requested: Cell<bool>,
}

impl Plot {
    pub fn new(overlay: Overlay, selected: Option<Selection>, window: Zoom) -> Self {
        Self {
            overlay,
            selected,
            window,
            ..Self::default()
        }
    }

    pub fn show(self: &Rc<Self>, figure: Figure) {
        let old = self.figure.replace(figure);
        let same_plane = {
            let new = self.figure.borrow();
            old.title.is_empty()
                || (old.whole_sky, &old.x.scale, &old.y.label)
                    == (new.whole_sky, &new.x.scale, &new.y.label)
        };
        self.set_window(self.window.get().filter(|_| same_plane));
    }

    pub fn frame(&self) -> Frame {
        self.drawing.borrow().frame
    }

    pub fn window(&self) -> Window {
        (self.window.get()).unwrap_or_else(|| self.figure.borrow().home())
    }

    pub fn is_zoomed(&self) -> bool {
        self.window.get().is_some()
    }

    pub fn set_window(self: &Rc<Self>, window: Option<Window>) {
        let home = self.figure.borrow().home();
        self.window.set(window.and_then(|it| it.within(home)));
        self.overlay.zoomed.try_set(self.is_zoomed());
        self.repaint();
    }

    /// About `pixel`, or else about the item that is read out, or else about the middle.
    pub fn zoom(self: &Rc<Self>, factor: f64, pixel: Option<[f64; 2]>) {
        let frame = self.frame();
        let pixel = pixel.or(self.cursor.get().map(|target| target.at));
        let centre = frame.place(pixel.unwrap_or(frame.centre()));
        self.set_window(Some(self.window().zoomed(factor, centre)));
    }

    /// At the next frame, however often it is asked for until then. A hidden tab has no frames.
    pub fn repaint(self: &Rc<Self>) {
        if !self.frame_requested.replace(true) {
            let plot = Rc::clone(self);
            request_animation_frame(move || plot.paint());
        }
    }

    fn paint(&self) {
        self.frame_requested.set(false);
        let Some(canvas) = self.canvas.get().filter(|it| it.client_width() > 0) else {
            return;
        };
        let drawing = self.figure.borrow().draw(View {
            size: [canvas.client_width(), canvas.client_height()].map(f64::from),
            window: self.window.get(),
            titled: false,
        });
        let ratio = window().device_pixel_ratio();
        canvas::paint(canvas, &drawing, canvas::theme_of(canvas), ratio);
        self.drawing.replace(drawing);
        if let Some(cursor) = self.cursor.get() {
            self.point_at(Some(cursor.at));
        }
    }

    pub fn point_at(&self, pixel: Option<[f64; 2]>) {
        self.read_out(pixel.and_then(|pixel| self.drawing.borrow().nearest(pixel, REACH)));
    }

    /// Moves the read-out through the visible items, in the order of their data.
    pub fn step(&self, steps: isize) {
        let targets = &self.drawing.borrow().targets;
        let current = (targets.iter()).position(|target| Some(*target) == self.cursor.get());
        let next = current.map_or(0, |at| {
            (at as isize + steps).rem_euclid(targets.len() as isize)
        });
        self.read_out(targets.get(next as usize).copied());
    }

    pub fn pick(&self) {
        let target = self.cursor.get().filter(|target| target.layer == 0);
        if let (Some(selected), Some(target)) = (self.selected, target) {
            selected.set(Some(target.index));
        }
    }

    pub fn save(&self, format: fn(&Figure, &Drawing)) {
        let (figure, window) = (self.figure.borrow(), self.window.get());
        let mut view = View::FILE;
        view.window = window;
        format(&figure, &figure.draw(view));
    }

    fn read_out(&self, target: Option<Target>) {
        self.cursor.set(target);
        let words = target.and_then(|target| self.figure.borrow().describe(&target));
        self.overlay.tip.try_set(words.unwrap_or_default());
        let Some(Target { at: [x, y], .. }) = target else {
            self.overlay.spot.try_set(String::new());
            return;
        };
        (self.overlay).outline([x - 6.0, y - 6.0], [x + 6.0, y + 6.0], true);
        // The tip slides along itself as the item moves right, and so never leaves the plot.
        let [width, height] = self.drawing.borrow().size;
        let is_high = y <= height / 3.0;
        let rise = if is_high {
            "12px"
        } else {
            "calc(-100% - 12px)"
        };
        let shift = -100.0 * x / width;
        let style = format!("left:{x}px;top:{y}px;translate:{shift}% {rise}");
        self.overlay.tip_style.try_set(style);
    }
}
