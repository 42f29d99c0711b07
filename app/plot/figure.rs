//! What a figure shows, apart from its size and colours.

use super::{Axis, Ink, Target, Window, sky};

/// Values on an even grid.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Heat {
    /// The outer edges of the first and the last column.
    pub x: [f64; 2],
    /// The same for the rows.
    pub y: [f64; 2],
    /// Values in a row.
    pub columns: usize,
    /// Row after row; NaN leaves a cell empty.
    pub values: Vec<f64>,
}

impl Heat {
    /// The left, right, bottom and top of a cell.
    pub(super) fn cell(&self, index: usize) -> [f64; 4] {
        let columns = self.columns.max(1);
        let edge = |[from, to]: [f64; 2], at: usize, count: usize| {
            from + (to - from) * at as f64 / count as f64
        };
        let (column, row) = (index % columns, index / columns);
        let rows = self.values.len().div_ceil(columns);
        [
            edge(self.x, column, columns),
            edge(self.x, column + 1, columns),
            edge(self.y, row, rows),
            edge(self.y, row + 1, rows),
        ]
    }
}

/// Data, and the form that they take.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Mark {
    /// Dots at x and y, coloured by a third value; the largest lies on top.
    Points(Vec<[f64; 3]>),
    /// The same, with dots that grow to fill the gaps of a grid.
    Tiles(Vec<[f64; 3]>),
    /// Dots in the layer's ink.
    Dots(Vec<[f64; 2]>),
    /// A curve, broken at each point that is NaN.
    Line(Vec<[f64; 2]>),
    /// A dashed curve.
    Dashes(Vec<[f64; 2]>),
    /// Boxes by their left, right, bottom and top: histograms, bars and spans.
    Boxes(Vec<[f64; 4]>),
    /// A heat map.
    Heat(Heat),
    /// Rings that draw the eye.
    Rings(Vec<[f64; 2]>),
    /// Cross-hairs that leave their centre free.
    Crosses(Vec<[f64; 2]>),
}

impl Mark {
    /// The x, y and colour value of an item.
    pub(super) fn item(&self, index: usize) -> Option<([f64; 2], Option<f64>)> {
        match self {
            Self::Points(points) | Self::Tiles(points) => {
                points.get(index).map(|&[x, y, z]| ([x, y], Some(z)))
            }
            Self::Dots(points)
            | Self::Line(points)
            | Self::Dashes(points)
            | Self::Rings(points)
            | Self::Crosses(points) => points.get(index).map(|at| (*at, None)),
            Self::Boxes(boxes) => boxes
                .get(index)
                .map(|[left, right, _, top]| ([left.midpoint(*right), *top], None)),
            Self::Heat(heat) => {
                let [left, right, bottom, top] = heat.cell(index);
                let centre = [left.midpoint(right), bottom.midpoint(top)];
                heat.values.get(index).map(|value| (centre, Some(*value)))
            }
        }
    }
}

/// One set of marks.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Layer {
    /// Its entry in the legend; without a name it has none.
    pub name: String,
    /// Its colour, unless its values give one.
    pub ink: Ink,
    /// Its data.
    pub mark: Mark,
}

/// Layers over two axes.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Figure {
    /// A few words.
    pub title: String,
    /// How to read it; this is set beside the drawing, not in it.
    pub caption: String,
    /// Across.
    pub x: Axis,
    /// Upwards.
    pub y: Axis,
    /// The colour bar.
    pub colour: Option<Axis>,
    /// Whether x and y are hours of right ascension and degrees of declination, on a map of the whole sky.
    pub whole_sky: bool,
    /// From the bottom up.
    pub layers: Vec<Layer>,
}

impl Figure {
    /// A figure with no layers yet.
    pub fn new(title: &str, caption: &str, x: Axis, y: Axis) -> Self {
        Self {
            title: title.to_owned(),
            caption: caption.to_owned(),
            x,
            y,
            ..Self::default()
        }
    }

    /// Puts a layer on top.
    pub fn add(&mut self, name: &str, ink: Ink, mark: Mark) {
        let name = name.to_owned();
        self.layers.push(Layer { name, ink, mark });
    }

    /// The title as a file's name, without an extension.
    pub fn file_stem(&self) -> String {
        self.title.to_ascii_lowercase().replace(' ', "-")
    }

    /// The window that shows everything.
    pub fn home(&self) -> Window {
        if self.whole_sky {
            sky::HOME
        } else {
            Window([self.x.ends(), self.y.ends()])
        }
    }

    /// The values of an item in words, a line for each.
    pub fn describe(&self, target: &Target) -> Option<String> {
        let layer = self.layers.get(target.layer)?;
        let ([x, y], value) = layer.mark.item(target.index)?;
        let mut lines = vec![layer.name.clone(), self.x.describe(x), self.y.describe(y)];
        if let (Some(axis), Some(value)) = (&self.colour, value) {
            lines.push(axis.describe(value));
        }
        lines.retain(|line| !line.is_empty());
        Some(lines.join("\n"))
    }

    /// Where a pair of values lies in the plane.
    pub(super) fn place(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        if self.whole_sky {
            sky::project(x.rem_euclid(24.0), y)
        } else {
            [self.x.place(x), self.y.place(y)]
        }
    }
}
