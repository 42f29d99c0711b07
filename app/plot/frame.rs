//! The visible part of a figure's plane, and the pixels that it covers.

/// Zooming stops at this share of the whole, well before `f64` runs out of digits.
const SMALLEST_SHARE: f64 = 1e-6;

/// The left and right, then the bottom and top, of a part of the plane. On a log axis they are logarithms.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Window(pub [[f64; 2]; 2]);

impl Window {
    /// Magnified by `factor`, with `centre` staying where it is.
    #[must_use]
    pub fn zoomed(self, factor: f64, centre: [f64; 2]) -> Self {
        Self(
            [0, 1].map(|axis| self.0[axis].map(|end| centre[axis] + (end - centre[axis]) / factor)),
        )
    }

    /// Moved right and up by these shares of its size.
    #[must_use]
    pub fn moved(self, shares: [f64; 2]) -> Self {
        Self([0, 1].map(|axis| {
            let [from, to] = self.0[axis];
            [from, to].map(|end| end + shares[axis] * (to - from))
        }))
    }

    /// Pushed inside `home`; `None` if it then is all of it.
    pub fn within(self, home: Self) -> Option<Self> {
        let mut whole = true;
        let ends = [0, 1].map(|axis| {
            let [start, end] = home.0[axis];
            let [from, to] = self.0[axis].map(|place| (place - start) / (end - start));
            let width = (to - from).abs().clamp(SMALLEST_SHARE, 1.0);
            let first = (from.midpoint(to) - width / 2.0).min(1.0 - width).max(0.0);
            whole &= width > 0.999;
            [first, first + width].map(|share| start + share * (end - start))
        });
        (!whole).then_some(Self(ends))
    }
}

/// A window on a rectangle of pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Frame {
    /// The pixels of the left and right, then of the bottom and top edge.
    pub edges: [[f64; 2]; 2],
    /// What they show.
    pub window: Window,
}

impl Frame {
    /// The pixel of a place in the plane.
    pub fn pixel(&self, place: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| carried(place[axis], self.window.0[axis], self.edges[axis]))
    }

    /// The place in the plane at a pixel.
    pub fn place(&self, pixel: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| carried(pixel[axis], self.edges[axis], self.window.0[axis]))
    }

    /// Width and height.
    pub fn size(&self) -> [f64; 2] {
        self.edges.map(|[from, to]| (to - from).abs())
    }

    /// The pixel in the middle.
    pub fn centre(&self) -> [f64; 2] {
        self.edges.map(|[from, to]| from.midpoint(to))
    }

    /// Whether a pixel is inside, or at most `slack` outside.
    pub fn holds(&self, [x, y]: [f64; 2], slack: f64) -> bool {
        let [[left, right], [bottom, top]] = self.edges;
        (left - slack..=right + slack).contains(&x) && (top - slack..=bottom + slack).contains(&y)
    }

    /// The part of a straight line that is inside.
    pub(super) fn clip(&self, from: [f64; 2], to: [f64; 2]) -> Option<[[f64; 2]; 2]> {
        let (mut enter, mut leave) = (0f64, 1f64);
        for axis in 0..2 {
            let run = to[axis] - from[axis];
            let [a, b] = self.edges[axis].map(|edge| (edge - from[axis]) / run);
            if !run.is_finite() {
                return None;
            }
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
        let at = |share: f64| match share {
            1.0 => to,
            _ => [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis])),
        };
        (enter <= leave).then(|| [at(enter), at(leave)])
    }
}

pub(super) fn carried(value: f64, from: [f64; 2], to: [f64; 2]) -> f64 {
    to[0] + (value - from[0]) / (from[1] - from[0]) * (to[1] - to[0])
}
