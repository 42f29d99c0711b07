//! Figures of upper limits.

use super::axis_around;
use crate::plot::{Axis, Figure, Ink, Mark, Scale};
use crate::study::{BandLimit, BandMark, Measured, Sensitivity, Stage};

/// With more bands, dots and error bars would hide the curve.
const MOST_DOTS: usize = 40;
const GAP: [f64; 2] = [f64::NAN; 2];
/// The efficiency of several bands is counted in steps of this size in ln h0.
const STEP: f64 = 0.115;

/// The limits against frequency, on the ellipticity too if there is a distance, and the efficiency.
pub fn limits(outcome: &Sensitivity) -> Vec<Figure> {
    let caption = "The amplitude at which 90% or 95% of the signals in each band survive the toplist, the vetoes and the follow-up.";
    let strains = |band: &BandLimit| [band.upper_limit, band.upper_limit95];
    let mut figures = vec![by_band(
        outcome,
        ["Upper limits", caption, "Strain h₀"],
        strains,
    )];
    if let Some(distance) = outcome.distance {
        let caption =
            format!("For a star at {distance} kpc with a moment of inertia of 10³⁸ kg m².");
        let ellipticities = |band: &BandLimit| [band.ellipticity, band.ellipticity95];
        figures.push(by_band(
            outcome,
            ["Ellipticity limits", &caption, "Ellipticity"],
            ellipticities,
        ));
    }
    figures.retain(|_| outcome.bands.iter().any(|band| band.upper_limit.is_some()));
    figures.extend((!outcome.trials.is_empty()).then(|| efficiency(outcome)));
    figures
}

fn by_band(
    outcome: &Sensitivity,
    [title, caption, label]: [&str; 3],
    limits: fn(&BandLimit) -> [Option<Measured>; 2],
) -> Figure {
    let (bands, mut layers, mut all) = (&outcome.bands, Vec::new(), Vec::new());
    for (at, name) in ["90%", "95%"].into_iter().enumerate() {
        let (mut steps, mut dots, mut bars) = (Vec::new(), Vec::new(), Vec::new());
        for band in bands {
            let Some(Measured { value, error }) = limits(band)[at] else {
                steps.push(GAP);
                continue;
            };
            steps.extend(band.frequency.map(|edge| [edge, value]));
            if bands.len() <= MOST_DOTS {
                let (middle, factor) = (
                    band.frequency[0].midpoint(band.frequency[1]),
                    (error / value).exp(),
                );
                dots.push([middle, value]);
                bars.extend([[middle, value / factor], [middle, value * factor], GAP]);
            }
        }
        all.extend_from_slice(&steps);
        all.extend_from_slice(&bars);
        let marks = [
            (name, Mark::Line(steps)),
            ("", Mark::Line(bars)),
            ("", Mark::Dots(dots)),
        ];
        layers.extend(marks.map(|(name, mark)| (name, Ink::Series(at), mark)));
    }
    let edges = Vec::from_iter(bands.iter().flat_map(|band| band.frequency));
    let x = Axis::over("Frequency", "Hz", Scale::Linear, &edges);
    let mut figure = Figure::new(
        title,
        caption,
        x,
        axis_around(label, "", Scale::Log, &all, 1),
    );
    let [bottom, top] = figure.y.range;
    for (name, ink, is_signal) in [("No limit", Ink::Grid, false), ("Signal", Ink::Wash, true)] {
        let is_own = |band: &&BandLimit| {
            band.mark
                .is_some_and(|mark| (mark == BandMark::Signal) == is_signal)
        };
        let boxes = (bands.iter().filter(is_own))
            .map(|band| [band.frequency[0], band.frequency[1], bottom, top]);
        let boxes = Vec::from_iter(boxes);
        if !boxes.is_empty() {
            figure.add(name, ink, Mark::Boxes(boxes));
        }
    }
    for (name, ink, mark) in layers {
        figure.add(name, ink, mark);
    }
    figure
}

/// The share of the injections that are left after each stage. Several bands are each scaled by their own limit.
fn efficiency(outcome: &Sensitivity) -> Figure {
    let is_scaled = outcome
        .bands
        .iter()
        .filter(|band| band.upper_limit.is_some())
        .count()
        > 1;
    // By amplitude: all injections, those above the threshold, those without a veto, and those that are confirmed.
    let mut counts = std::collections::BTreeMap::<u64, [f64; 4]>::new();
    let mut scales = (outcome.bands.iter())
        .flat_map(|band| std::iter::repeat_n(band.upper_limit, band.injected));
    for trial in &outcome.trials {
        let amplitude = match (is_scaled, scales.next().flatten()) {
            (false, _) => trial.h0,
            (true, Some(limit)) => (((trial.h0 / limit.value).ln() / STEP).round() * STEP).exp(),
            (true, None) => continue,
        };
        let stages = match trial.lost_at {
            _ if trial.found => 4,
            Some(Stage::FollowUp) => 3,
            Some(Stage::Vetoes) => 2,
            Some(Stage::Toplist) | None => 1,
        };
        let own = counts.entry(amplitude.to_bits()).or_default();
        own[..stages].iter_mut().for_each(|count| *count += 1.0);
    }
    let left = |stage: usize| -> Vec<[f64; 2]> {
        counts
            .iter()
            .map(|(bits, own)| [f64::from_bits(*bits), 100.0 * own[stage] / own[0]])
            .collect()
    };
    let label = if is_scaled {
        "h₀ over its band’s 90% limit"
    } else {
        "Strain h₀"
    };
    let mut figure = Figure::new(
        "Detection efficiency",
        "The share of the injected signals that are left after each stage.",
        axis_around(label, "", Scale::Log, &left(3), 0),
        Axis::new("Signals left", "%", Scale::Linear, [-3.0, 103.0]),
    );
    figure.add(
        "",
        Ink::Muted,
        Mark::Dashes(figure.x.range.map(|h0| [h0, 90.0]).to_vec()),
    );
    figure.add("Toplist", Ink::Series(1), Mark::Line(left(1)));
    figure.add("Vetoes", Ink::Series(2), Mark::Line(left(2)));
    figure.add("Follow-up", Ink::Series(0), Mark::Line(left(3)));
    figure.add("", Ink::Series(0), Mark::Dots(left(3)));
    figure
}
