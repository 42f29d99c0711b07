//! The pictures of an inspection.

use super::{DetectorInspection, Inspection};
use crate::plot::{Axis, Figure, Heat, Ink, Mark, Scale};

/// About as many as a picture has pixels across.
const CURVE_POINTS: usize = 1500;

const DAY: f64 = 86400.0;

impl Inspection {
    /// Each figure, with a name for its file.
    pub fn figures(&self) -> Vec<(String, Figure)> {
        let spectrogram =
            |own: &DetectorInspection| (format!("{}-spectrogram", own.name), spectrogram(own));
        let mut figures = vec![("spectrum".to_owned(), self.spectrum())];
        figures.extend(self.detectors.iter().map(spectrogram));
        figures
    }

    fn spectrum(&self) -> Figure {
        let curves: Vec<_> = self.detectors.iter().map(|own| self.curve(own)).collect();
        let amplitudes: Vec<f64> = curves.iter().flatten().map(|point| point[1]).collect();
        let is_wide = self.band[0] > 0.0 && self.band[1] > 10.0 * self.band[0];
        let scale = if is_wide { Scale::Log } else { Scale::Linear };
        let mut figure = Figure::new(
            "Noise spectrum",
            "The noise floor, with the lines and signals that stand out of it.",
            Axis::new("Frequency", "Hz", scale, self.band),
            Axis::over("Strain noise", "/√Hz", Scale::Log, &amplitudes).padded(),
        );
        for (index, (own, curve)) in self.detectors.iter().zip(curves).enumerate() {
            figure.add(&own.name, Ink::Series(index), Mark::Line(curve));
        }
        figure
    }

    /// The floor with the lines on it. Each point is the highest of its bins, so that no line is lost.
    fn curve(&self, own: &DetectorInspection) -> Vec<[f64; 2]> {
        let mut densities = own.spectrum.clone();
        let index = |hertz: f64| ((hertz - self.band[0]) * self.sft_duration).round() as usize;
        for line in own.lines.iter().chain(&own.signals) {
            let bins = index(line.band[0])..=index(line.band[1]);
            for (density, power) in densities[bins.clone()]
                .iter_mut()
                .zip(&own.normalised[bins])
            {
                *density *= power;
            }
        }
        let width = densities.len().div_ceil(CURVE_POINTS);
        let point = |(at, bins): (usize, &[f64])| {
            let highest = bins.iter().copied().fold(0.0, f64::max);
            [self.frequency(at * width + bins.len() / 2), highest.sqrt()]
        };
        densities.chunks(width).enumerate().map(point).collect()
    }
}

fn spectrogram(own: &DetectorInspection) -> Figure {
    let [start, end] = own.spectrogram.x;
    let (unit, seconds) = match end - start {
        ..=DAY => ("s", 1.0),
        _ => ("days", DAY),
    };
    let heat = Heat {
        x: [0.0, (end - start) / seconds],
        ..own.spectrogram.clone()
    };
    let mut figure = Figure::new(
        &format!("{} spectrogram", own.name),
        "Lines are horizontal, noisy times are vertical, and gaps are blank.",
        Axis::new(
            &format!("Time since GPS {start}"),
            unit,
            Scale::Linear,
            heat.x,
        ),
        Axis::new("Frequency", "Hz", Scale::Linear, heat.y),
    );
    figure.colour = Some(Axis::over("Strain", "/√Hz", Scale::Log, &heat.values));
    figure.add("", Ink::Text, Mark::Heat(heat));
    figure
}
