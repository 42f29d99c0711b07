//! Figures of one candidate.

use super::{axis_around, time_axis};
use crate::plot::{Axis, Figure, Ink, Mark, Scale};
use crate::study::Trace;

const NOISE_MEAN: f64 = 4.0;

/// 2F in each segment, of all detectors and of each.
pub fn per_segment(trace: &Trace) -> Figure {
    let numbered = || (0..).map(f64::from).zip(&trace.segments);
    let bars: Vec<_> = numbered()
        .map(|(at, segment)| [at - 0.4, at + 0.4, 0.0, f64::from(segment.two_f)])
        .collect();
    let dots = |detector: usize| -> Vec<[f64; 2]> {
        let with_data = numbered().filter_map(|(at, segment)| {
            let two_f = (*segment.detector_two_f.get(detector)?)?;
            Some([at, f64::from(two_f)])
        });
        with_data.collect()
    };
    let across = [-0.6, bars.len() as f64 - 0.4];
    let all = (0..trace.detectors.len()).flat_map(dots).map(|dot| dot[1]);
    let top = (all.chain(bars.iter().map(|bar| bar[3]))).fold(2.0 * NOISE_MEAN, f64::max);
    let mut figure = Figure::new(
        "Each segment and detector",
        "A pulsar raises 2F in every segment, and more in the detectors together than in any one.",
        Axis::new("Segment", "", Scale::Whole, across),
        Axis::new("2F", "", Scale::Linear, [0.0, 1.06 * top]),
    );
    let several = trace.detectors.len() > 1;
    let name = if several {
        "Together"
    } else {
        &trace.detectors.concat()
    };
    figure.add(name, Ink::Wash, Mark::Boxes(bars));
    for (index, name) in trace.detectors.iter().enumerate().filter(|_| several) {
        figure.add(name, Ink::Series(index), Mark::Dots(dots(index)));
    }
    let noise = across.map(|at| [at, NOISE_MEAN]).to_vec();
    figure.add("Noise", Ink::Muted, Mark::Dashes(noise));
    figure
}

/// The coherent 2F of all data up to each time, beside what it would be if no power were lost between segments.
pub fn growth(trace: &Trace) -> Figure {
    let times: Vec<_> = trace.growth.iter().map(|point| point[0]).collect();
    let (x, days) = time_axis(&times);
    let coherent: Vec<_> = (trace.growth.iter())
        .map(|&[time, two_f]| [days(time), two_f])
        .collect();
    let mut sum = NOISE_MEAN;
    let mut summed = Vec::new();
    for segment in &trace.segments {
        // At its centre, half of a segment's power has arrived.
        let excess = f64::from(segment.two_f) - NOISE_MEAN;
        summed.push([days(segment.centre), sum + excess / 2.0]);
        sum += excess;
    }
    summed.insert(0, [x.range[0], NOISE_MEAN]);
    summed.push([x.range[1], sum]);
    let all = [&coherent[..], &summed, &[[0.0; 2]]].concat();
    let mut figure = Figure::new(
        "Growth of 2F with time",
        "A pulsar’s 2F grows with time. The coherent 2F grows only while the template stays in phase with it.",
        x,
        axis_around("2F so far", "", Scale::Linear, &all, 1),
    );
    figure.add("Sum of segments", Ink::Series(0), Mark::Line(summed));
    figure.add("Fully coherent", Ink::Text, Mark::Line(coherent));
    figure
}
