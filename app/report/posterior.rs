//! The section on a candidate's posterior, with its corner plot.

use super::document::Document;
use crate::plot::{Axis, Drawing, Figure, Heat, Ink, Mark, Scale, Theme, number};
use crate::study::{Marginal, Posterior};

const BINS: usize = 20;

/// A report of one posterior alone.
pub fn posterior_report(posterior: &Posterior) -> String {
    let mut document = Document::new("A candidate’s parameters");
    section(&mut document, posterior);
    document.folded(
        "This report’s header",
        &posterior.provenance.lines().join("\n"),
    );
    document.finish().0
}

pub(super) fn section(document: &mut Document, posterior: &Posterior) {
    document.text("h2", "Posterior");
    let (time, two_f) = (posterior.reference_time, posterior.two_f);
    document.text(
        "p",
        &format!(
            "{} The coherent 2F peaks at {two_f:.1}. Values hold at GPS {time}.",
            posterior.convergence()
        ),
    );
    for warning in &posterior.warnings {
        document.text("p class=\"warning\"", &format!("Warning: {warning}."));
    }
    let row = |own: &Marginal| {
        let resolution = (own.interval[1] - own.interval[0]) / 30.0;
        let [median, low, high] =
            [own.median, own.interval[0], own.interval[1]].map(|value| number(value, resolution));
        let (r_hat, effective) = (
            format!("{:.3}", own.r_hat),
            format!("{:.0}", own.effective_samples),
        );
        (
            vec![
                own.name.clone(),
                median,
                low,
                high,
                r_hat,
                effective,
                own.prior.clone(),
            ],
            false,
        )
    };
    let headings = [
        "Parameter",
        "Median",
        "5%",
        "95%",
        "R-hat",
        "Effective samples",
        "Prior",
    ];
    document.table(
        &headings.map(str::to_owned),
        &Vec::from_iter(posterior.parameters.iter().map(row)),
        true,
    );
    if !posterior.fixed.is_empty() {
        let fixed = posterior
            .fixed
            .iter()
            .map(|(name, value)| format!("{name} = {value:?}"));
        document.text(
            "p class=\"aside\"",
            &format!("Fixed: {}.", Vec::from_iter(fixed).join(", ")),
        );
    }
    document.drawing(
        &corner(posterior).to_svg(Theme::Light, "Corner plot of the posterior", ""),
        "The density of each parameter and of each pair. Δ marks an offset from the median in the table.",
    );
}

/// A column of the samples as its axis shows it.
struct Column {
    axis: Axis,
    bins: Vec<Option<usize>>,
}

impl Column {
    fn new(posterior: &Posterior, at: usize) -> Self {
        let Marginal { name, median, .. } = &posterior.parameters[at];
        let is_offset = at + 4 < posterior.parameters.len();
        let (label, origin) = if is_offset {
            (format!("Δ{name}"), *median)
        } else {
            (name.clone(), 0.0)
        };
        let values = Vec::from_iter(posterior.samples.iter().map(|row| row[at] - origin));
        let mut sorted = values.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        let unit = match &**name {
            "frequency" => "Hz",
            "f1dot" => "Hz/s",
            "f2dot" => "Hz/s²",
            "f3dot" => "Hz/s³",
            "orbitasini" | "orbitPeriod" | "orbitTp" => "s",
            "h0" | "cosi" | "orbitEcc" => "",
            _ => "rad",
        };
        let tail = sorted.len() / 1000;
        let axis = Axis::over(
            &label,
            unit,
            Scale::Linear,
            &sorted[tail..sorted.len() - tail],
        );
        let [low, high] = axis.range;
        let bin = |value: &f64| {
            let place = (value - low) / (high - low) * BINS as f64;
            (low..=high)
                .contains(value)
                .then_some((place as usize).min(BINS - 1))
        };
        Self {
            bins: values.iter().map(bin).collect(),
            axis,
        }
    }
}

fn corner(posterior: &Posterior) -> Drawing {
    let count = posterior.parameters.len();
    let columns = Vec::from_iter((0..count).map(|at| Column::new(posterior, at)));
    let panel = |across: usize, down: usize| {
        let (x, y) = (&columns[across], &columns[down]);
        let mut counts = vec![0.0; BINS * if across == down { 1 } else { BINS }];
        for (column, row) in x.bins.iter().zip(&y.bins).filter_map(|(x, y)| x.zip(*y)) {
            counts[column + if across == down { 0 } else { row * BINS }] += 1.0;
        }
        let most = counts.iter().copied().fold(1.0, f64::max);
        let density = Axis::new("", "", Scale::Linear, [0.0, most]);
        let mut figure = Figure::new("", "", x.axis.clone(), y.axis.clone());
        if across == down {
            let edge = |at: usize| {
                x.axis.range[0] + (x.axis.range[1] - x.axis.range[0]) * at as f64 / BINS as f64
            };
            let bars = (0..BINS).map(|at| [edge(at), edge(at + 1), 0.0, 0.95 * counts[at]]);
            figure.y = density;
            figure.add("", Ink::Series(0), Mark::Boxes(bars.collect()));
        } else {
            let values = counts
                .iter()
                .map(|&own| if own > 0.01 * most { own } else { f64::NAN })
                .collect();
            figure.colour = Some(density);
            figure.add(
                "",
                Ink::Text,
                Mark::Heat(Heat {
                    x: x.axis.range,
                    y: y.axis.range,
                    columns: BINS,
                    values,
                }),
            );
        }
        figure
    };
    Figure::triangle(count, panel)
}
