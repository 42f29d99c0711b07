//! A follow-up of any length in little memory: its sources, its first candidates, and counts of the rest.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};

use super::{FollowUp, Followed, Parameters, Verdict};
use crate::formats::Provenance;

/// So many candidates are kept whatever their verdict.
const FIRST: usize = 10_000;

/// For each verdict and reason without its numbers: the count, and the first reason in full.
type Counts = BTreeMap<(Verdict, String), (usize, String)>;

/// It is read from the JSON of a [`FollowUp`].
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "Saved")]
pub struct FollowUpDigest {
    /// With the first 10,000 candidates, and any later ones that [survive](Verdict::survives).
    pub kept: FollowUp,
    /// Of all candidates.
    pub(crate) starts: Vec<Parameters>,
    pub(crate) counts: Counts,
}

impl Verdict {
    /// Whether the candidate is a source of its own, louder than noise.
    pub fn survives(self) -> bool {
        matches!(self, Self::Confirmed | Self::Transient | Self::Unmodelled)
    }
}

impl FollowUpDigest {
    /// The candidates with this verdict.
    pub(crate) fn count(&self, verdict: Verdict) -> usize {
        let own = self.counts.iter().filter(|((own, _), _)| *own == verdict);
        own.map(|(_, (count, _))| count).sum()
    }

    fn new(mut kept: FollowUp, candidates: Candidates) -> Self {
        kept.candidates = candidates.kept;
        Self {
            kept,
            starts: candidates.starts,
            counts: candidates.counts,
        }
    }
}

impl From<FollowUp> for FollowUpDigest {
    fn from(mut whole: FollowUp) -> Self {
        let mut candidates = Candidates::default();
        (whole.candidates.drain(..)).for_each(|followed| candidates.add(followed));
        Self::new(whole, candidates)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Saved {
    format: u32,
    provenance: Provenance,
    reference_time: f64,
    detectors: Vec<String>,
    #[serde(default)]
    has_orbits: bool,
    candidates: Candidates,
    warnings: Vec<String>,
}

impl From<Saved> for FollowUpDigest {
    fn from(saved: Saved) -> Self {
        let empty = FollowUp {
            format: saved.format,
            provenance: saved.provenance,
            reference_time: saved.reference_time,
            detectors: saved.detectors,
            has_orbits: saved.has_orbits,
            candidates: Vec::new(),
            warnings: saved.warnings,
        };
        Self::new(empty, saved.candidates)
    }
}

#[derive(Default)]
struct Candidates {
    kept: Vec<Followed>,
    starts: Vec<Parameters>,
    counts: Counts,
}

impl Candidates {
    fn add(&mut self, followed: Followed) {
        let is_number = |word: &str| {
            word.trim_start_matches(['(', '-', '#'])
                .starts_with(char::is_numeric)
        };
        let kind = String::from_iter(followed.reason.split(' ').filter(|word| !is_number(word)));
        let counted = self.counts.entry((followed.verdict, kind));
        counted.or_insert_with(|| (0, followed.reason.clone())).0 += 1;
        self.starts.push(followed.start);
        if self.kept.len() < FIRST || followed.verdict.survives() {
            self.kept.push(followed);
        }
    }
}

impl<'de> Deserialize<'de> for Candidates {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Candidates {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a list of candidates")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(followed) = list.next_element()? {
            self.add(followed);
        }
        Ok(self)
    }
}

#[test]
fn a_long_follow_up_keeps_its_late_sources_and_counts_all() {
    let mut candidates = Candidates::default();
    for at in 0..FIRST + 50 {
        candidates.add(Followed {
            verdict: if at == FIRST + 20 {
                Verdict::Confirmed
            } else {
                Verdict::Rejected
            },
            reason: format!("2F is {at}, in H1"),
            ..Followed::default()
        });
    }
    assert_eq!(
        (candidates.kept.len(), candidates.starts.len()),
        (FIRST + 1, FIRST + 50)
    );
    let counts = Vec::from_iter(candidates.counts.into_values());
    assert_eq!(counts[1..], [(FIRST + 49, "2F is 0, in H1".to_owned())]);
}
