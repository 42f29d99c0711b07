//! What clustering gives.

use serde::{Deserialize, Serialize};

use crate::formats::{Provenance, ResultTable};
use crate::study::Parameters;

/// A toplist as distinct candidates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Clustering {
    /// The version of this layout: 1.
    pub format: u32,
    /// The search's inputs. A shell adds its command and what else it read.
    pub provenance: Provenance,
    /// What the toplist is ranked by, as its header names it.
    pub statistic: String,
    /// In alphabetical order.
    pub detectors: Vec<String>,
    /// The mean 2F that Gaussian noise passes, somewhere in the search, with the false-alarm probability.
    pub threshold: f64,
    /// Best first.
    pub clusters: Vec<Cluster>,
    /// What is doubtful in the input.
    pub warnings: Vec<String>,
}

/// Templates with one cause. The values are those of the best of them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cluster {
    /// Its place in the toplist, from 1.
    pub rank: usize,
    /// At the search's reference time.
    #[serde(flatten)]
    pub parameters: Parameters,
    /// The ranking statistic.
    pub value: f32,
    /// Mean 2F, as in the toplist.
    pub two_f: f32,
    /// Each detector's mean 2F, over the segments in which it has data.
    pub detector_two_f: Vec<f32>,
    /// The toplist's templates that belong to it, the best included.
    pub members: usize,
    /// Why it may not be a pulsar; empty if nothing speaks against it.
    pub marks: Vec<Doubt>,
    /// Each mark in words.
    pub reasons: Vec<String>,
}

/// A mark against a candidate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Doubt {
    /// Much of its power comes while it crosses a listed line.
    Line,
    /// One detector alone fits better than all together.
    Detector,
    /// One segment holds most of its power.
    Segment,
    /// Gaussian noise could be as loud.
    Noise,
}

impl Doubt {
    /// Every mark, the gravest first.
    pub const ALL: [Self; 4] = [Self::Line, Self::Detector, Self::Segment, Self::Noise];

    /// One word, as in JSON.
    pub fn name(self) -> &'static str {
        ["line", "detector", "segment", "noise"][self as usize]
    }

    /// A few words, for a table.
    pub fn label(self) -> &'static str {
        ["known line", "one detector", "one segment", "like noise"][self as usize]
    }
}

impl Cluster {
    /// Its marks, for a table.
    pub fn mark_labels(&self) -> String {
        let labels: Vec<_> = self.marks.iter().map(|mark| mark.label()).collect();
        labels.join(", ")
    }
}

impl Clustering {
    /// The candidates that nothing speaks against.
    pub fn unmarked(&self) -> impl Iterator<Item = &Cluster> {
        self.clusters.iter().filter(|it| it.marks.is_empty())
    }

    /// The best row of each cluster of `table`, with columns for its size and its marks. The header keeps the
    /// search's command, so whatever takes a result file takes this.
    pub fn to_table(&self, table: &ResultTable) -> ResultTable {
        let (mut kept, rows) = self.rows_of(table);
        kept.rows.extend(rows);
        kept
    }

    /// That table without its rows, and the rows, best first.
    pub fn rows_of(&self, table: &ResultTable) -> (ResultTable, impl Iterator<Item = Vec<f64>>) {
        let kept = table.column("members").unwrap_or(table.headings.len());
        let ranking = table.ranking();
        let row = move |cluster: &Cluster| {
            let marks = Doubt::ALL.map(|mark| f64::from(u8::from(cluster.marks.contains(&mark))));
            let own = &table.rows[ranking[cluster.rank - 1]][..kept];
            [own, &[cluster.members as f64], &marks].concat()
        };
        let mut headings = table.headings[..kept].to_vec();
        headings.push("members".to_owned());
        headings.extend(Doubt::ALL.map(|mark| format!("mark_{}", mark.name())));
        let record = self.provenance.lines().into_iter();
        let mut comments = table.comments.clone();
        comments.extend(record.map(|line| format!("cluster {line}")));
        let empty = ResultTable {
            statistic: table.statistic,
            headings,
            rows: Vec::new(),
            comments,
        };
        (empty, self.clusters.iter().map(row))
    }
}
