//! The embedded ephemeris: piecewise Chebyshev series for the Earth and the Sun.
//!
//! `native/tools/ephemeris.rs` writes the file. After the magic bytes it holds only integers, each
//! zigzag-coded and stored seven bits a byte, lowest first: the format's version, then for the
//! Earth and for the Sun the first GPS second, the seconds covered, the number of pieces, the
//! terms per series, the coefficients' unit in light-picoseconds, and the coefficients, ordered by
//! term, then axis, then piece.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::vector::Vector;
use super::{GpsTime, Motion};
use crate::demo_only::is_demo_only;

const FILE: &[u8] = include_bytes!("../../public/ephemeris-DE405.bin");
const MAGIC: &[u8] = b"chirpless ephemeris\n";
const VERSION: i64 = 1;

/// The GPS times of the demos and of the test before each search.
const DEMO_TIMES: [i64; 2] = [1_369_900_000, 1_371_500_000];
/// The file with zeros for all other times. They compress to nothing, which saves 85 kB of a first visit to the site.
static EXCERPT: [u8; FILE.len()] = excerpt();

/// The Earth's fit and the Sun's.
pub static EMBEDDED: LazyLock<[Fit; 2]> = LazyLock::new(|| {
    let file = if is_demo_only() { &EXCERPT } else { FILE };
    decode(file).expect("a test decodes the embedded ephemeris")
});

const fn excerpt() -> [u8; FILE.len()] {
    let mut kept = [0; FILE.len()];
    let (mut from, mut to, mut number) = (0, 0, -1 - MAGIC.len() as i64);
    // A body's five leading integers, which are positive. `number` counts from the first of them.
    let mut head = [0; 5];
    while from < FILE.len() {
        let [start, duration, count, terms, _] = head;
        let is_kept = number < 5 || {
            let piece = (number - 5) % count;
            start + duration * piece / count <= DEMO_TIMES[1]
                && start + duration * (piece + 1) / count >= DEMO_TIMES[0]
        };
        let (mut length, mut value) = (0, 0);
        while length == 0 || FILE[from + length - 1] >= 0x80 {
            value |= ((FILE[from + length] & 0x7f) as i64) << (7 * length);
            if is_kept {
                kept[to + length] = FILE[from + length];
            }
            length += 1;
        }
        if 0 <= number && number < 5 {
            head[number as usize] = value >> 1;
        }
        (from, to, number) = (
            from + length,
            to + if is_kept { length } else { 1 },
            number + 1,
        );
        if number > 5 && number == 5 + 3 * count * terms {
            number = 0;
        }
    }
    kept
}

/// One body's position, in pieces of equal length.
#[derive(Debug)]
pub struct Fit {
    start: GpsTime,
    duration: f64,
    pieces: Vec<Vec<Vector>>,
    span: RangeInclusive<GpsTime>,
}

fn decode(file: &[u8]) -> Option<[Fit; 2]> {
    let mut integers = file
        .strip_prefix(MAGIC)?
        .split_inclusive(|byte| byte & 0x80 == 0)
        .map(|bytes| (bytes.iter()).rfold(0, |sum, byte| sum << 7 | i64::from(byte & 0x7f)))
        .map(|zigzag: i64| (zigzag >> 1) ^ -(zigzag & 1));
    if integers.next()? != VERSION {
        return None;
    }
    Some([Fit::decode(&mut integers)?, Fit::decode(&mut integers)?])
}

impl Fit {
    fn decode(integers: &mut impl Iterator<Item = i64>) -> Option<Self> {
        let start = GpsTime::new(integers.next()? as i32, 0);
        let duration = integers.next()? as f64;
        let (count, terms) = (integers.next()? as usize, integers.next()? as usize);
        let unit = integers.next()? as f64 * 1e-12;
        let mut pieces = vec![vec![[0.0; 3]; terms]; count];
        for term in 0..terms {
            for axis in 0..3 {
                for piece in &mut pieces {
                    piece[term][axis] = integers.next()? as f64 * unit;
                }
            }
        }
        let is_kept = |piece: &Vec<Vector>| piece[0] != [0.0; 3];
        let (first, last) = (
            pieces.iter().position(is_kept)?,
            pieces.iter().rposition(is_kept)?,
        );
        let edge = |piece: usize| start.after(duration * piece as f64 / count as f64);
        Some(Self {
            span: edge(first)..=edge(last + 1),
            start,
            duration,
            pieces,
        })
    }

    pub fn span(&self) -> RangeInclusive<GpsTime> {
        self.span.clone()
    }

    /// The motion at a time within the span.
    pub fn motion(&self, time: GpsTime) -> Motion {
        let length = self.duration / self.pieces.len() as f64;
        let index = ((time.since(self.start) / length) as usize).min(self.pieces.len() - 1);
        let x = 2.0 * (time.since(self.start) / length - index as f64) - 1.0;
        // Each pair holds a polynomial's predecessor and itself; T(-1) equals T(1).
        let (mut values, mut slopes) = ([x, 1.0], [1.0, 0.0]);
        let mut motion = Motion::default();
        for coefficients in &self.pieces[index] {
            for (axis, coefficient) in coefficients.iter().enumerate() {
                motion.position[axis] += coefficient * values[1];
                motion.velocity[axis] += coefficient * slopes[1];
            }
            slopes = [
                slopes[1],
                2.0 * x * slopes[1] + (2.0 * values[1] - slopes[0]),
            ];
            values = [values[1], 2.0 * x * values[1] - values[0]];
        }
        motion.velocity = motion.velocity.map(|slope| slope * (2.0 / length));
        motion
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_join_up() {
        for fit in EMBEDDED.iter() {
            let length = fit.duration / fit.pieces.len() as f64;
            for piece in 1..fit.pieces.len() {
                let [before, after] =
                    [-1e-5, 1e-5].map(|t| fit.motion(fit.start.after(piece as f64 * length + t)));
                for axis in 0..3 {
                    assert!((before.position[axis] - after.position[axis]).abs() < 6e-8);
                    assert!((before.velocity[axis] - after.velocity[axis]).abs() < 5e-11);
                }
            }
        }
    }

    #[test]
    fn the_excerpt_is_exact_for_the_demos_and_spans_little_else() {
        for (part, whole) in decode(&EXCERPT).unwrap().iter().zip(&*EMBEDDED) {
            for time in DEMO_TIMES.map(|seconds| GpsTime::new(seconds as i32, 0)) {
                assert!(part.span().contains(&time));
                assert_eq!(part.motion(time), whole.motion(time));
            }
            assert!(part.span().end().since(*part.span().start()) < 2e7);
            assert_eq!(
                whole.span(),
                whole.start..=whole.start.after(whole.duration)
            );
        }
    }

    #[test]
    fn another_version_is_not_misread() {
        let mut file = FILE.to_vec();
        assert!(decode(&file).is_some());
        file[MAGIC.len()] += 2;
        assert!(decode(&file).is_none());
    }
}
