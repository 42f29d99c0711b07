//! Sums over the segments of a time series. The twin of `shaders/gradient.wgsl`.

use std::f32::consts::PI;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use num_complex::Complex32;

use super::{CpuSeries, along, polynomial, scaled};
use crate::engine::baseband::Layout;
use crate::engine::baseband::tasks::Rotation;
use crate::engine::list::RunSums;

impl CpuSeries<'_> {
    /// By segment, then detector.
    pub fn amplitudes(&mut self, layout: &Layout, detectors: usize) -> Vec<RunSums> {
        let table = &self.shared.table;
        self.antennas.update(table, layout, self.tensors, 1);
        let mut all =
            vec![<RunSums as bytemuck::Zeroable>::zeroed(); layout.segments.len() * detectors];
        for (segment, sums) in layout.segments.iter().zip(all.chunks_mut(detectors)) {
            for at in segment.samples() {
                let ([a, b], [re, im]) = (
                    self.antennas.at(at),
                    self.values.each_ref().map(|own| own[at]),
                );
                let own = &mut sums[table.derivatives[7][at] as usize];
                let terms = [re * a, im * a, re * b, im * b, a * a, b * b, a * b];
                let sums = own.amplitudes.iter_mut().chain(&mut own.matrix);
                sums.zip(terms).for_each(|(sum, term)| *sum += term);
            }
        }
        all
    }

    /// The derivatives by the seven scaled coordinates, and then the sum of 2F.
    pub fn gradient(&mut self, layout: &Layout, rotation: &Rotation) -> [f32; 8] {
        self.antennas
            .update(&self.shared.table, layout, self.tensors, 1);
        dispatch!(Level::new(), simd => self.sum(simd, layout, rotation))
    }

    #[inline(always)]
    fn sum<S: Simd>(&mut self, simd: S, layout: &Layout, rotation: &Rotation) -> [f32; 8] {
        let count = self.shared.table.count();
        self.rotate(rotation, 0..count);
        let mut sums = [0.0; 8];
        for (segment, norm) in layout.segments.iter().zip(&self.antennas.norms) {
            let [a, b] = self
                .antennas
                .patterns
                .each_ref()
                .map(|own| &own[segment.samples()]);
            let [re, im] = self
                .turned
                .each_mut()
                .map(|own| &mut own[segment.samples()]);
            let fa = Complex32::new(dot(simd, re, a), dot(simd, im, a));
            let fb = Complex32::new(dot(simd, re, b), dot(simd, im, b));
            sums[7] += norm.two_f(fa, fb);
            // The best-fitting wave, in a and in b. The real parts become the derivatives by each sample's phase.
            let second = fa * norm.y + fb * norm.z;
            let (in_a, in_b) = (fa * (norm.x * norm.x) + second * norm.y, second * norm.z);
            for ((re, im), (a, b)) in re.iter_mut().zip(&*im).zip(a.iter().zip(b)) {
                let wave = in_a * a + in_b * b;
                *re = 4.0 * PI * (wave.re * im - wave.im * *re);
            }
        }
        let derivatives = &self.shared.table.derivatives;
        let [t, x, y, z] = [0, 4, 5, 6].map(|axis| &derivatives[axis][..count]);
        let [per_cycle, factors] = self.turned.each_mut().map(|own| &mut own[..count]);
        for (sum, position) in sums[4..].iter_mut().zip([x, y, z]) {
            for at in 0..count {
                factors[at] =
                    scaled(position[at]) * (1.0 + polynomial(rotation.slowing, scaled(t[at])));
            }
            *sum = dot(simd, per_cycle, factors);
        }
        for at in 0..count {
            let delay = along(
                [x[at] as f32, y[at] as f32, z[at] as f32],
                rotation.direction,
            );
            factors[at] = scaled(t[at]) + delay * rotation.direction[3];
        }
        for sum in &mut sums[..4] {
            *sum = dot(simd, per_cycle, factors);
            (per_cycle.iter_mut().zip(&*factors)).for_each(|(term, time)| *term *= time);
        }
        sums
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, last_a), (b, last_b)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = f32x16::splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        sums += f32x16::from_slice(simd, a) * f32x16::from_slice(simd, b);
    }
    sums.reduce_sum() + last_a.iter().zip(last_b).map(|(a, b)| a * b).sum::<f32>()
}
