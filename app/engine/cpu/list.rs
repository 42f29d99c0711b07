//! Fa, Fb and the antenna-pattern matrix at arbitrary templates. The twin of `shaders/list.wgsl`.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::demod::amplitudes;
use crate::astro::{SkyFrame, SkyPosition};
use crate::data::LocalNoise;
use crate::engine::list::{Batch, OUTSIDE, Run, RunSums, Seen, SftSequence};
use crate::engine::stage::view::SftView;
use crate::parallel::*;
use crate::signal::{AntennaMatrix, Template};

/// By template, then run.
pub(in crate::engine) fn sums(
    sequence: &SftSequence,
    noise: Option<&LocalNoise>,
    terms: usize,
    Batch {
        runs,
        templates,
        edges,
    }: Batch,
) -> Vec<RunSums> {
    let sums = |index: usize| {
        let (own, run) = (index / runs.len(), &runs[index % runs.len()]);
        let noise = noise.zip(edges.map(|edges| edges[own]));
        dispatch!(Level::new(), _ => run_sums(sequence, noise, terms, run, &templates[own]))
    };
    let all = 0..templates.len() * runs.len();
    all.into_par_iter().map(sums).collect()
}

#[inline(always)]
fn run_sums(
    sequence: &SftSequence,
    noise: Option<(&LocalNoise, [u32; 2])>,
    terms: usize,
    run: &Run,
    template: &Template,
) -> RunSums {
    let (data, kept) = (sequence.data, sequence.data.kept);
    let first = &sequence.sfts[run.first];
    let mut views = seen_from(template.sky, sequence, run).1.clone();
    let mut weight = 1.0;
    if let Some((noise, edges)) = noise {
        let factors = noise.factors(edges, first.stored, run.count);
        for (view, factor) in views.iter_mut().zip(&factors) {
            let root = factor.sqrt();
            view.antenna = [view.antenna[0] * root, view.antenna[1] * root];
        }
        let weights = sequence.stored[first.stored..].iter().zip(factors);
        weight = weights
            .map(|(own, factor)| own[1] * own[1] * f64::from(factor))
            .sum();
    }
    if let Some(orbit) = template.orbit {
        let orbit = orbit.kepler(sequence.reference_time);
        for view in &mut views {
            *view = view.emitted(&orbit);
        }
    }
    let bins = &first.stream.bins[first.index * kept.count..];
    let band = kept.first as f64..(kept.indices().end - 1) as f64;
    let is_inside = (views.iter())
        .all(|view| band.contains(&view.bin_position(template.spin, data.sft_duration)));
    let [fa, fb] = amplitudes(data, terms, bins, &views, template.spin);
    let AntennaMatrix { a, b, c } = AntennaMatrix::of(views.iter().map(|view| view.antenna));
    RunSums {
        amplitudes: [fa.re, fa.im, fb.re, fb.im],
        matrix: [a, b, c].map(|sum| sum as f32),
        weight: if is_inside { weight as f32 } else { OUTSIDE },
    }
}

/// Most lists and samplers stay at one sky position for many templates.
#[inline(always)]
fn seen_from(sky: SkyPosition, sequence: &SftSequence, run: &Run) -> Arc<Seen> {
    let (key, latest) = ((sky, sequence.reference_time), || {
        run.views.lock().expect("no holder panics")
    });
    if let Some(seen) = latest().as_ref().filter(|seen| seen.0 == key) {
        return seen.clone();
    }
    let (first, frame) = (&sequence.sfts[run.first], SkyFrame::new(sky));
    let (sfts, mut views) = (
        &first.stream.sfts[first.index..][..run.count],
        Vec::with_capacity(run.count),
    );
    for (sft, &[time, weight]) in sfts.iter().zip(&sequence.stored[first.stored..]) {
        views.push(SftView::new(sft, time, weight, &frame));
    }
    latest().insert(Arc::new((key, views))).clone()
}
