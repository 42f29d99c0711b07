//! Decides, from the best template down, whether each has a cause of its own.

use std::collections::BTreeMap;

use super::Doubt;
use super::marks::{Judge, NOISE_MEAN, excesses};
use super::tracks::Track;
use crate::Result;
use crate::study::Trace;

/// A segment is in a source's shadow if the source could give this share of a template's mean excess there.
const SHADOW: f64 = 0.25;

/// Templates with one cause.
pub(super) struct Group {
    /// The best one's place in the toplist.
    pub leader: usize,
    pub members: usize,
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
struct Shadow {
    clear: Vec<bool>,
    /// The group that could give it most, and that excess as a mean over the segments.
    strongest: Option<(usize, f64)>,
}

pub(super) struct Grouping<'a> {
    judge: &'a Judge<'a>,
    /// Mean 2F above this is more than noise.
    threshold: f64,
    pub groups: Vec<Group>,
    sources: Vec<Source>,
    /// Templates that were examined, each with its group, by the bits of their frequency and their place.
    examined: BTreeMap<(u64, usize), (Track, usize)>,
}

impl<'a> Grouping<'a> {
    pub fn new(judge: &'a Judge<'a>, threshold: f64) -> Self {
        Self {
            judge,
            threshold,
            groups: Vec::new(),
            sources: Vec::new(),
            examined: BTreeMap::new(),
        }
    }

    /// Takes the toplist's next template. `trace` is costly, and is called only for one that is loud and new.
    pub fn add(
        &mut self,
        place: usize,
        two_f: f64,
        track: Track,
        trace: &dyn Fn() -> Result<Trace>,
    ) -> Result<()> {
        if let Some(group) = self.group_of_twin(&track) {
            self.groups[group].members += 1;
            return Ok(());
        }
        let excess = two_f - NOISE_MEAN;
        let shadow = self.shadow(&track, excess);
        let group = match shadow.strongest {
            _ if two_f >= self.threshold => self.place_loud(place, &track, &trace()?, shadow),
            Some((group, given)) if given >= excess / 2.0 => group,
            _ => self.found(place, shadow.clear, false),
        };
        self.groups[group].members += 1;
        let (frequency, _) = self.judge.stretches.signature(&track);
        self.examined
            .insert((frequency.to_bits(), place), (track, group));
        Ok(())
    }

    fn group_of_twin(&self, track: &Track) -> Option<usize> {
        let stretches = self.judge.stretches;
        let (frequency, reach) = stretches.signature(track);
        // Positive numbers are ordered as their bits are.
        let [low, high] =
            [frequency - reach, frequency + reach].map(|end| end.max(f64::MIN_POSITIVE).to_bits());
        let near = self.examined.range((low, 0)..=(high, usize::MAX));
        let twins = near.filter(|(_, (other, _))| stretches.are_twins(track, other));
        twins.map(|(_, (_, group))| *group).min()
    }

    fn shadow(&self, track: &Track, excess: f64) -> Shadow {
        let segments = self.judge.stretches.count();
        let mut shadow = Shadow {
            clear: vec![true; segments],
            strongest: None,
        };
        for source in &self.sources {
            let leaks = self.judge.stretches.leaks(&source.track, track);
            let mut given = 0.0;
            for ((leak, power), clear) in leaks.zip(&source.powers).zip(&mut shadow.clear) {
                if leak * power > SHADOW * excess {
                    *clear = false;
                    given += leak * power / segments as f64;
                }
            }
            if given > shadow.strongest.map_or(0.0, |(_, most)| most) {
                shadow.strongest = Some((source.group, given));
            }
        }
        shadow
    }

    /// A loud template stands by itself if it is still loud where no better group's track comes near.
    fn place_loud(&mut self, place: usize, track: &Track, trace: &Trace, shadow: Shadow) -> usize {
        let (clear, all) = (shadow.clear, vec![true; trace.segments.len()]);
        let [own, whole] = [&clear, &all].map(|which| {
            excesses(trace, which)
                .map(|(_, excess)| excess)
                .sum::<f64>()
        });
        if let Some((group, _)) = shadow.strongest
            && !self.judge.is_loud(trace, &clear)
        {
            return if own < 0.75 * whole {
                group
            } else {
                self.found(place, clear, true)
            };
        }
        let marks = self.judge.judge(track, trace, &clear).marks;
        let (loudest, most) =
            excesses(trace, &clear).fold((0, 0.0), |a, b| if b.1 > a.1 { b } else { a });
        let group = self.groups.len();
        if marks.contains(&Doubt::Line) || marks.contains(&Doubt::Detector) {
            // Other templates meet the same line in other segments.
            self.sources.push(Source {
                group,
                track: self.judge.stretches.line_under(track, loudest),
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
        self.sources.push(Source {
            group,
            track: track.clone(),
            powers: excesses(trace, &all).map(power).collect(),
        });
        self.found(place, clear, false)
    }

    fn found(&mut self, leader: usize, clear: Vec<bool>, is_faint_where_clear: bool) -> usize {
        self.groups.push(Group {
            leader,
            members: 0,
            clear,
            is_faint_where_clear,
        });
        self.groups.len() - 1
    }
}
