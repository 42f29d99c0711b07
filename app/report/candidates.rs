//! The sections on single candidates.

use super::Study;
use super::document::{Document, Row};
use super::overview::counted;
use crate::Result;
use crate::data::lines::LineList;
use crate::plot::{Figure, number};
use crate::report::charts::{self, statistic_label};
use crate::study::cluster::Cluster;
use crate::study::profile::{Profile, Subject};
use crate::study::{Followed, Parameters, Verdict, WholeSearch};

/// The most survivors that get a section each.
const MOST_SURVIVORS: usize = 200;
/// Other candidates get one while there are fewer than these: marked ones, and unmarked ones.
const DETAILED: [usize; 2] = [3, 10];
const PLACE_HEADINGS: [&str; 4] = ["Frequency (Hz)", "Spin-down (Hz/s)", "α (rad)", "δ (rad)"];
const ORBIT_RESOLUTIONS: [f64; 5] = [1e-4, 0.1, 1.0, 1e-4, 1e-3];

/// A row of the toplist, with its cluster and its follow-up if it has them.
type Detailed<'a> = (Parameters, Option<&'a Cluster>, Option<&'a Followed>);

fn place_cells(place: &Parameters) -> [String; 4] {
    [
        number(place.frequency, 1e-7),
        number(place.f1dot, place.f1dot * 1e-3),
        number(place.alpha, 1e-4),
        number(place.delta, 1e-4),
    ]
}

fn subject(start: Parameters, followed: Option<&Followed>) -> Subject {
    let peak = followed.filter(|it| it.verdict.has_estimates());
    Subject {
        template: peak.map_or(start, |it| it.best).template(),
        coherent: peak.map(|it| it.transient.unwrap_or([0.0, f64::MAX])),
    }
}

fn figures(profile: Option<Profile>, followed: Option<&Followed>, lines: &LineList) -> Vec<Figure> {
    let mut figures = profile.map_or(Vec::new(), |own| charts::profile(&own, lines));
    figures.extend((followed.filter(|it| !it.stages.is_empty())).map(charts::stages));
    figures
}

/// The figures that a report has for the toplist's row `start`.
pub async fn candidate_figures(
    whole: &WholeSearch<'_>,
    start: Parameters,
    followed: Option<&Followed>,
    lines: &LineList,
) -> Result<Vec<Figure>> {
    let profile = whole.profiles(&[subject(start, followed)]).await?.remove(0);
    Ok(figures(profile, followed, lines))
}

