//! 2F around a heterodyned template, against demodulation at each template.

use num_complex::Complex64;

use super::lists::{REFERENCE, SOURCE, year_of_data};
use super::*;
use crate::astro::{SkyPosition, Spin};
use crate::engine::baseband::{Baseband, Basebands, Block, FineGrid, Patch, Ranking, Scan};
use crate::engine::list::Evaluator;
use crate::engine::scoring::Scorer;
use crate::signal::{
    Offset, Template, direction_of, sky_offset, spin_offset, tangents, unit_offset,
};
use crate::stats::Statistic;

const STEP: f64 = 1.5e-6;

fn source() -> Template {
    Template::new(SOURCE.0, SOURCE.1)
}

fn beside(away: f64) -> Template {
    let sky = SkyPosition::new(1.0 + away * 1e-5, 0.5 - away * 1e-5);
    Template::new(
        sky,
        Spin([1000.0 + away * 1e-6, -1e-10 + away * 2e-14, 0.0, 0.0]),
    )
}

fn step(from: Template, to: Template) -> Offset {
    spin_offset(from.spin, to.spin)
        + sky_offset((direction_of(to.sky) - direction_of(from.sky)) * 1000.0)
}

/// The search's segments, and one of all the data.
fn for_scans<'a>(evaluator: &'a Evaluator) -> Basebands<'a> {
    let sequence = &evaluator.sequence;
    let whole = std::iter::once(0..sequence.sfts.len()).collect();
    let layouts = [sequence.segments.clone(), whole].map(|own| (STEP, sequence.metrics(own)));
    Basebands::for_scans(sequence, 8, layouts.into())
}

fn each<T: Send>(
    (evaluator, shared): (&Evaluator, &Basebands),
    count: usize,
    task: impl AsyncFn(usize, &mut Baseband) -> T + Sync,
) -> Vec<T> {
    block_on(shared.each(evaluator, count, &mut |_| (), task)).unwrap()
}

fn assert_close(own: f64, exact: f64, share: f64) {
    assert!(
        (own - exact).abs() <= share * exact.abs(),
        "{own} and {exact}"
    );
}

on_each_engine!(sums_and_gradients_agree_with_the_list);
fn sums_and_gradients_agree_with_the_list(mut device: Device) {
    let data = year_of_data();
    if let Device::Gpu(gpu) = &mut device {
        // The bins then lie in several buffers.
        gpu.largest_buffer = 70 * 8 * data.kept.count as u64;
    }
    let evaluator = block_on(Evaluator::new(&device, &data, REFERENCE, 8)).unwrap();
    let (shared, templates) = (for_scans(&evaluator), [0.0, 1.0, -2.0].map(beside));
    let exact = block_on(evaluator.evaluate(&templates)).unwrap();
    assert!(exact[2].mean_two_f() < 0.9 * exact[0].mean_two_f());
    // More tasks than a GPU has under way, of different lengths.
    each((&evaluator, &shared), 300, async |number, baseband| {
        let (at, [own, whole]) = (number % 3, [0, 1].map(|at| &shared.layouts[at]));
        baseband.heterodyne(templates[at], true);
        let values = baseband.amplitudes(own).await;
        for (own, exact) in values
            .segments()
            .flatten()
            .zip(exact[at].segments().flatten())
        {
            assert!(
                (own.fa - exact.fa).norm() + (own.fb - exact.fb).norm() <= 2e-3 * exact.matrix.a
            );
        }
        if number > 2 {
            return;
        }
        // The baseband keeps its own place between the SFT's bins.
        let offsets = templates.map(|own| step(templates[at], own));
        for ((sum, _), exact) in baseband.gradients(own, &offsets).await.iter().zip(&exact) {
            assert_close(*sum, 3.0 * exact.mean_two_f(), 2e-3);
        }
        let centre = step(templates[at], beside(2e-3));
        let axes = (0..7).map(|axis| {
            unit_offset(axis) * (0.01 / whole.metrics.metric.length(unit_offset(axis)))
        });
        for axis in axes {
            let found = baseband
                .gradients(whole, &[centre, centre + axis, centre - axis])
                .await;
            let difference = 0.5 * (found[1].0 - found[2].0);
            assert!(
                (found[0].1.dot(&axis) - difference).abs() < 2e-5 * found[0].0,
                "{found:?}"
            );
        }
    });
}

