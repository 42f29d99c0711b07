//! Fa, Fb and the antenna-pattern matrix at arbitrary templates. The twin of `shaders/list.wgsl`.

use fearless_simd::{Level, dispatch};

use super::demod::amplitudes;
use crate::astro::SkyFrame;
use crate::data::LocalNoise;
use crate::engine::list::{Batch, OUTSIDE, Run, RunSums, SftSequence};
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
    let (first, frame) = (&sequence.sfts[run.first], SkyFrame::new(template.sky));
    let stored = &sequence.stored[first.stored..][..run.count];
    let mut weights = Vec::from_iter(stored.iter().map(|own| own[1]));
    if let Some((noise, edges)) = noise {
        for (weight, factor) in weights.iter_mut().zip(noise.factors(edges, first.stored)) {
            *weight *= factor.sqrt();
        }
    }
    let mut views = Vec::with_capacity(run.count);
    for ((sft, own), &weight) in first.stream.sfts[first.index..]
        .iter()
        .zip(stored)
        .zip(&weights)
    {
        views.push(SftView::new(sft, own[0], weight, &frame));
    }
    if let Some(orbit) = template.orbit {
        let orbit = orbit.kepler(sequence.reference_time);
        views
            .iter_mut()
            .for_each(|view| *view = view.emitted(&orbit));
    }
    // Every SFT's bins lie in another part of memory, and asking for all at once is faster than waiting for each.
    let bins = &first.stream.bins[first.index * kept.count..];
    let (mut is_inside, mut fetched) = (true, 0);
    for (view, bins) in views.iter().zip(bins.chunks_exact(kept.count)) {
        let position = view.bin_position(template.spin, data.sft_duration) - kept.first as f64;
        is_inside &= (0.0..(kept.count - 1) as f64).contains(&position);
        let middle = position as u32 as usize;
        for place in [middle.wrapping_sub(7), middle, middle.wrapping_add(8)] {
            fetched ^= bins.get(place).map_or(0, |bin| bin.re.to_bits());
        }
    }
    std::hint::black_box(fetched);
    let [fa, fb] = amplitudes(data, terms, bins, &views, template.spin);
    let AntennaMatrix { a, b, c } = AntennaMatrix::of(views.iter().map(|view| view.antenna));
    RunSums {
        amplitudes: [fa.re, fa.im, fb.re, fb.im],
        matrix: [a, b, c].map(|sum| sum as f32),
        weight: match is_inside {
            true => weights.iter().map(|own| own * own).sum::<f64>() as f32,
            false => OUTSIDE,
        },
    }
}
