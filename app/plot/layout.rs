//! Shares a figure's area between its title, legend, axes, colour bar and data.

use super::axis::Ticks;
use super::drawing::{FONT, Path, text_width};
use super::frame::carried;
use super::palette::LEVELS;
use super::{Align, Axis, Drawing, Figure, Frame, Ink, Shape, Text, Window, marks, sky};

const LINE: f64 = 18.0;
const MARGIN: f64 = 4.0;
/// Between the frame and the texts of its ticks.
const GAP: f64 = 6.0;
const BAR_WIDTH: f64 = 10.0;
const SWATCH_WIDTH: f64 = 20.0;
/// Pixels for each tick up an axis.
const TICK_HEIGHT: f64 = 30.0;

/// How a figure is to be seen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct View {
    /// Width and height in pixels.
    pub size: [f64; 2],
    /// The part to show, if not all.
    pub window: Option<Window>,
    /// Whether the picture stands alone, and so needs its title and a margin.
    pub titled: bool,
}

impl View {
    /// The whole figure, as a file of its own.
    pub const FILE: Self = Self {
        size: [720.0, 440.0],
        window: None,
        titled: true,
    };
}

impl Figure {
    /// Lays the figure out.
    pub fn draw(&self, view: View) -> Drawing {
        let mut drawing = Drawing {
            size: view.size,
            ..Drawing::default()
        };
        let margin = if view.titled { 4.0 * MARGIN } else { MARGIN };
        let [mut left, mut top] = [margin; 2];
        let [mut right, mut bottom] = view.size.map(|size| size - margin);
        if view.titled {
            let title = Text::new(&self.title, [left, top + GAP], Align::Start, Ink::Text);
            drawing.write(Text {
                size: 1.3 * FONT,
                ..title
            });
            top += 1.5 * LINE;
        }
        top = self.draw_legend(&mut drawing, [left, right], top) + GAP;
        bottom -= if self.whole_sky {
            LINE
        } else {
            2.0 * LINE + 2.0
        };
        bottom = bottom.max(top + LINE);

        let window = view.window.unwrap_or_else(|| self.home());
        let most = ((bottom - top) / TICK_HEIGHT) as usize;
        right -= match &self.colour {
            Some(axis) => draw_colour_bar(&mut drawing, axis, right, [bottom, top], most),
            None => GAP,
        };
        let y_ticks = if self.whole_sky {
            Ticks {
                marks: Vec::new(),
                title: self.y.label.clone(),
            }
        } else {
            self.y.ticks(window.0[1], most)
        };
        let middle = [left + FONT / 2.0, top.midpoint(bottom)];
        drawing.write(Text::title(
            &y_ticks.title,
            middle,
            true,
            bottom - top + LINE,
        ));
        left += LINE + widest(&y_ticks) + GAP;

        let edges = [[left, right.max(left + LINE)], [bottom, top]];
        drawing.frame = Frame {
            // Lines of one pixel are sharp on the middles of pixels.
            edges: edges.map(|ends| ends.map(|end| end.floor() + 0.5)),
            window,
        };
        if self.whole_sky {
            self.draw_whole_sky(&mut drawing);
        } else {
            self.draw_on_axes(&mut drawing, &y_ticks);
        }
        drawing
    }

    fn draw_whole_sky(&self, drawing: &mut Drawing) {
        drawing.frame = sky::undistorted(drawing.frame);
        let below = [drawing.frame.centre()[0], drawing.frame.edges[1][0] + FONT];
        drawing.write(Text::title(&self.x.label, below, false, drawing.size[0]));
        sky::draw_grid(drawing);
        self.draw_layers(drawing);
        sky::label_grid(drawing);
    }