on_each_engine!(a_scan_finds_the_source_on_its_lattice);
fn a_scan_finds_the_source_on_its_lattice(device: Device) {
    let data = year_of_data();
    let evaluator = block_on(Evaluator::new(&device, &data, REFERENCE, 8)).unwrap();
    let exact = 3.0 * block_on(evaluator.evaluate(&[source()])).unwrap()[0].mean_two_f();
    let shared = for_scans(&evaluator);
    // The source is at the second block's point (1, 2), and twenty bins down.
    let axes = vec![
        unit_offset(1) * 5e-13,
        sky_offset(tangents(SOURCE.0)[0] * 0.1),
    ];
    let centre = unit_offset(0) * (20.0 * STEP) - axes[0] * 4.0 - axes[1];
    let block = |first, cell| Block {
        corner: [first, -1.0, 0.0, 0.0, 0.0],
        runs: 2,
        cell,
        lattice: 0,
    };
    let scan = [Scan {
        cells: vec![centre, centre + axes[0] * 4.5],
        blocks: vec![block(-1.0, 0), block(3.0, 1)],
        outwards: sky_offset(direction_of(SOURCE.0)),
        sides: [4, 3, 1, 1, 1],
        centre,
        axes,
    }];
    for found in each((&evaluator, &shared), 3, async |_, baseband| {
        baseband.heterodyne(source(), true);
        baseband.scan(&shared.layouts[0], &scan).await
    }) {
        assert_eq!([found[1].point, found[1].bin], [9.0, -20.0]);
        assert_close(found[1].value.into(), exact, 0.06);
        assert!(found[0].value < 0.95 * found[1].value, "{found:?}");
    }
}

on_each_engine!(the_best_fine_template_has_the_statistic_of_the_list);
fn the_best_fine_template_has_the_statistic_of_the_list(device: Device) {
    let data = year_of_data();
    let evaluator = block_on(Evaluator::new(&device, &data, REFERENCE, 8)).unwrap();
    let exact = block_on(evaluator.evaluate(&[source()])).unwrap().remove(0);
    let alone = |parts: &[crate::FaFb]| parts[0].two_f();
    let (sum, in_first) = (
        3.0 * exact.mean_two_f(),
        exact.segments().map(alone).sum::<f64>(),
    );
    let mut scorer: Scorer = bytemuck::Zeroable::zeroed();
    (scorer.segment_share, scorer.line_weights) = (1.0 / 3.0, [0.0, -1e30, -1e30, -1e30]);
    let ranking = Ranking {
        scorer: scorer.ranking_by(Statistic::Bsgl),
        channels: 3,
    };
    // A GPU splits the longer period, and the rows wrap.
    for period in [512, 2048] {
        let grid = FineGrid {
            bins: period - 50,
            extra_bins: 40,
            refinement: [71, 1],
        };
        let shared = Basebands::for_grid(&evaluator.sequence, 8, (grid, STEP), period, 6);
        let coarse =
            |bins: f64, f1dot: f64| unit_offset(0) * (bins * STEP) + unit_offset(1) * f1dot;
        let patch = [Patch {
            sky: SOURCE.0,
            offsets: vec![coarse(-200.0, 3e-9), coarse(-340.0, 0.0)],
            drifts: vec![[-1.0, 0.0], [0.0; 2], [1.0, 0.0]],
        }];
        for (cell, best) in each((&evaluator, &shared), 2, async |_, baseband| {
            baseband.heterodyne(source(), true);
            baseband.rank(&ranking, &patch).await
        }) {
            assert_eq!((cell, best.point, best.bin), (1, 35.0, 300.0));
            assert_close(3.0 * f64::from(best.two_f), sum, 1e-3);
            assert_close(
                best.value.into(),
                0.5 * (sum - in_first) * std::f64::consts::LOG10_E,
                5e-3,
            );
        }
    }
}

on_each_engine!(an_injected_wave_is_found_where_it_is);
fn an_injected_wave_is_found_where_it_is(device: Device) {
    let data = year_of_data();
    let evaluator = block_on(Evaluator::new(&device, &data, REFERENCE, 8)).unwrap();
    let (shared, Template { sky, spin, .. }) = (for_scans(&evaluator), source());
    let wave = Vec::from_iter(evaluator.sequence.views(source()).iter().map(|view| {
        let phase = std::f64::consts::TAU * spin.cycles(view.time).fract();
        (
            view.bin_position(spin, 1800.0),
            Complex64::from_polar(view.antenna[0].into(), phase),
        )
    }));
    let power: f64 = wave.iter().map(|(_, value)| 2.0 * value.norm_sqr()).sum();
    // Half an SFT bin away, a sample keeps 2 / π of it.
    for (hertz, kept) in [(0.0, 1.0), (0.5 / 1800.0, 0.4053)] {
        let template = Template::new(sky, Spin([1000.0 + hertz, -1e-10, 0.0, 0.0]));
        let found = each((&evaluator, &shared), 1, async |_, baseband| {
            baseband.inject(&std::sync::Arc::new(wave.clone()));
            baseband.heterodyne(template, false);
            (baseband.gradients(&shared.layouts[1], &[step(template, source())])).await[0].0
        });
        assert_close(found[0], kept * power, 1e-3);
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn the_loss_of_any_submission_is_noticed() {
    let (device, data) = (gpus(1).remove(0), year_of_data());
    let run = async || {
        let evaluator = Evaluator::new(&device, &data, REFERENCE, 8).await?;
        evaluator.evaluate(&[source()]).await?;
        let shared = for_scans(&evaluator);
        let task = async |_, baseband: &mut Baseband| {
            baseband.heterodyne(source(), true);
            baseband.amplitudes(&shared.layouts[0]).await
        };
        shared
            .each(&evaluator, 1, &mut |_| (), task)
            .await
            .map(drop)
    };
    lose_each_submission(&device, || block_on(run()));
}
