//! One heterodyned time series. The twin of `shaders/heterodyne.wgsl`.

mod gradient;
mod rank;
mod rows;
mod scan;

use std::f32::consts::PI;

use fearless_simd::{Level, dispatch};
use num_complex::Complex32;

use self::rows::{Antennas, Spectra};
use super::demod::{self, LEAST_OFFSET};
use super::turns::turn;
use crate::engine::baseband::Basebands;
use crate::engine::baseband::tables::FULL_SCALE;
use crate::engine::baseband::tasks::{Cell, Rotation, WaveSample};
use crate::engine::stage::phase::cycles_of;
use crate::engine::stage::view::SftView;
use crate::signal::Template;

pub(in crate::engine) struct CpuSeries<'a> {
    shared: &'a Basebands<'a>,
    /// Empty if there is none.
    pub wave: Vec<WaveSample>,
    /// Real and imaginary parts. Those of one SFT add up to its demodulated value.
    values: [Vec<f32>; 2],
    /// The same, as an offset sees them.
    turned: [Vec<f32>; 2],
    /// The template's polarisation tensors.
    tensors: [[f32; 6]; 2],
    antennas: Antennas,
    spectra: Spectra,
}

impl<'a> CpuSeries<'a> {
    pub fn new(shared: &'a Basebands<'a>) -> Self {
        let zeros = || [0, 1].map(|_| vec![0.0; shared.table.count()]);
        Self {
            shared,
            wave: Vec::new(),
            values: zeros(),
            turned: zeros(),
            tensors: Default::default(),
            antennas: Antennas::default(),
            spectra: Spectra::default(),
        }
    }

    pub fn heterodyne(&mut self, template: Template, has_data: bool) {
        let Basebands { table, layouts, .. } = self.shared;
        let cell = Cell::new(table, &layouts[0], template, template.sky);
        self.tensors = [cell.plus, cell.cross];
        let views = self.shared.sequence.views(template);
        dispatch!(Level::new(), simd => self.fill(simd, template, &views, has_data));
    }

    #[inline(always)]
    fn fill<S: fearless_simd::Simd>(
        &mut self,
        simd: S,
        Template { spin, .. }: Template,
        views: &[SftView],
        has_data: bool,
    ) {
        let Basebands {
            sequence, table, ..
        } = self.shared;
        let (kept, terms) = (sequence.data.kept, self.shared.terms as i64);
        let share = (table.per_sft as f32).recip();
        // Each is a wave, with its distance in bins below the template.
        let mut waves: Vec<(Complex32, f32)> = Vec::new();
        let mut parts: Vec<[Complex32; 2]> = Vec::new();
        for (at, view) in views.iter().enumerate() {
            let position_in = |at: usize| views[at].bin_position(spin, sequence.data.sft_duration);
            if has_data {
                sequence.prefetch(at, position_in);
            }
            let position = position_in(at);
            let offset =
                ((position - position.floor()) as f32).clamp(LEAST_OFFSET, 1.0 - LEAST_OFFSET);
            let below = (position as i64).saturating_sub(kept.first);
            let [first, end] = [1 - terms, 1 + terms]
                .map(|tap| below.saturating_add(tap).clamp(0, kept.count as i64));
            let whole = below.saturating_sub(first) as f32;
            let bins = if has_data {
                &sequence.bins(at)[first as usize..end as usize]
            } else {
                &[]
            };
            // The sign refers a bin's phase to the SFT's centre.
            let sign = |bin: i64| (1 - 2 * (kept.first.wrapping_add(bin) & 1)) as f32;
            let mut steady = Complex32::ZERO;
            waves.clear();
            if table.per_sft == 1 {
                let envelope = sign(below) * turn(0.5 * offset).im / PI;
                steady = demod::kernel_sum(simd, bins, whole, offset) * envelope;
            } else {
                let taps = bins.iter().zip(0..);
                waves.extend(
                    taps.map(|(bin, tap)| (bin * sign(first + tap), whole - tap as f32 + offset)),
                );
            }
            waves.extend(self.wave.get(at).map(|wave| {
                let distance =
                    below.saturating_sub(wave.bin.into()) as f32 + (offset - wave.bin_fraction);
                let away = if distance.abs() < LEAST_OFFSET {
                    LEAST_OFFSET
                } else {
                    distance
                };
                (Complex32::new(wave.re, wave.im), away)
            }));
            // Its mean over the first part of the SFT, and the turn to the next part.
            parts.clear();
            parts.extend(waves.iter().map(|&(value, distance)| {
                let half_step = turn(-0.5 * distance * share);
                let mean = turn(0.5 * distance * (1.0 - share)) * (-half_step.im / (PI * distance));
                [value * mean, half_step * half_step]
            }));
            let cycles = -spin.cycles(view.time);
            let unwind = turn((cycles - cycles.floor()) as f32);
            for sample in at * table.per_sft..(at + 1) * table.per_sft {
                let mut sum = steady;
                for [mean, step] in &mut parts {
                    sum += *mean;
                    *mean *= *step;
                }
                sum *= unwind;
                (self.values[0][sample], self.values[1][sample]) = (sum.re, sum.im);
            }
        }
    }