    fn draw_on_axes(&self, drawing: &mut Drawing, y_ticks: &Ticks) {
        let frame = drawing.frame;
        let [[left, right], [bottom, top]] = frame.edges;
        let x_ticks = self.ticks_across(&frame);
        let mut grid = Path::default();
        for (place, words) in &x_ticks.marks {
            let x = frame.pixel([*place; 2])[0].floor() + 0.5;
            grid.line([x, top], [x, bottom]);
            let inside = x.min(drawing.size[0] - text_width(words) / 2.0);
            let at = [inside, bottom + FONT];
            drawing.write(Text::new(words, at, Align::Middle, Ink::Muted));
        }
        for (place, words) in &y_ticks.marks {
            let y = frame.pixel([*place; 2])[1].floor() + 0.5;
            grid.line([left, y], [right, y]);
            drawing.write(Text::new(words, [left - GAP, y], Align::End, Ink::Muted));
        }
        drawing.stroke(grid, Ink::Grid, 1.0, false);
        let below = [frame.centre()[0], bottom + FONT + LINE];
        let room = 2.0 * below[0].min(drawing.size[0] - below[0]);
        drawing.write(Text::title(&x_ticks.title, below, false, room));
        self.draw_layers(drawing);

        let mut spines = Path::default();
        spines.line([left, top], [left, bottom]);
        spines.line([left, bottom], [right, bottom]);
        drawing.stroke(spines, Ink::Muted, 1.0, false);
    }

    /// As many ticks as have room for their texts.
    fn ticks_across(&self, frame: &Frame) -> Ticks {
        let mut most = (frame.size()[0] / 45.0) as usize;
        loop {
            let ticks = self.x.ticks(frame.window.0[0], most);
            let pixel = |mark: &(f64, String)| frame.pixel([mark.0; 2])[0];
            let room = widest(&ticks) + FONT;
            let fits = (ticks.marks.windows(2))
                .all(|pair| (pixel(&pair[1]) - pixel(&pair[0])).abs() >= room);
            if fits || most <= 2 {
                return ticks;
            }
            most -= 1;
        }
    }

    fn draw_layers(&self, drawing: &mut Drawing) {
        drawing.shapes.push(Shape::Clip);
        for index in 0..self.layers.len() {
            marks::draw_layer(drawing, self, index);
        }
        drawing.shapes.push(Shape::Unclip);
    }

    /// Rows of names above the data, where they hide nothing. Gives the height at which they end.
    fn draw_legend(&self, drawing: &mut Drawing, [left, right]: [f64; 2], top: f64) -> f64 {
        let (mut x, mut end) = (f64::MAX, top);
        for layer in self.layers.iter().filter(|layer| !layer.name.is_empty()) {
            let width = SWATCH_WIDTH + GAP + text_width(&layer.name);
            if x + width > right {
                (x, end) = (left, end + LINE);
            }
            let y = end - LINE / 2.0;
            marks::draw_swatch(drawing, layer, [x + SWATCH_WIDTH / 2.0, y]);
            let at = [x + SWATCH_WIDTH + GAP, y];
            drawing.write(Text::new(&layer.name, at, Align::Start, Ink::Text));
            x += width + FONT;
        }
        end
    }
}

/// Draws it up to `right`, and gives the width that it takes.
fn draw_colour_bar(
    drawing: &mut Drawing,
    axis: &Axis,
    right: f64,
    ends: [f64; 2],
    most: usize,
) -> f64 {
    let ticks = axis.ticks(axis.ends(), most);
    let left = (right - LINE - widest(&ticks) - GAP - BAR_WIDTH).floor();
    let height = |level: u8| carried(f64::from(level), [0.0, f64::from(LEVELS)], ends);
    for level in 0..LEVELS {
        // Each step reaches under the next ones, so that no seams show.
        let heights = [height(level), height((level + 2).min(LEVELS))];
        let mut step = Path::default();
        step.rectangle([[left, left + BAR_WIDTH], heights]);
        drawing.fill(step, Ink::Level(level));
    }
    for (place, words) in &ticks.marks {
        let at = [
            left + BAR_WIDTH + MARGIN,
            carried(*place, axis.ends(), ends),
        ];
        drawing.write(Text::new(words, at, Align::Start, Ink::Muted));
    }
    let middle = [right - FONT / 2.0, ends[0].midpoint(ends[1])];
    drawing.write(Text::title(
        &ticks.title,
        middle,
        true,
        ends[0] - ends[1] + LINE,
    ));
    right - left + FONT
}

fn widest(ticks: &Ticks) -> f64 {
    let widths = ticks.marks.iter().map(|(_, words)| text_width(words));
    widths.fold(0.0, f64::max)
}
