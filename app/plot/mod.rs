//! Figures. A [`Figure`] says what to show; laid out at some size it becomes a [`Drawing`] of paths and
//! texts, which is written as SVG, as PNG, or onto the page's canvas.

mod axis;
mod corner;
mod drawing;
mod figure;
mod frame;
mod layout;
mod marks;
mod palette;
#[cfg(feature = "native")]
mod png;
mod sky;
mod svg;
#[cfg(test)]
mod tests;

pub use axis::{Axis, Scale, number};
pub use drawing::{Align, Drawing, Shape, Target, Text};
pub use figure::{Figure, Heat, Layer, Mark};
pub use frame::{Frame, Window};
pub use layout::View;
pub use palette::{Ink, Theme};