    /// Sets `turned` for some samples.
    #[inline(always)]
    fn rotate(&mut self, rotation: &Rotation, samples: std::ops::Range<usize>) {
        let count = samples.len();
        let derivatives =
            (self.shared.table.derivatives.each_ref()).map(|own| &own[samples.start..][..count]);
        let [re, im] = self
            .values
            .each_ref()
            .map(|own| &own[samples.start..][..count]);
        let [turned_re, turned_im] = self
            .turned
            .each_mut()
            .map(|own| &mut own[samples.start..][..count]);
        rotate(rotation, derivatives, [re, im], turned_re, turned_im);
    }
}

/// The slices are of one length.
#[inline(always)]
fn rotate(
    rotation: &Rotation,
    derivatives: [&[i32]; 8],
    [re, im]: [&[f32]; 2],
    turned_re: &mut [f32],
    turned_im: &mut [f32],
) {
    let count = turned_re.len();
    let [t1, t2, t3, t4, x, y, z, _] = derivatives;
    let (t1, t2, t3, t4) = (&t1[..count], &t2[..count], &t3[..count], &t4[..count]);
    let (x, y, z) = (&x[..count], &y[..count], &z[..count]);
    let (re, im, turned_im) = (&re[..count], &im[..count], &mut turned_im[..count]);
    let rotation = *rotation;
    for at in 0..count {
        let steps = [t1[at], t2[at], t3[at], t4[at], x[at], y[at], z[at]];
        let (mut whole, mut cycles) = (0u32, 0.0);
        for (axis, &steps) in steps.iter().enumerate() {
            whole = whole.wrapping_add((steps as u32).wrapping_mul(rotation.whole[axis]));
            cycles += steps as f32 * rotation.rest[axis];
        }
        let (time, position) = (scaled(t1[at]), [x[at] as f32, y[at] as f32, z[at] as f32]);
        cycles += along(position, rotation.direction) * polynomial(rotation.spin_step, time)
            + along(position, rotation.sky_step) * polynomial(rotation.slowing, time);
        let value = Complex32::new(re[at], im[at]) * turn(-cycles - cycles_of(whole));
        (turned_re[at], turned_im[at]) = (value.re, value.im);
    }
}

#[inline(always)]
fn scaled(derivative: i32) -> f32 {
    derivative as f32 * FULL_SCALE.recip() as f32
}

#[inline(always)]
fn along([x, y, z]: [f32; 3], vector: [f32; 4]) -> f32 {
    x * vector[0] + y * vector[1] + z * vector[2]
}

#[inline(always)]
fn polynomial(c: [f32; 4], x: f32) -> f32 {
    c[0] + x * (c[1] + x * (c[2] + x * c[3]))
}
