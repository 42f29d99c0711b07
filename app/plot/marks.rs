//! Turns a layer's data into paths.

use super::drawing::Path;
use super::frame::carried;
use super::palette::LEVELS;
use super::{Drawing, Figure, Frame, Heat, Ink, Layer, Mark, Target};

const LINE_WIDTH: f64 = 1.6;
const DOT_RADIUS: f64 = 2.5;
const LARGEST_TILE_RADIUS: f64 = 11.0;
const RING_RADIUS: f64 = 9.0;

struct Painter<'a> {
    drawing: &'a mut Drawing,
    figure: &'a Figure,
    frame: Frame,
    layer: usize,
    ink: Ink,
}

pub(super) fn draw_layer(drawing: &mut Drawing, figure: &Figure, layer: usize) {
    let Layer { ink, mark, .. } = &figure.layers[layer];
    let mut painter = Painter {
        frame: drawing.frame,
        drawing,
        figure,
        layer,
        ink: *ink,
    };
    match mark {
        Mark::Points(points) => painter.points(points, false),
        Mark::Tiles(points) => painter.points(points, true),
        Mark::Dots(points) => {
            let points: Vec<_> = points.iter().map(|&[x, y]| [x, y, f64::NAN]).collect();
            painter.points(&points, false);
        }
        Mark::Line(points) => painter.line(points, false),
        Mark::Dashes(points) => painter.line(points, true),
        Mark::Boxes(boxes) => painter.boxes(boxes),
        Mark::Heat(heat) => painter.heat(heat),
        Mark::Rings(points) => painter.markers(points, Path::ring),
        Mark::Crosses(points) => painter.markers(points, cross),
    }
}

/// A sample of a layer's marks, for the legend.
pub(super) fn draw_swatch(drawing: &mut Drawing, layer: &Layer, [x, y]: [f64; 2]) {
    let mut path = Path::default();
    let mut width = LINE_WIDTH;
    match layer.mark {
        Mark::Points(_) | Mark::Tiles(_) | Mark::Dots(_) => {
            path.dot([x, y]);
            width = 7.0;
        }
        Mark::Line(_) | Mark::Dashes(_) => path.line([x - 8.0, y], [x + 8.0, y]),
        Mark::Rings(_) => path.ring([x, y], 5.5),
        Mark::Crosses(_) => cross(&mut path, [x, y], 4.5),
        Mark::Boxes(_) | Mark::Heat(_) => {
            path.rectangle([[x - 7.0, x + 7.0], [y + 5.0, y - 5.0]]);
            return drawing.fill(path, layer.ink);
        }
    }
    let dashed = matches!(layer.mark, Mark::Dashes(_));
    drawing.stroke(path, layer.ink, width, dashed);
}

