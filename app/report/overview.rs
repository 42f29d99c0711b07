//! The sections on the search as a whole.

use std::collections::BTreeSet;

use super::Study;
use super::document::Document;
use super::limits::rough;
use crate::astro::{GpsTime, Spin};
use crate::formats::{rounded, statistic_name};
use crate::plot::{Ink, Mark, number};
use crate::report::charts::{self, Findings, Place, statistic_label};
use crate::signal::Template;
use crate::study::Verdict;
use crate::study::cluster::Ranked;

/// The figures show so many of the best templates, and the best in each of so many bands.
const MOST_SHOWN: usize = 30_000;
const CELLS: f64 = 2000.0;

pub(super) fn counted(count: usize, thing: &str) -> String {
    match count {
        0 => format!("no {thing}s"),
        1 => format!("1 {thing}"),
        _ => format!("{count} {thing}s"),
    }
}

fn utc(gps: f64) -> String {
    format!("{} UTC", GpsTime::from_secs_f64(gps.round()).to_utc())
}

impl Study<'_> {
    pub(super) fn summary(&self, document: &mut Document) {
        let followed = self.follow_up.iter().flat_map(|own| &own.kept.warnings);
        let mut warnings = Vec::from_iter(&self.clustering.warnings);
        warnings.extend(followed.filter(|own| !self.clustering.warnings.contains(own)));
        for warning in warnings {
            document.text("p class=\"warning\"", &format!("Warning: {warning}"));
        }
        let mut lead = format!(
            "The search’s best {} make {}. ",
            counted(self.request.table.rows.len(), "template"),
            counted(self.clustering.clusters.len(), "distinct candidate")
        );
        lead += &match self.clustering.unmarked().count() {
            0 => {
                "None is both louder than noise and free of the marks of a disturbance.".to_owned()
            }
            1 => "One is louder than noise and bears no mark of a disturbance.".to_owned(),
            count => format!("{count} are louder than noise and bear no mark of a disturbance."),
        };
        if let Some(follow_up) = &self.follow_up {
            let (confirmed, all) = (follow_up.count(Verdict::Confirmed), follow_up.starts.len());
            lead += &format!(" Follow-up confirms {confirmed} of {all}.");
            for (verdict, words) in [
                (Verdict::Transient, "last(s) only part of the run"),
                (Verdict::Unmodelled, "fit(s) no isolated pulsar"),
            ] {
                if let count @ 1.. = follow_up.count(verdict) {
                    let words = words.replace("(s)", if count == 1 { "s" } else { "" });
                    lead += &format!(" {} {words}.", counted(count, "other"));
                }
            }
        }
        if let open @ 1.. = self.unfollowed().filter(|own| own.marks.is_empty()).count() {
            lead += &format!(
                " Still to be followed up: {}.",
                counted(open, "unmarked candidate")
            );
        }
        if let Some(outcome) = &self.request.sensitivity {
            let limits = outcome
                .bands
                .iter()
                .filter_map(|band| Some(band.upper_limit?.value));
            let [least, most] =
                [f64::min, f64::max].map(|pick| limits.clone().reduce(pick).map(rough));
            let bands = format!(
                "{} of {}",
                limits.count(),
                counted(outcome.bands.len(), "band")
            );
            lead += &match (least, most, outcome.upper_limit) {
                (Some(least), Some(most), _) if least != most => {
                    format!(" The 90% upper limits on h₀ run from {least} to {most}, in {bands}.")
                }
                (Some(_), _, Some(only)) => format!(
                    " The 90% upper limit on h₀ is {}, in {bands}.",
                    rough(only.value)
                ),
                (.., Some(only)) => format!(" The 90% upper limit on h₀ is {}.", rough(only.value)),
                _ => " No band has an upper limit.".to_owned(),
            };
        }
        document.text("p class=\"lead\"", &lead);
    }

    /// The least and the greatest frequency and spin-downs of the grid, so many `seconds` after its mid-time.
    fn extent(&self, seconds: f64) -> [[f64; 2]; 4] {
        let grid = &self.whole.outline.plan.grid;
        let mut extent = [[f64::MAX, f64::MIN]; 4];
        for coarse in [0, grid.coarse_count() - 1] {
            for fine in [0, grid.fine_count() - 1] {
                for bin in [0, grid.fine_frequencies - 1] {
                    let Spin(spin) = grid.template_spin(coarse, fine, bin).moved(seconds);
                    for ([low, high], value) in extent.iter_mut().zip(spin) {
                        (*low, *high) = (low.min(value), high.max(value));
                    }
                }
            }
        }
        extent
    }

    pub(super) fn set_up(&self, document: &mut Document) {
        let (grid, data) = (&self.whole.outline.plan.grid, &self.data);
        let mut facts = Vec::new();
        let names = [
            ("Frequency", "Hz"),
            ("Spin-down", "Hz/s"),
            ("Second derivative", "Hz/s²"),
            ("Third derivative", "Hz/s³"),
        ];
        let extent = self.extent(grid.reference_time.since(grid.mid_time));
        for (order, ((name, unit), ends)) in names.into_iter().zip(extent).enumerate() {
            let [low, high] = ends.map(|end| {
                if order == 0 {
                    number(end, 1e-4)
                } else {
                    rough(end)
                }
            });
            match low == high {
                true if order > 1 && ends[0] == 0.0 => {}
                true => facts.push((name, format!("{low} {unit}"))),
                false => facts.push((name, format!("{low} to {high} {unit}"))),
            }
        }
        if let Some(orbits) = grid.orbits {
            let range = |[low, high]: [f64; 2]| match [low, high].map(|end| rounded(end, 13)) {
                [low, high] if low == high => low.to_string(),
                [low, high] => format!("{low} to {high}"),
            };
            facts.extend(
                charts::ORBIT_LABELS
                    .into_iter()
                    .zip(orbits.ranges.map(range)),
            );
            facts.push(("Orbits", orbits.count().to_string()));
        }
        let streams = data.segments.iter().flat_map(|segment| &segment.streams);
        let spans = streams.map(|it| it.sfts[it.sfts.len() - 1].start.since(it.sfts[0].start));
        let longest = spans.fold(0.0, f64::max) + data.sft_duration;
        facts.extend([
            ("Sky", counted(grid.sky.len(), "point")),
            ("Templates", rough(grid.template_count() as f64)),
            (
                "Segments",
                format!(
                    "{}, of up to {:.1} h",
                    data.segments.len(),
                    longest / 3600.0
                ),
            ),
            ("Frequency step", format!("{} Hz", rough(grid.steps[0]))),
            (
                "Spin-down step",
                format!("{} Hz/s ÷ {}", rough(grid.steps[1]), grid.refinement[0]),
            ),
            (
                "Ranked by",
                statistic_label(statistic_name(self.request.table.statistic)),
            ),
            (
                "Reference time",
                format!("GPS {}", grid.reference_time.as_secs_f64()),
            ),
        ]);
        document.text("h2", "Set-up");
        document.facts(&facts);
        let settings = self.request.settings.iter();
        let flags: String = settings
            .map(|(name, value)| format!("{name} = {value}\n"))
            .collect();
        document.folded("All flags", &flags);
    }

    pub(super) fn data(&self, document: &mut Document) {
        let (survey, data) = (&self.survey, &self.data);
        let row = |detector: &crate::data::survey::DetectorSurvey| {
            let streams = data.segments.iter().flat_map(|segment| &segment.streams);
            let own = streams.filter(|it| data.detectors[it.detector].name() == detector.name);
            let sfts: usize = own.map(|it| it.sfts.len()).sum();
            let index = data
                .detectors
                .iter()
                .position(|it| it.name() == detector.name);
            let times = detector.spans.concat();
            let cells = vec![
                detector.name.clone(),
                times.first().copied().map(utc).unwrap_or_default(),
                times.last().copied().map(utc).unwrap_or_default(),
                format!("{:.0}%", 100.0 * detector.duty),
                format!("{} of {}", sfts, detector.sfts),
                index.map(|at| rough(self.noises[at])).unwrap_or_default(),
            ];
            (cells, false)
        };
        let sfts = format!("SFTs of {} s searched", survey.sft_duration);
        let headings = [
            "Detector",
            "From",
            "To",
            "Up",
            &sfts,
            "Noise in the band (/√Hz)",
        ]
        .map(str::to_owned);
        document.text("h2", "Data");
        document.table(
            &headings,
            &survey.detectors.iter().map(row).collect::<Vec<_>>(),
            false,
        );

        let mut spectrum = charts::spectrum(survey);
        let [bottom, top] = spectrum.y.range;
        let edges = self.extent(0.0)[0].map(|edge| [[edge, bottom], [edge, top], [f64::NAN; 2]]);
        spectrum.add("Band searched", Ink::Text, Mark::Dashes(edges.concat()));
        document.figures("", vec![spectrum, charts::up_time(survey)]);
    }

    pub(super) fn toplist(&self, document: &mut Document) {
        let (rows, [low, high]) = (Ranked::new(self.request.table), self.extent(0.0)[0]);
        let place = |at: usize| {
            let Template { sky, spin, .. } = rows.template(at);
            Place {
                frequency: spin.0[0],
                f1dot: spin.0[1],
                alpha: sky.alpha,
                delta: sky.delta,
                value: rows.value(at).into(),
                two_f: rows.two_f(at).into(),
            }
        };
        let mut cells = BTreeSet::new();
        let is_shown = |at: &usize| {
            let cell = CELLS * (rows.frequency(*at) - low) / (high - low);
            cells.insert(cell as i64) || *at < MOST_SHOWN
        };
        let best = Vec::from_iter((0..rows.count()).filter(is_shown).map(place));
        let is_thinned = best.len() < rows.count();
        let unmarked = self
            .clustering
            .unmarked()
            .take(self.request.top)
            .map(|it| place(it.rank - 1));
        let mut findings = Findings {
            statistic: self.clustering.statistic.clone(),
            segments: self.data.segments.len(),
            templates: self.whole.outline.plan.grid.template_count() as f64,
            ringed: ("Unmarked candidates", unmarked.collect()),
            best,
            sample: self.sample.clone(),
            ..Findings::default()
        };
        let [sky, spin, band] =
            [Findings::sky_map, Findings::spin_map, Findings::band].map(|chart| chart(&findings));
        findings.best.truncate(MOST_SHOWN);
        document.text("h2", "Toplist");
        if is_thinned {
            let note = format!(
                "The figures show the best {MOST_SHOWN} templates, and the best in each of {CELLS} frequency bands."
            );
            document.text("p class=\"aside\"", &note);
        }
        document.figures("", vec![sky, spin, findings.distribution(), band]);
    }
}
