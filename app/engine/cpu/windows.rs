//! 2F in transient windows. The twin of `shaders/windows.wgsl`.
//!
//! Double precision needs no fresh sums: a window is the difference of two sums that run to the end of the data.

use std::array::from_fn;

use crate::engine::windows::{Atom, LEAST_DETERMINANT, Length, Line, Mapped, Start, Tile};
use crate::parallel::*;

/// Lengths that one thread takes.
const GROUP: usize = 32;
/// A difference under this share of the sums is rounding: the window has no data.
const ROUNDING: f64 = 1e-11;

/// An [`Atom`]'s values.
type Sums = [f64; 8];

/// Some consecutive lengths.
struct Group {
    /// The highest 2F, and for each start the sum of the likelihoods over that window's.
    two_f: f32,
    by_start: Vec<f64>,
    by_length: Vec<Line>,
    /// By length, if they are kept.
    columns: Vec<Vec<f32>>,
}

pub(in crate::engine) fn map(tile: &Tile) -> Vec<Mapped> {
    let map = |atoms: &Vec<Atom>| {
        let groups = (tile.lengths.par_chunks(GROUP)).map(|own| Group::new(tile, atoms, own));
        let whole = groups
            .collect::<Vec<_>>()
            .into_iter()
            .reduce(|mut all, next| {
                all.add(next.two_f, next.by_start.into_iter());
                all.by_length.extend(next.by_length);
                all.columns.extend(next.columns);
                all
            });
        let Group {
            two_f,
            by_start,
            by_length,
            columns,
        } = whole.expect("a tile has a length");
        let by_start = by_start.into_iter().map(|sum| Line {
            two_f,
            at: 0,
            sum: sum as f32,
        });
        let row = |start| columns.iter().map(move |column: &Vec<f32>| column[start]);
        Mapped {
            lines: by_start.chain(by_length).collect(),
            cells: (0..tile.starts.len()).flat_map(row).collect(),
        }
    };
    tile.atoms.par_iter().map(map).collect()
}

impl Group {
    fn new(tile: &Tile, atoms: &[Atom], lengths: &[Length]) -> Self {
        let mut group = Self {
            two_f: f32::NEG_INFINITY,
            by_start: vec![0.0; tile.starts.len()],
            by_length: Vec::new(),
            columns: Vec::new(),
        };
        let (mut tails, mut summed) = (vec![Sums::default(); atoms.len() + 1], None);
        let mut column = vec![0.0; tile.starts.len()];
        for length in lengths {
            if summed.replace(length.kept) != Some(length.kept) {
                let (weights, mut tail) = (weights(length.kept.into()), Sums::default());
                for (sum, &atom) in tails.iter_mut().zip(atoms).rev() {
                    let atom: [f32; 8] = bytemuck::cast(atom);
                    tail = from_fn(|part| f64::from(atom[part]) + weights[part] * tail[part]);
                    *sum = tail;
                }
            }
            fill(&mut column, &tails, tile.starts, length);
            group
                .columns
                .extend(tile.keeps_cells.then(|| column.clone()));
            let two_f = column.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            let at = column.iter().position(|&own| own == two_f).unwrap_or(0) as u32;
            // Smaller likelihoods add nothing, and would be slow subnormal numbers.
            (column.iter_mut()).for_each(|own| *own = (0.5 * (*own - two_f)).max(-80.0).exp());
            let likelihoods = column.iter().map(|&own| f64::from(own));
            let sum = likelihoods.clone().sum::<f64>() as f32;
            group.by_length.push(Line { two_f, at, sum });
            group.add(two_f, likelihoods);
        }
        group
    }

    /// Adds `likelihoods` by start, which are over that of `two_f`.
    fn add(&mut self, two_f: f32, likelihoods: impl Iterator<Item = f64>) {
        let highest = self.two_f.max(two_f);
        let [old, new] = [self.two_f, two_f].map(|own| (0.5 * f64::from(own - highest)).exp());
        for (sum, likelihood) in self.by_start.iter_mut().zip(likelihoods) {
            *sum = old * *sum + new * likelihood;
        }
        self.two_f = highest;
    }
}

/// 2F at each start.
fn fill(column: &mut [f32], tails: &[Sums], starts: &[Start], length: &Length) {
    let atoms = tails.len() - 1;
    let (mut count, mut at_end) = (0, weights(1.0));
    for (two_f, start) in column.iter_mut().zip(starts) {
        let (first, end) = (start.first as usize, start.end(length, atoms));
        // Beyond the data there is nothing to weigh.
        if length.kept < 1.0 && end < atoms && count != end - first {
            count = end - first;
            at_end = weights(f64::from(length.kept).powf(count as f64));
        }
        let (from, beyond) = (&tails[first], &tails[end]);
        let [a_re, a_im, b_re, b_im, a, b, c, _] =
            from_fn(|part| from[part] - at_end[part] * beyond[part]);
        let (trace, determinant) = (a + b, a * b - c * c);
        let powers = b * (a_re * a_re + a_im * a_im) + a * (b_re * b_re + b_im * b_im);
        let has_data = trace > ROUNDING * (from[4] + from[5]);
        *two_f = match has_data && determinant > LEAST_DETERMINANT * trace * trace {
            true => (2.0 * (powers - 2.0 * c * (a_re * b_re + a_im * b_im)) / determinant) as f32,
            false => 4.0,
        };
    }
}

/// The factors on an atom's values, for one on the wave's `amplitude`.
fn weights(amplitude: f64) -> Sums {
    from_fn(|part| {
        if part < 4 {
            amplitude
        } else {
            amplitude * amplitude
        }
    })
}
