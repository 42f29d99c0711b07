//! A signal that lasts only part of the run (Prix, Giampanis and Messenger 2011, PRD 84, 023007).

use std::ops::Range;

use super::series::Series;
use crate::engine::list::FaFb;

/// The start and the end are first sought among so many times.
const TIMES: usize = 64;
/// A part of the run must have this much more 2F than the whole, and this share more.
const BETTER: [f64; 2] = [20.0, 0.01];
/// Outside it, the signal has at most this share of its amplitude, and nearby SFTs this share of its power.
const OUTSIDE: f64 = 0.5;
/// What choosing a part adds to the 2F that noise reaches.
pub const TRIALS: f64 = 15.0;

/// The SFTs with the highest 2F, if that is clearly above the whole run's, in noise that has `floor` times its expected power.
pub fn best_part(series: &Series, floor: f64) -> Option<Range<usize>> {
    let count = series.data.len();
    let length = count.div_ceil(TIMES);
    let block = |first: usize| series.sum(first..count.min(first + length));
    let blocks = Vec::from_iter((0..count).step_by(length).map(block));
    let (mut part, mut most) = (0..count, 0.0);
    for first in 0..blocks.len() {
        let mut sum = FaFb::default();
        for (last, block) in blocks.iter().enumerate().skip(first) {
            sum = sum + *block;
            let two_f = sum.two_f();
            if two_f > most {
                (part, most) = (first * length..count.min((last + 1) * length), two_f);
            }
        }
    }
    let whole = blocks.into_iter().sum::<FaFb>().two_f();
    if most < (1.0 + BETTER[1]) * whole + BETTER[0] * floor {
        return None;
    }
    // How many of `sfts` in turn give the highest 2F.
    let best_count = |sfts: &mut dyn Iterator<Item = usize>| {
        let (mut sum, mut best) = (FaFb::default(), (1, 0.0));
        for (count, at) in (1..).zip(sfts) {
            sum = sum + series.sum([at]);
            best = if sum.two_f() > best.1 {
                (count, sum.two_f())
            } else {
                best
            };
        }
        best.0
    };
    part.end = part.start + best_count(&mut (part.start..count));
    Some(part.end - best_count(&mut (0..part.end).rev())..part.end)
}

/// Whether the signal is gone outside `part`. A line that the template crosses, or a pulsar after a glitch,
/// is still there at a slightly different frequency.
pub fn is_confined(series: &Series, part: &Range<usize>) -> bool {
    let (count, fit) = (
        series.data.len(),
        series.wave(series.clone().within(part).amplitudes()),
    );
    let outside = |reach: usize| {
        (part.start.saturating_sub(reach)..part.start).chain(part.end..count.min(part.end + reach))
    };
    let (mut matched, mut expected) = (0.0, 0.0);
    for at in outside(count) {
        matched += (fit[at].1.conj() * series.data[at].1).re;
        expected += fit[at].1.norm_sqr();
    }
    let (mut found, mut most, mut noise) = (0.0, 0.0, 0f64);
    for at in outside(part.len()) {
        found += series.data[at].1.norm_sqr();
        (most, noise) = (most + OUTSIDE * fit[at].1.norm_sqr(), noise + 1.0);
    }
    matched < OUTSIDE * expected && found < most + noise + 4.0 * noise.sqrt()
}
