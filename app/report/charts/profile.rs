//! Figures by which one candidate is reviewed.

use super::{axis_around, growth, per_segment, time_axis};
use crate::data::lines::LineList;
use crate::plot::{Axis, Figure, Ink, Mark, Scale};
use crate::study::profile::{Peak, Profile};

/// Its 2F through time and around its peak, and the spectrum beside it with the listed `lines`.
pub(crate) fn profile(profile: &Profile, lines: &LineList) -> Vec<Figure> {
    let names = &profile.trace.detectors;
    let mut figures = vec![per_segment(&profile.trace), growth_by_detector(profile)];
    figures.extend(
        profile
            .peak
            .iter()
            .flat_map(|peak| [cut(peak, names), map(peak)]),
    );
    figures.push(spectrum(profile, lines));
    figures
}

/// Adds each detector's curve.
fn add_detectors(
    figure: &mut Figure,
    names: &[String],
    curves: impl IntoIterator<Item = Vec<[f64; 2]>>,
) {
    for (index, (name, curve)) in names.iter().zip(curves).enumerate() {
        figure.add(name, Ink::Series(index), Mark::Line(curve));
    }
}

fn growth_by_detector(
    Profile {
        trace, growth: own, ..
    }: &Profile,
) -> Figure {
    let mut figure = growth(trace);
    if own.len() > 1 {
        // The first colours are the detectors' in every figure.
        figure.layers[0].ink = Ink::Muted;
        let (_, days) = time_axis(&Vec::from_iter(trace.growth.iter().map(|point| point[0])));
        let in_days = |curve: &Vec<[f64; 2]>| {
            curve
                .iter()
                .map(|&[time, two_f]| [days(time), two_f])
                .collect()
        };
        add_detectors(&mut figure, &trace.detectors, own.iter().map(in_days));
        let highest = own.iter().flatten().map(|point| 1.06 * point[1]);
        figure.y.range[1] = highest.fold(figure.y.range[1], f64::max);
    }
    figure
}

fn cut(Peak { cuts, .. }: &Peak, names: &[String]) -> Figure {
    let offsets = Vec::from_iter(cuts[0].iter().map(|point| point[0]));
    let mut figure = Figure::new(
        "Peak in frequency",
        "A pulsar peaks at the same frequency in every detector. The Earth’s rotation adds lower peaks, 11.6 µHz apart.",
        Axis::over("Frequency offset", "Hz", Scale::Linear, &offsets),
        axis_around(
            "Coherent 2F",
            "",
            Scale::Linear,
            &[cuts.concat(), vec![[0.0; 2]]].concat(),
            1,
        ),
    );
    add_detectors(&mut figure, names, cuts[1..].to_vec());
    if names.len() > 1 {
        figure.add("Together", Ink::Text, Mark::Line(cuts[0].clone()));
    }
    figure
}

fn map(Peak { map, .. }: &Peak) -> Figure {
    let mut figure = Figure::new(
        "Peak in frequency and spin-down",
        "At the best sky position. The offsets hold at the middle of the signal’s time.",
        Axis::new("Frequency offset", "Hz", Scale::Linear, map.x),
        Axis::new("Spin-down offset", "Hz/s", Scale::Linear, map.y),
    );
    figure.colour = Some(Axis::over("Coherent 2F", "", Scale::Linear, &map.values));
    figure.add("", Ink::Series(0), Mark::Heat(map.clone()));
    figure
}

fn spectrum(profile: &Profile, lines: &LineList) -> Figure {
    let points = profile.spectra.concat();
    let frequencies = Vec::from_iter(points.iter().map(|point| point[0]));
    let mut figure = Figure::new(
        "Spectrum at the candidate",
        "The shaded frequencies are those at which the detectors see it. A spike there may be a line, or a very loud signal.",
        Axis::over("Frequency", "Hz", Scale::Linear, &frequencies),
        axis_around("Strain noise", "/√Hz", Scale::Log, &points, 1),
    );
    let ([bottom, top], [left, right]) = (figure.y.range, figure.x.range);
    let ([low, high], margin) = (profile.track, 0.003 * (right - left));
    figure.add(
        "Candidate",
        Ink::Grid,
        Mark::Boxes(vec![[low - margin, high + margin, bottom, top]]),
    );
    let listed = lines.within([left, right]).map(|line| line.frequency);
    let listed = Vec::from_iter(listed.flat_map(|at| [[at, bottom], [at, top], [f64::NAN; 2]]));
    if !listed.is_empty() {
        figure.add("Listed line", Ink::Text, Mark::Dashes(listed));
    }
    add_detectors(
        &mut figure,
        &profile.trace.detectors,
        profile.spectra.clone(),
    );
    figure
}