impl Study<'_> {
    /// They come last, since a table with them is wider than the page.
    fn orbit_headings(&self) -> &[&'static str] {
        let has_orbits = self.whole.outline.plan.grid.orbits.is_some();
        &charts::ORBIT_LABELS[..if has_orbits { 5 } else { 0 }]
    }

    fn orbit_cells(&self, place: &Parameters) -> impl Iterator<Item = String> + use<> {
        let values = place.orbit.unwrap_or_default().values().into_iter();
        let cells = (values.zip(ORBIT_RESOLUTIONS)).map(|(value, least)| number(value, least));
        cells.take(self.orbit_headings().len())
    }

    /// Those that matter most first: the unmarked, then the rest.
    fn by_interest(&self) -> impl Iterator<Item = &Cluster> {
        let marked = self
            .clustering
            .clusters
            .iter()
            .filter(|it| !it.marks.is_empty());
        self.clustering.unmarked().chain(marked)
    }

    pub(super) fn candidates(&self, document: &mut Document) {
        let clustering = &self.clustering;
        let own_statistic =
            Some(statistic_label(&clustering.statistic)).filter(|label| label != "Mean 2F");
        let mut headings = vec!["Rank".to_owned()];
        headings.extend(PLACE_HEADINGS.map(str::to_owned));
        headings.extend(own_statistic.clone());
        headings.push("Mean 2F".to_owned());
        headings.extend(clustering.detectors.iter().cloned());
        headings.extend(["Templates", "Marks"].map(str::to_owned));
        headings.extend(self.orbit_headings().iter().map(ToString::to_string));
        let row = |cluster: &Cluster| -> Row {
            let mut cells = vec![cluster.rank.to_string()];
            cells.extend(place_cells(&cluster.parameters));
            let value = own_statistic.as_ref().map(|_| &cluster.value);
            let values = value
                .into_iter()
                .chain([&cluster.two_f])
                .chain(&cluster.detector_two_f);
            cells.extend(values.map(|value| number(f64::from(*value), 1e-2)));
            cells.extend([cluster.members.to_string(), cluster.mark_labels()]);
            cells.extend(self.orbit_cells(&cluster.parameters));
            (cells, cluster.marks.is_empty())
        };
        let rows: Vec<Row> = self.by_interest().take(self.request.top).map(row).collect();
        document.text("h2", "Candidates");
        document.text(
            "p",
            &format!(
                "Each row is the best of a group of templates with one cause; unmarked ones come first. \
                 Gaussian noise passes a mean 2F of {:.2} in at most 1 of 100 such searches.",
                clustering.threshold
            ),
        );
        document.table(&headings, &rows, true);
        left_out(document, clustering.clusters.len() - rows.len());
    }

    pub(super) fn follow_ups(&self, document: &mut Document) {
        let Some(follow_up) = &self.follow_up else {
            return;
        };
        let mut followed: Vec<&Followed> = follow_up.kept.candidates.iter().collect();
        followed.sort_by_key(|it| it.verdict);
        let row = |followed: &&Followed| -> Row {
            let cluster = self.cluster_of(followed);
            let mut cells = vec![cluster.map(|it| it.rank.to_string()).unwrap_or_default()];
            cells.extend(place_cells(&followed.best));
            cells.extend([followed.two_f, followed.threshold].map(|value| number(value, 0.1)));
            cells.push(format!("{:.0}%", 100.0 * followed.kept));
            cells.push(followed.verdict.name().to_owned());
            cells.extend(self.orbit_cells(&followed.best));
            (cells, followed.verdict == Verdict::Confirmed)
        };
        let rows: Vec<Row> = followed.iter().take(self.request.top).map(row).collect();
        let headings = [
            &["Rank"][..],
            &PLACE_HEADINGS,
            &["Coherent 2F", "Noise reaches", "Power kept", "Verdict"],
            self.orbit_headings(),
        ];
        let headings: Vec<String> = headings.concat().into_iter().map(str::to_owned).collect();
        document.text("h2", "Follow-up");
        document.text(
            "p",
            "Candidates were searched again with ever longer segments, up to one for all the data. \
             A signal keeps its power on the way, and noise loses it.",
        );
        document.table(&headings, &rows, true);
        left_out(document, follow_up.starts.len() - rows.len());
    }

    fn cluster_of(&self, followed: &Followed) -> Option<&Cluster> {
        (self.clustering.clusters.iter()).find(|it| it.parameters.is_same(&followed.start))
    }

    /// The follow-up's survivors, loudest first, and then the best of the others.
    fn detailed(&self) -> (Vec<Detailed<'_>>, usize) {
        let followed = || self.follow_up.iter().flat_map(|it| &it.kept.candidates);
        let mut survivors = Vec::from_iter(followed().filter(|it| it.verdict.survives()));
        survivors.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(b.two_f.total_cmp(&a.two_f)));
        let shown = survivors.iter().take(MOST_SURVIVORS);
        let mut all =
            Vec::from_iter(shown.map(|&own| (own.start, self.cluster_of(own), Some(own))));
        let unshown = survivors.len() - all.len();
        for cluster in self.by_interest() {
            if all.len() >= DETAILED[usize::from(cluster.marks.is_empty())].min(self.request.top) {
                break;
            }
            let own = followed().find(|it| it.start.is_same(&cluster.parameters));
            if !own.is_some_and(|it| it.verdict.survives()) {
                all.push((cluster.parameters, Some(cluster), own));
            }
        }
        (all, unshown)
    }

    pub(super) async fn details(&self, document: &mut Document) -> Result<()> {
        let (detailed, unshown) = self.detailed();
        let subject = |&(start, _, followed): &Detailed| subject(start, followed);
        let profiles = self
            .whole
            .profiles(&Vec::from_iter(detailed.iter().map(subject)))
            .await?;
        for (index, ((start, cluster, followed), profile)) in
            detailed.into_iter().zip(profiles).enumerate()
        {
            if index == 0 {
                document.text("h2", "One by one");
            }
            let frequency = number(start.frequency, 1e-5);
            let (name, prefix) = match cluster {
                Some(Cluster { rank, .. }) => {
                    (format!("Candidate {rank}"), format!("candidate-{rank}-"))
                }
                None => ("Candidate".to_owned(), format!("survivor-{}-", index + 1)),
            };
            document.text("h3", &format!("{name} at {frequency} Hz"));
            if let Some(cluster) = cluster.filter(|it| !it.reasons.is_empty()) {
                document.text("p", &format!("Marked: {}.", cluster.reasons.join("; ")));
            }
            if let Some(followed) = followed {
                document.text("p", &charts::verdict(followed));
                if followed.verdict.has_estimates() {
                    document.facts(&charts::estimates(followed));
                }
            }
            document.figures(&prefix, figures(profile, followed, &self.request.lines));
        }
        left_out(document, unshown);
        Ok(())
    }
}

fn left_out(document: &mut Document, count: usize) {
    if count > 0 {
        document.text(
            "p class=\"aside\"",
            &format!("Not shown: {}.", counted(count, "further candidate")),
        );
    }
}