impl Painter<'_> {
    fn pixel(&self, values: [f64; 2]) -> [f64; 2] {
        self.frame.pixel(self.figure.place(values))
    }

    fn offer(&mut self, at: [f64; 2], index: usize) {
        if self.frame.holds(at, 0.5) {
            let layer = self.layer;
            self.drawing.targets.push(Target { at, layer, index });
        }
    }

    /// 0 for a mark without a value, else one more than its step on the colour bar.
    fn shade(&self, value: f64) -> usize {
        match &self.figure.colour {
            Some(axis) if !value.is_nan() => {
                let level = carried(axis.place(value), axis.ends(), [0.0, f64::from(LEVELS)]);
                1 + usize::from((level as u8).min(LEVELS - 1))
            }
            _ => 0,
        }
    }

    fn inks(&self) -> impl Iterator<Item = Ink> + use<> {
        std::iter::once(self.ink).chain((0..LEVELS).map(Ink::Level))
    }

    /// Of dots that would hide each other only the largest is drawn, which bounds the work by the frame's area.
    fn points(&mut self, points: &[[f64; 3]], fill_gaps: bool) {
        let mut visible: Vec<(usize, [f64; 2])> = (points.iter().enumerate())
            .map(|(index, &[x, y, _])| (index, self.pixel([x, y])))
            .filter(|(_, at)| self.frame.holds(*at, 0.5))
            .collect();
        let radius = match visible.len() {
            _ if fill_gaps => (0.62 * spacing(&visible)).clamp(DOT_RADIUS, LARGEST_TILE_RADIUS),
            ..300 => 1.3 * DOT_RADIUS,
            _ => DOT_RADIUS,
        };
        let [[left, _], [_, top]] = self.frame.edges;
        let cells = |length: f64| (length / (0.8 * DOT_RADIUS)) as usize;
        let [columns, rows] = self.frame.size().map(|length| cells(length) + 2);
        let cell = |[x, y]: [f64; 2]| cells(y - top) * columns + cells(x - left);
        let mut largest = vec![usize::MAX; columns * rows];
        for &(index, at) in &visible {
            let holder = &mut largest[cell(at)];
            if (points.get(*holder)).is_none_or(|held| points[index][2] > held[2]) {
                *holder = index;
            }
        }
        visible.retain(|&(index, at)| largest[cell(at)] == index);

        let mut paths = vec![Path::default(); 1 + usize::from(LEVELS)];
        for (index, at) in visible {
            paths[self.shade(points[index][2])].dot(at);
            self.offer(at, index);
        }
        for (path, ink) in paths.into_iter().zip(self.inks()) {
            self.drawing.stroke(path, ink, 2.0 * radius, false);
        }
    }

    fn line(&mut self, points: &[[f64; 2]], dashed: bool) {
        let mut path = Path::default();
        let mut last = [f64::NAN; 2];
        for (index, values) in points.iter().enumerate() {
            let at = self.pixel(*values);
            if let Some([from, to]) = self.frame.clip(last, at) {
                path.line(from, to);
            }
            self.offer(at, index);
            last = at;
        }
        let width = if points.len() > 500 { 1.0 } else { LINE_WIDTH };
        self.drawing.stroke(path, self.ink, width, dashed);
    }

    /// The visible part of a box, in pixels.
    fn edges(&self, [left, right, bottom, top]: [f64; 4]) -> Option<[[f64; 2]; 2]> {
        let [a, b] = [[left, bottom], [right, top]].map(|corner| self.pixel(corner));
        let [[x0, x1], [y1, y0]] = self.frame.edges;
        let across = [a[0].min(b[0]).max(x0), a[0].max(b[0]).min(x1)];
        let upwards = [a[1].max(b[1]).min(y1), a[1].min(b[1]).max(y0)];
        (across[0] < across[1] && upwards[1] < upwards[0]).then_some([across, upwards])
    }

    fn boxes(&mut self, boxes: &[[f64; 4]]) {
        let mut path = Path::default();
        for (index, sides) in boxes.iter().enumerate() {
            if let Some([[left, right], [bottom, top]]) = self.edges(*sides) {
                path.rectangle([[left, right.max(left + 0.3)], [bottom, top]]);
                self.offer([left.midpoint(right), top], index);
            }
        }
        self.drawing.fill(path, self.ink);
    }

    fn heat(&mut self, heat: &Heat) {
        let mut paths = vec![Path::default(); 1 + usize::from(LEVELS)];
        for (index, value) in heat.values.iter().enumerate() {
            let Some(edges) = self.edges(heat.cell(index)).filter(|_| !value.is_nan()) else {
                continue;
            };
            // Cells overlap a little, so that no seams show.
            let [[left, right], [bottom, top]] = edges;
            paths[self.shade(*value)]
                .rectangle([[left - 0.4, right + 0.4], [bottom + 0.4, top - 0.4]]);
            self.offer([left.midpoint(right), top.midpoint(bottom)], index);
        }
        for (path, ink) in paths.into_iter().zip(self.inks()) {
            self.drawing.fill(path, ink);
        }
    }

    fn markers(&mut self, points: &[[f64; 2]], form: fn(&mut Path, [f64; 2], f64)) {
        let mut path = Path::default();
        for (index, values) in points.iter().enumerate() {
            let at = self.pixel(*values);
            if self.frame.holds(at, RING_RADIUS) {
                form(&mut path, at, RING_RADIUS);
                self.offer(at, index);
            }
        }
        self.drawing.stroke(path.clone(), Ink::Paper, 4.0, false);
        self.drawing.stroke(path, self.ink, 2.0, false);
    }
}

fn cross(path: &mut Path, [x, y]: [f64; 2], radius: f64) {
    for [across, down] in [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]] {
        let at = |share: f64| [x + across * share * radius, y + down * share * radius];
        path.line(at(0.7), at(1.5));
    }
}

/// The typical distance from a dot to its nearest neighbour, from a sample of them.
fn spacing(dots: &[(usize, [f64; 2])]) -> f64 {
    let sample = dots.iter().step_by(dots.len().div_ceil(24).max(1));
    let (mut sum, mut count) = (0.0, 0.0);
    for (_, [x, y]) in sample {
        let squares = dots
            .iter()
            .map(|(_, at)| (at[0] - x).powi(2) + (at[1] - y).powi(2));
        let nearest = squares.filter(|square| *square > 0.0).fold(1e4, f64::min);
        (sum, count) = (sum + nearest.ln() / 2.0, count + 1.0);
    }
    (sum / f64::max(count, 1.0)).exp()
}
