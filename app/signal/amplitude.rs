//! The amplitude parameters of a wave (Jaranowski, Królak and Schutz 1998, PRD 58, 063001).
//!
//! A detector sees the real part of (α a + β b) exp(iΦ), where a and b are its antenna patterns
//! (eqs. 12 and 13 there), and the complex amplitudes α and β hold h0, cos ι, ψ and the initial phase.

use std::ops::Add;

use num_complex::Complex64;

/// α and β for h0 = 1, from the beam patterns F₊ and F× (eqs. 10 and 11).
pub fn complex_amplitudes(cosi: f64, psi: f64, phase: f64) -> [Complex64; 2] {
    in_patterns([0.5 * (1.0 + cosi * cosi), cosi], psi).map(|own| own * Complex64::cis(phase))
}

/// The same for any A₊ and A×, at a phase of 0.
pub fn in_patterns([plus, cross]: [f64; 2], psi: f64) -> [Complex64; 2] {
    let (sin, cos) = (2.0 * psi).sin_cos();
    [(plus * cos, cross * sin), (plus * sin, -cross * cos)].map(|(re, im)| Complex64::new(re, im))
}

/// The antenna-pattern matrix: sums over SFTs of products of the noise-weighted antenna patterns.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct AntennaMatrix {
    /// A = Σ a².
    pub a: f64,
    /// B = Σ b².
    pub b: f64,
    /// C = Σ ab.
    pub c: f64,
}

impl Add for AntennaMatrix {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            a: self.a + other.a,
            b: self.b + other.b,
            c: self.c + other.c,
        }
    }
}

impl AntennaMatrix {
    /// From a and b in each SFT.
    pub(crate) fn of(patterns: impl Iterator<Item = [f32; 2]>) -> Self {
        patterns.fold(Self::default(), |sum, patterns| {
            let [a, b] = patterns.map(f64::from);
            let [a, b, c] = [a * a, b * b, a * b];
            sum + Self { a, b, c }
        })
    }

    /// D = AB − C².
    pub fn determinant(&self) -> f64 {
        self.a * self.b - self.c * self.c
    }

    /// What a wave of unit amplitude adds to 2F: its squared signal-to-noise ratio
    /// (LIGO-T0900149-v6, eqs. 76 and 77).
    pub(crate) fn snr_squared(&self, cosi: f64, psi: f64) -> f64 {
        self.power_of(complex_amplitudes(cosi, psi, 0.0))
    }

    /// The same for any α and β.
    pub(crate) fn power_of(&self, wave: [Complex64; 2]) -> f64 {
        self.product(wave, wave)
    }

    /// The scalar product of two waves.
    pub(crate) fn product(&self, x: [Complex64; 2], y: [Complex64; 2]) -> f64 {
        let of = |i: usize, j: usize| (x[i] * y[j].conj()).re;
        2.0 * (self.a * of(0, 0) + self.b * of(1, 1) + self.c * (of(0, 1) + of(1, 0)))
    }

    /// The α and β of maximum likelihood.
    pub(crate) fn best_amplitudes(&self, fa: Complex64, fb: Complex64) -> [Complex64; 2] {
        let determinant = self.determinant().max(f64::MIN_POSITIVE);
        [fa * self.b - fb * self.c, fb * self.a - fa * self.c].map(|sum| sum / determinant)
    }
}
