//! The whole sky in Hammer's equal-area projection, as seen from inside: east is to the left.

use super::drawing::Path;
use super::{Align, Drawing, Frame, Ink, Text, Window, number};

/// The sky is an ellipse of half-axes 2 and 1; the rest is room for labels.
pub(super) const HOME: Window = Window([[-2.3, 2.1], [-1.1, 1.1]]);

/// The place in the plane of a right ascension from 0 to 24 hours and a declination in degrees.
pub(super) fn project(hours: f64, degrees: f64) -> [f64; 2] {
    let (sin_half, cos_half) = ((12.0 - hours) * 7.5).to_radians().sin_cos();
    let (sin_delta, cos_delta) = degrees.to_radians().sin_cos();
    let scale = (1.0 + cos_delta * cos_half).sqrt();
    [2.0 * cos_delta * sin_half / scale, sin_delta / scale]
}

/// `frame` with its window widened until a step is as long across as upwards.
pub(super) fn undistorted(mut frame: Frame) -> Frame {
    let (size, centre) = (frame.size(), frame.place(frame.centre()));
    let [across, upwards] = frame.window.0.map(|[from, to]| to - from);
    let step = (across / size[0]).max(upwards / size[1]);
    frame.window =
        Window([0, 1].map(|axis| [-0.5, 0.5].map(|side| centre[axis] + side * step * size[axis])));
    frame
}

/// The hours of the meridians and the degrees of the parallels. A magnified map has more.
fn grid_lines(frame: &Frame) -> [Vec<f64>; 2] {
    let [bottom, top] = frame.window.0[1];
    let (hours, degrees) = match top - bottom {
        ..0.2 => (1, 2),
        ..0.8 => (1, 10),
        _ => (4, 30),
    };
    let meridians = (0..=24).step_by(hours).map(f64::from);
    let parallels = (-90..90).step_by(degrees).skip(1).map(f64::from);
    [meridians.collect(), parallels.collect()]
}

/// The visible pieces, in pixels, of a curve that runs from 0 to 1.
fn pieces(frame: &Frame, along: &dyn Fn(f64) -> [f64; 2]) -> Vec<[[f64; 2]; 2]> {
    let at = |step: u8| frame.pixel(along(f64::from(step) / 60.0));
    Vec::from_iter((0..60).filter_map(|step| frame.clip(at(step), at(step + 1))))
}

/// From south to north.
fn meridian(frame: &Frame, hours: f64) -> Vec<[[f64; 2]; 2]> {
    pieces(frame, &|share| project(hours, 180.0 * share - 90.0))
}

/// From left to right.
fn parallel(frame: &Frame, degrees: f64) -> Vec<[[f64; 2]; 2]> {
    pieces(frame, &|share| project(24.0 * (1.0 - share), degrees))
}

pub(super) fn draw_grid(drawing: &mut Drawing) {
    let frame = drawing.frame;
    let (mut grid, mut rim) = (Path::default(), Path::default());
    let [meridians, parallels] = grid_lines(&frame);
    for hours in meridians {
        let path = if hours % 24.0 == 0.0 {
            &mut rim
        } else {
            &mut grid
        };
        (meridian(&frame, hours).into_iter()).for_each(|[from, to]| path.line(from, to));
    }
    for [from, to] in parallels.into_iter().flat_map(|it| parallel(&frame, it)) {
        grid.line(from, to);
    }
    drawing.stroke(grid, Ink::Grid, 1.0, false);
    drawing.stroke(rim, Ink::Muted, 1.0, false);
}

/// A parallel is labelled at its left end, and a meridian where it comes closest to the equator.
pub(super) fn label_grid(drawing: &mut Drawing) {
    let frame = drawing.frame;
    let ([[left, _], [bottom, _]], equator) = (frame.edges, frame.pixel([0.0; 2])[1]);
    let [meridians, parallels] = grid_lines(&frame);
    let mut taken: Vec<[f64; 2]> = Vec::new();
    let mut label = |words: String, [x, y]: [f64; 2], align: Align| {
        if (taken.iter()).all(|other| (other[0] - x).abs() > 34.0 || (other[1] - y).abs() > 12.0) {
            taken.push([x, y]);
            drawing.write(Text {
                outlined: true,
                ..Text::new(&words, [x, y], align, Ink::Muted)
            });
        }
    };
    for degrees in parallels {
        if let Some(&[[x, y], _]) = parallel(&frame, degrees).first() {
            // Outside the rim if that is in view, and else inside the frame.
            let (at, align) = match x > left + 1.0 {
                true => ([x - 6.0, y - degrees / 8.0], Align::End),
                false => ([x + 2.0, y], Align::Start),
            };
            label(format!("{}°", number(degrees, 1.0)), at, align);
        }
    }
    for hours in meridians.into_iter().filter(|hours| hours % 24.0 != 0.0) {
        let points = meridian(&frame, hours).into_iter().flatten();
        let height = |point: &[f64; 2]| (point[1] - equator).abs();
        if let Some([x, y]) = points.min_by(|a, b| height(a).total_cmp(&height(b))) {
            let at = [x, (y + 9.0).min(bottom - 7.0)];
            label(format!("{hours}h"), at, Align::Middle);
        }
    }
}
