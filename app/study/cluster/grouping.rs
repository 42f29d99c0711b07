//! Decides, from the best template down, whether each has a cause of its own.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::Doubt;
use super::tracks::Track;
use super::vetoes::{NOISE_MEAN, Vetoes, excesses};
use crate::sort::SharedSort;
use crate::study::Trace;

/// A segment is contaminated by a source if the source could give this share of a template's mean excess there.
const LEAKAGE: f64 = 0.25;
/// A template counts as having at least this excess, which bounds the range of every source.
const LEAST_EXCESS: f64 = 0.5;
/// In Hz: the width of a cell, and more than a stretch holds.
const CELL: f64 = 0.005;
const WIDEST: f64 = 10.0;

/// Templates with one cause.
pub(super) struct Group {
    /// The best one's place in the toplist.
    pub leader: usize,
    /// The segments in which no better group disturbs the leader.
    pub clear: Vec<bool>,
    /// Whether the leader is loud only thanks to the other segments.
    pub is_faint_where_clear: bool,
}

/// What makes a group louder than noise: a wave from the sky, or a line.
struct Source {
    group: usize,
    track: Track,
    /// Its excess of 2F in each segment.
    powers: Vec<f64>,
}

/// The better groups' effect on one template.
struct Leakage {
    clear: Vec<bool>,
    /// The group that could give it most, and that excess as a mean over the segments.
    strongest: Option<(usize, f64)>,
}

pub(super) struct Grouping<'a> {
    vetoes: &'a Vetoes<'a>,
    pub groups: Vec<Group>,
    /// Each template's place in the toplist, and its group.
    pub members: Vec<(usize, usize)>,
    sources: Vec<Source>,
    /// For each cell of frequency, the sources that can disturb it.
    cells: BTreeMap<u64, Vec<usize>>,
    /// Templates that were examined, each with its group, by the bits of their frequency and their place.
    examined: BTreeMap<(u64, usize), (Track, usize)>,
}

fn cells([low, high]: [f64; 2]) -> RangeInclusive<u64> {
    let middle = low.midpoint(high);
    let first = (low.max(middle - WIDEST) / CELL) as u64;
    first..=first.max((high.min(middle + WIDEST) / CELL) as u64)
}

impl<'a> Grouping<'a> {
    pub fn new(vetoes: &'a Vetoes<'a>) -> Self {
        Self {
            vetoes,
            groups: Vec::new(),
            members: Vec::new(),
            sources: Vec::new(),
            cells: BTreeMap::new(),
            examined: BTreeMap::new(),
        }
    }

    /// Counts the toplist's next template with an earlier one on the same peak, if there is any.
    pub fn add_to_duplicate(&mut self, place: usize, track: &Track) -> bool {
        let group = self.group_of_duplicate(track);
        self.members.extend(group.map(|group| (place, group)));
        group.is_some()
    }

    /// Takes the next template that is no duplicate. It has a `trace` if it is louder than noise.
    pub fn add(&mut self, place: usize, two_f: f64, track: Track, trace: Option<Trace>) {
        let excess = (two_f - NOISE_MEAN).max(LEAST_EXCESS);
        let leakage = self.leakage(&track, excess);
        let group = match (trace, leakage.strongest) {
            (Some(trace), _) => self.place_loud(place, &track, &trace, leakage),
            (_, Some((group, given))) if given >= excess / 2.0 => group,
            _ => self.new_group(place, leakage.clear, false),
        };
        self.members.push((place, group));
        let (frequency, _) = self.vetoes.geometry.signature(&track);
        self.examined
            .insert((frequency.to_bits(), place), (track, group));
    }

    pub fn group_of_duplicate(&self, track: &Track) -> Option<usize> {
        let geometry = self.vetoes.geometry;
        let (frequency, reach) = geometry.signature(track);
        // Positive numbers are ordered as their bits are.
        let [low, high] =
            [frequency - reach, frequency + reach].map(|end| end.max(f64::MIN_POSITIVE).to_bits());
        let near = self.examined.range((low, 0)..=(high, usize::MAX));
        let duplicates = near.filter(|(_, (other, _))| geometry.are_duplicates(track, other));
        duplicates.map(|(_, (_, group))| *group).min()
    }

    fn leakage(&self, track: &Track, excess: f64) -> Leakage {
        let segments = self.vetoes.geometry.count();
        let mut leakage = Leakage {
            clear: vec![true; segments],
            strongest: None,
        };
        let (first, last) = cells(self.vetoes.geometry.extent(track, f64::INFINITY)).into_inner();
        let mut near = Vec::from_iter(
            self.cells
                .range(first..=last)
                .flat_map(|(_, own)| own)
                .copied(),
        );
        near.shared_sort_by(usize::cmp);
        near.dedup();
        for source in near.into_iter().map(|at| &self.sources[at]) {
            let leaks = self.vetoes.geometry.leaks(&source.track, track);
            let mut given = 0.0;
            for ((leak, power), clear) in leaks.zip(&source.powers).zip(&mut leakage.clear) {
                if leak * power > LEAKAGE * excess {
                    *clear = false;
                    given += leak * power / segments as f64;
                }
            }
            if given > leakage.strongest.map_or(0.0, |(_, most)| most) {
                leakage.strongest = Some((source.group, given));
            }
        }
        leakage
    }

    /// A loud template stands by itself if it is still loud where no better group's track comes near.
    fn place_loud(
        &mut self,
        place: usize,
        track: &Track,
        trace: &Trace,
        leakage: Leakage,
    ) -> usize {
        let (clear, all) = (leakage.clear, vec![true; trace.segments.len()]);
        let [own, whole] = [&clear, &all].map(|which| {
            excesses(trace, which)
                .map(|(_, excess)| excess)
                .sum::<f64>()
        });
        if let Some((group, _)) = leakage.strongest
            && !self.vetoes.is_loud(trace, &clear)
        {
            return if own < 0.75 * whole {
                group
            } else {
                self.new_group(place, clear, true)
            };
        }
        let marks = self.vetoes.apply(track, trace, &clear).marks;
        let (loudest, most) =
            excesses(trace, &clear).fold((0, 0.0), |a, b| if b.1 > a.1 { b } else { a });
        let group = self.groups.len();
        if marks.contains(&Doubt::Line) || marks.contains(&Doubt::Detector) {
            // Other templates meet the same line in other segments.
            self.add_source(Source {
                group,
                track: self.vetoes.geometry.line_under(track, loudest),
                powers: vec![most; all.len()],
            });
        }
        // A template that fits a wave badly in some segment does not show all the power that is there.
        let mean = own / clear.iter().filter(|clear| **clear).count() as f64;
        let power = |(segment, excess): (usize, f64)| {
            if clear[segment] {
                excess.max(mean)
            } else {
                mean
            }
        };
        self.add_source(Source {
            group,
            track: track.clone(),
            powers: excesses(trace, &all).map(power).collect(),
        });
        self.new_group(place, clear, false)
    }

    fn add_source(&mut self, source: Source) {
        let share = LEAKAGE * LEAST_EXCESS / source.powers.iter().copied().fold(1.0, f64::max);
        for cell in cells(self.vetoes.geometry.extent(&source.track, share)) {
            self.cells.entry(cell).or_default().push(self.sources.len());
        }
        self.sources.push(source);
    }

    fn new_group(&mut self, leader: usize, clear: Vec<bool>, is_faint_where_clear: bool) -> usize {
        self.groups.push(Group {
            leader,
            clear,
            is_faint_where_clear,
        });
        self.groups.len() - 1
    }
}
