//! The section on how many candidates each stage leaves, and why.

use super::Study;
use super::document::{Document, Row};
use crate::plot::number;
use crate::sort::SharedSort;
use crate::study::cluster::{Cluster, Doubt};
use crate::study::{FollowUpDigest, Verdict};

/// The reasons that are given for each verdict. Rarer ones are counted together.
const MOST_REASONS: usize = 5;
const VETOES: [(Doubt, &str); 3] = [
    (Doubt::Line, "Much of the power comes on a listed line."),
    (
        Doubt::Detector,
        "The detectors do not see it as they would see a wave.",
    ),
    (Doubt::Segment, "One segment holds most of the power."),
];

#[derive(Default)]
struct Funnel {
    left: usize,
    rows: Vec<Row>,
}

impl Funnel {
    fn remove(&mut self, stage: &str, count: usize, why: &str) {
        self.left -= count;
        let cells = [stage, &count.to_string(), &self.left.to_string(), why];
        self.rows.push((cells.map(str::to_owned).into(), false));
    }

    fn state(&mut self, stage: &str, left: String, why: &str, stands_out: bool) {
        self.rows.push((
            [stage, "", &left, why].map(str::to_owned).into(),
            stands_out,
        ));
    }

    /// Removes the candidates with `verdict`, by reason.
    fn judge(&mut self, stage: &str, follow_up: &FollowUpDigest, verdict: Verdict) {
        let own = follow_up
            .counts
            .iter()
            .filter(|((own, _), _)| *own == verdict);
        let mut reasons = Vec::from_iter(own.map(|(_, (count, reason))| (reason, *count)));
        reasons.shared_sort_by(|a, b| b.1.cmp(&a.1));
        let (common, rare) = reasons.split_at(reasons.len().min(MOST_REASONS));
        for &(reason, count) in common {
            let example = if count > 1 { "For example, " } else { "" };
            self.remove(
                stage,
                count,
                &capitalised(&format!("{example}{}.", reason.trim_end_matches('.'))),
            );
        }
        if !rare.is_empty() {
            self.remove(stage, rare.iter().map(|own| own.1).sum(), "Other reasons.");
        }
    }
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    (letters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(letters))
    .collect()
}

impl Study<'_> {
    /// The candidates that no veto removes and that were not followed up.
    pub(super) fn unfollowed(&self) -> impl Iterator<Item = &Cluster> {
        let mut starts = Vec::from_iter(self.follow_up.iter().flat_map(|own| &own.starts));
        starts.shared_sort_by(|a, b| a.frequency.total_cmp(&b.frequency));
        let is_followed = move |cluster: &Cluster| {
            let frequency = cluster.parameters.frequency;
            let near =
                starts[starts.partition_point(|own| own.frequency < frequency - 1e-8)..].iter();
            (near.take_while(|own| own.frequency < frequency + 1e-8))
                .any(|own| own.is_same(&cluster.parameters))
        };
        (self.clustering.clusters.iter()).filter(move |own| !own.is_vetoed() && !is_followed(own))
    }

    pub(super) fn stages(&self, document: &mut Document) {
        let (clusters, rows) = (&self.clustering.clusters, self.request.table.rows.len());
        let templates = self.whole.outline.plan.grid.template_count() as f64;
        let mut funnel = Funnel::default();
        let why = match self.request.table.incomplete() {
            Some(_) => "Templates of the whole search. Only some of them were searched.",
            None => "Templates searched.",
        };
        funnel.state(
            "Search",
            number(templates, (templates * 1e-2).max(1.0)),
            why,
            false,
        );
        funnel.state("Toplist", rows.to_string(), "The best of them.", false);
        funnel.left = rows;
        funnel.remove(
            "Clustering",
            rows - clusters.len(),
            "A better template has the same cause.",
        );
        for (mark, why) in VETOES {
            let count = clusters
                .iter()
                .filter(|own| own.marks.iter().min_by_key(|it| **it as u8) == Some(&mark));
            funnel.remove(&format!("Veto: {}", mark.label()), count.count(), why);
        }
        let (loud, faint): (Vec<&Cluster>, Vec<_>) =
            self.unfollowed().partition(|own| own.marks.is_empty());
        for (count, why) in [
            (faint.len(), "Gaussian noise could be as loud."),
            (loud.len(), "Louder than noise, and still open."),
        ] {
            if count > 0 {
                funnel.remove("Not followed up", count, why);
            }
        }
        if let Some(follow_up) = &self.follow_up {
            let why = match follow_up.starts.len().saturating_sub(funnel.left) {
                0 => String::new(),
                more => format!("With {more} that clustering or a veto had removed."),
            };
            funnel.left = follow_up.starts.len();
            funnel.state("Followed up", funnel.left.to_string(), &why, false);
            for verdict in [
                Verdict::Skipped,
                Verdict::Rejected,
                Verdict::Duplicate,
                Verdict::Inconclusive,
            ] {
                funnel.judge(&capitalised(verdict.name()), follow_up, verdict);
            }
            for (verdict, why) in [
                (
                    Verdict::Unmodelled,
                    "Louder than noise, but fits no isolated pulsar.",
                ),
                (Verdict::Transient, "A signal for only part of the run."),
            ] {
                if let count @ 1.. = follow_up.count(verdict) {
                    funnel.remove(&capitalised(verdict.name()), count, why);
                }
            }
            let why = "Coherent, too loud for Gaussian noise, and not vetoed.";
            funnel.state("Confirmed", funnel.left.to_string(), why, true);
        }
        document.text("h2", "Stages");
        document.table(
            &["Stage", "Removed", "Left", "Why"].map(str::to_owned),
            &funnel.rows,
            true,
        );
    }
}
