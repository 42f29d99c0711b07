//! The whole sky in Hammer's equal-area projection, as seen from inside: east is to the left.

use super::drawing::Path;
use super::{Align, Drawing, Frame, Ink, Text, Window};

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

pub(super) fn draw_grid(drawing: &mut Drawing) {
    let frame = drawing.frame;
    let (mut grid, mut rim) = (Path::default(), Path::default());
    let trace = |path: &mut Path, along: &dyn Fn(f64) -> [f64; 2]| {
        let at = |step: u8| frame.pixel(along(f64::from(step) / 60.0));
        for [from, to] in (0..60).filter_map(|step| frame.clip(at(step), at(step + 1))) {
            path.line(from, to);
        }
    };
    for hours in (0..=24).step_by(4) {
        let path = if hours % 24 == 0 { &mut rim } else { &mut grid };
        trace(path, &|share| {
            project(f64::from(hours), 180.0 * share - 90.0)
        });
    }
    for degrees in [-60.0, -30.0, 0.0, 30.0, 60.0] {
        trace(&mut grid, &|share| project(24.0 * share, degrees));
    }
    drawing.stroke(grid, Ink::Grid, 1.0, false);
    drawing.stroke(rim, Ink::Muted, 1.0, false);
}

pub(super) fn label_grid(drawing: &mut Drawing) {
    let frame = drawing.frame;
    let mut label = |words: &str, place: [f64; 2], [right, down]: [f64; 2], align: Align| {
        let [x, y] = frame.pixel(place);
        if frame.holds([x, y], 0.0) {
            drawing.write(Text {
                outlined: true,
                ..Text::new(words, [x + right, y + down], align, Ink::Muted)
            });
        }
    };
    for (words, degrees) in [
        ("−60°", -60.0),
        ("−30°", -30.0),
        ("0°", 0.0),
        ("30°", 30.0),
        ("60°", 60.0),
    ] {
        label(
            words,
            project(24.0, degrees),
            [-6.0, -degrees / 8.0],
            Align::End,
        );
    }
    let hours: &[u8] = if frame.size()[0] < 300.0 {
        &[4, 12, 20]
    } else {
        &[4, 8, 12, 16, 20]
    };
    for &hours in hours {
        label(
            &format!("{hours}h"),
            project(f64::from(hours), 0.0),
            [0.0, 9.0],
            Align::Middle,
        );
    }
}
