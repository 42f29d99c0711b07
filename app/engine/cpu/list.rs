//! Fa, Fb and the antenna-pattern matrix at arbitrary templates. The twin of `shaders/list.wgsl`.

use super::demod::amplitudes;
use crate::astro::SkyFrame;
use crate::engine::list::{Run, RunSums, SftSequence};
use crate::engine::stage::view::SftView;
use crate::parallel::*;
use crate::signal::{AntennaMatrix, Template};

/// By template, then run.
pub(in crate::engine) fn sums(
    sequence: &SftSequence,
    terms: usize,
    runs: &[Run],
    templates: &[Template],
) -> Vec<RunSums> {
    let (data, kept) = (sequence.data, sequence.data.kept);
    let band = kept.first as f64..(kept.indices().end - 1) as f64;
    let mut stored = Vec::from_iter(&sequence.sfts);
    sequence
        .sfts
        .iter()
        .for_each(|own| stored[own.stored] = own);
    let sums = |index: usize| {
        let (template, run) = (&templates[index / runs.len()], &runs[index % runs.len()]);
        let (first, frame) = (&sequence.sfts[run.first], SkyFrame::new(template.sky));
        let orbit = (template.orbit).map(|orbit| orbit.kepler(sequence.reference_time));
        let views: Vec<SftView> = (stored[first.stored..][..run.count].iter())
            .map(|own| SftView::new(own.sft, own.time, own.weight, &frame))
            .map(|view| orbit.as_ref().map_or(view, |orbit| view.emitted(orbit)))
            .collect();
        let bins = &first.stream.bins[first.index * kept.count..];
        let [fa, fb] = amplitudes(data, terms, bins, &views, template.spin);
        let AntennaMatrix { a, b, c } = AntennaMatrix::of(views.iter().map(|view| view.antenna));
        let positions =
            (views.iter()).map(|view| view.bin_position(template.spin, data.sft_duration));
        RunSums {
            amplitudes: [fa.re, fa.im, fb.re, fb.im],
            matrix: [a, b, c].map(|sum| sum as f32),
            outside: positions
                .filter(|position| !band.contains(position))
                .count() as f32,
        }
    };
    let all = 0..templates.len() * runs.len();
    all.into_par_iter().map(sums).collect()
}
