//! The section on upper limits.

use super::Study;
use super::charts;
use super::document::{Document, Row};
use crate::plot::number;
use crate::study::{BandLimit, Losses, Measured, Sensitivity};

/// A longer table is shown on request.
const MOST_ROWS: usize = 40;

pub(super) fn rough(value: f64) -> String {
    number(value, value * 1e-2)
}

/// Where the injections were lost, and what a limit means.
pub fn injection_summary(outcome: &Sensitivity) -> String {
    let (lost, count) = (Losses::of(&outcome.trials), outcome.trials.len());
    format!(
        "Of {count} injected signals, {} stayed below their band’s threshold, {} failed a veto and {} failed the \
         follow-up. A limit is the amplitude at which 90% or 95% survive. Errors are statistical, and exclude calibration.",
        lost.toplist, lost.vetoes, lost.follow_up
    )
}

/// A row of headings, and then each band's limits.
pub fn band_table(outcome: &Sensitivity) -> Vec<Vec<String>> {
    let mut headings = vec![
        "From (Hz)",
        "To (Hz)",
        "Threshold",
        "h₀ 90%",
        "h₀ 95%",
        "Depth (/√Hz)",
    ];
    headings.extend(outcome.distance.iter().flat_map(|_| ["ε 90%", "ε 95%"]));
    let headings = Vec::from_iter(headings.into_iter().chain(["Mark"]).map(str::to_owned));
    let row = |band: &BandLimit| {
        let value = |own: Option<Measured>| own.map(|own| rough(own.value)).unwrap_or_default();
        let limit = |own: Option<Measured>| {
            own.map(|own| {
                format!(
                    "{} ± {:.0}%",
                    rough(own.value),
                    100.0 * own.error / own.value
                )
            })
        };
        let mut cells = Vec::from(band.frequency.map(|edge| number(edge, 1e-4)));
        cells.push((band.threshold.map(|own| number(own, 1e-2))).unwrap_or_default());
        cells.extend(
            [band.upper_limit, band.upper_limit95].map(|own| limit(own).unwrap_or_default()),
        );
        cells.push(value(band.depth));
        cells.extend(
            (outcome.distance.iter())
                .flat_map(|_| [band.ellipticity, band.ellipticity95].map(value)),
        );
        cells.push((band.mark.map(|mark| mark.name().to_owned())).unwrap_or_default());
        cells
    };
    [headings]
        .into_iter()
        .chain(outcome.bands.iter().map(row))
        .collect()
}

impl Study<'_> {
    pub(super) fn limits(&self, document: &mut Document) {
        let Some(outcome) = &self.request.sensitivity else {
            return;
        };
        document.text("h2", "Upper limits");
        document.text("p", &injection_summary(outcome));
        document.figures("", charts::limits(outcome));
        let mut rows = band_table(outcome).into_iter();
        let headings = rows.next().unwrap_or_default();
        let rows: Vec<Row> = rows.map(|cells| (cells, false)).collect();
        let table = |document: &mut Document| {
            document.table(&headings, &rows, true);
            for band in outcome.bands.iter().filter(|band| band.mark.is_some()) {
                let [low, high] = band.frequency;
                document.text(
                    "p class=\"aside\"",
                    &format!("{low} to {high} Hz: {}.", band.reason),
                );
            }
        };
        match rows.len() {
            0 => {}
            1..=MOST_ROWS => table(document),
            count => document.fold(&format!("All {count} bands"), table),
        }
    }
}
