//! A triangle of small figures that share their axes: a corner plot.

use super::drawing::{FONT, Path};
use super::{Align, Drawing, Figure, Frame, Ink, Text, marks};

/// In pixels: a panel's side with its gap, that gap, and the room for ticks and titles.
const PANEL: f64 = 116.0;
const GAP: f64 = 12.0;
const LABELS: f64 = 72.0;

impl Figure {
    /// Lays out `count` rows. `panel` gives the figure in a column and a row; those on the diagonal get no ticks upwards.
    pub fn triangle(count: usize, panel: impl Fn(usize, usize) -> Self) -> Drawing {
        let side = LABELS + PANEL * count as f64;
        let mut drawing = Drawing {
            size: [side + GAP, side - FONT],
            ..Drawing::default()
        };
        for (across, down) in
            (0..count).flat_map(|down| (0..=down).map(move |across| (across, down)))
        {
            let figure = panel(across, down);
            let (left, top) = (
                LABELS + PANEL * across as f64 + 0.5,
                GAP + PANEL * down as f64 + 0.5,
            );
            let (right, bottom) = (left + PANEL - GAP, top + PANEL - GAP);
            let frame = Frame {
                edges: [[left, right], [bottom, top]],
                window: figure.home(),
            };
            drawing.frame = frame;
            (0..figure.layers.len())
                .for_each(|index| marks::draw_layer(&mut drawing, &figure, index));
            let mut lines = Path::default();
            lines.rectangle(frame.edges);
            // One tick would give no scale.
            let x_ticks =
                Some(figure.x.ticks(frame.window.0[0], 3)).filter(|own| own.marks.len() > 1);
            let x_ticks = x_ticks.unwrap_or_else(|| figure.x.ticks(frame.window.0[0], 5));
            let y_ticks = figure.y.ticks(frame.window.0[1], 5);
            for (place, words) in &x_ticks.marks {
                let x = frame.pixel([*place; 2])[0];
                lines.line([x, bottom], [x, bottom + 3.0]);
                if down + 1 == count {
                    drawing.write(Text::new(
                        words,
                        [x, bottom + FONT],
                        Align::Middle,
                        Ink::Muted,
                    ));
                }
            }
            if down + 1 == count {
                drawing.write(Text::title(
                    &x_ticks.title,
                    [frame.centre()[0], bottom + 2.5 * FONT],
                    false,
                    PANEL,
                ));
            }
            for (place, words) in y_ticks.marks.iter().filter(|_| across < down) {
                let y = frame.pixel([*place; 2])[1];
                lines.line([left - 3.0, y], [left, y]);
                if across == 0 {
                    drawing.write(Text::new(words, [left - 6.0, y], Align::End, Ink::Muted));
                }
            }
            if across == 0 && down > 0 {
                drawing.write(Text::title(
                    &y_ticks.title,
                    [FONT, frame.centre()[1]],
                    true,
                    PANEL,
                ));
            }
            drawing.stroke(lines, Ink::Muted, 1.0, false);
        }
        drawing
    }
}
