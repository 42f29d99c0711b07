//! Figures of what a search has found.

use std::f64::consts::{PI, TAU};

use super::axis_around;
use crate::plot::{Axis, Figure, Ink, Mark, Scale};
use crate::stats::distributions::chi2_tail;

/// Sky points that spread further, in radians, are shown on the whole sky.
const WIDEST_PATCH: f64 = 0.7;
const HOURS_PER_RADIAN: f64 = 12.0 / PI;
const CURVE_POINTS: u8 = 120;

/// What the figures need of a template.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Place {
    /// In Hz.
    pub frequency: f64,
    /// In Hz/s.
    pub f1dot: f64,
    /// In radians.
    pub alpha: f64,
    /// In radians.
    pub delta: f64,
    /// The ranking statistic.
    pub value: f64,
    /// Mean 2F.
    pub two_f: f64,
}

/// A histogram of mean 2F over templates that were picked without regard to it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sample {
    /// The first bin starts at 0.
    pub counts: Vec<u32>,
    /// The width of a bin.
    pub step: f64,
}

/// A search so far.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Findings {
    /// The ranking statistic, by its name in a result file.
    pub statistic: String,
    /// Segments of data.
    pub segments: usize,
    /// Templates searched.
    pub templates: f64,
    /// The toplist, best first. It is the first layer of the figures that show it.
    pub best: Vec<Place>,
    /// Right ascension, declination and loudest value of each sky point. Without them the toplist stands in.
    pub sky: Vec<[f64; 3]>,
    /// It may be empty.
    pub sample: Sample,
    /// Templates to ring, and their name.
    pub ringed: (&'static str, Vec<Place>),
    /// The template that the reader has chosen.
    pub chosen: Option<Place>,
}

/// What a reader calls the statistic that a result file names so.
pub fn statistic_label(name: &str) -> String {
    match name {
        "2F" | "<2F>" => "Mean 2F".to_owned(),
        "nc" => "Number count".to_owned(),
        _ => format!("log₁₀ {name}"),
    }
}

impl Findings {
    /// The loudest value at each sky point: on the whole sky, or on plain axes for a small patch.
    pub fn sky_map(&self) -> Figure {
        let listed = self.best.iter().map(|it| [it.alpha, it.delta, it.value]);
        let (sky, caption) = match self.sky.len() {
            0 => (
                listed.collect(),
                "The loudest candidate at each sky point in the toplist.",
            ),
            1 => (self.sky.clone(), "This search covers one point of the sky."),
            _ => (
                self.sky.clone(),
                "The loudest template at each sky point searched.",
            ),
        };
        let first = sky.first().map_or(PI, |point| point[0]).rem_euclid(TAU);
        // A patch may straddle 0 h.
        let unwrapped = |alpha: f64| first + (alpha - first + PI).rem_euclid(TAU) - PI;
        let angles =
            |alpha: f64, delta: f64| [unwrapped(alpha) * HOURS_PER_RADIAN, delta.to_degrees()];
        let marked = self.marked().map(|it| angles(it.alpha, it.delta));
        let mut places: Vec<_> = sky.iter().map(|it| angles(it[0], it[1])).collect();
        let one_point = places.iter().all(|place| *place == places[0]);
        places.extend(marked);
        let mut x = axis_around("Right ascension", "h", Scale::Linear, &places, 0);
        let mut y = axis_around("Declination", "°", Scale::Linear, &places, 1);
        let width = |axis: &Axis| axis.range[1] - axis.range[0];
        let spread = (width(&x) / HOURS_PER_RADIAN).max(width(&y).to_radians());
        let whole_sky = one_point || spread > WIDEST_PATCH;
        if whole_sky {
            (x.range, y.range) = ([0.0, 24.0], [-90.0, 90.0]);
        }
        x.range.reverse();
        let mut figure = Figure::new("Sky", caption, x, y);
        figure.whole_sky = whole_sky;
        let place = |alpha: f64, delta: f64| match angles(alpha, delta) {
            [hours, degrees] if whole_sky => [hours.rem_euclid(24.0), degrees],
            place => place,
        };
        let tile = |&[alpha, delta, value]: &[f64; 3]| {
            let [x, y] = place(alpha, delta);
            [x, y, value]
        };
        let tiles: Vec<_> = sky.iter().map(tile).collect();
        figure.colour = (!one_point).then(|| self.value_axis(&tiles));
        figure.add("", Ink::Series(0), Mark::Tiles(tiles));
        self.mark(&mut figure, &|it| place(it.alpha, it.delta));
        figure
    }

    /// The toplist by frequency and spin-down.
    pub fn spin_map(&self) -> Figure {
        let caption = "The best templates. A signal raises a cluster of neighbouring ones.";
        let mut figure = self.toplist(
            "Frequency and spin-down",
            caption,
            ("Spin-down", "Hz/s"),
            |it| it.f1dot,
        );
        if let Mark::Points(points) = &figure.layers[0].mark {
            figure.colour = Some(self.value_axis(points));
        }
        // With a single spin-down, the axis would magnify the slightest offset of a ring to its whole height.
        if let Some(only) = self.best.first().map(|first| first.f1dot)
            && self.best.iter().all(|it| it.f1dot == only)
        {
            let ([low, high], room) = (figure.y.range, 0.1 * only.abs());
            figure.y.range = [low.min(only - room), high.max(only + room)];
        }
        figure
    }

    /// The toplist's values along the band.
    pub fn band(&self) -> Figure {
        let caption = "The best templates. Signals and lines stand above the noise.";
        let label = statistic_label(&self.statistic);
        self.toplist("Loudness along the band", caption, (&label, ""), |it| {
            it.value
        })
    }

    /// How many templates reach each mean 2F, beside what Gaussian noise gives.
    pub fn distribution(&self) -> Figure {
        let (segments, templates) = (self.segments.max(1) as f64, self.templates.max(1.0));
        let mut loudest: Vec<f64> = self.best.iter().map(|it| it.two_f).collect();
        loudest.sort_unstable_by(|a, b| b.total_cmp(a));
        let tail: Vec<_> = (loudest.iter().zip(1..))
            .map(|(two_f, rank)| [*two_f, f64::from(rank)])
            .collect();

        // A result file does not give the numbers of segments and templates that the noise's curve needs.
        if self.segments == 0 && !tail.is_empty() {
            let mut figure = Figure::new(
                "Distribution of the candidates",
                "Signals and lines form a tail to the right.",
                axis_around("Mean 2F", "", Scale::Linear, &tail, 0),
                axis_around("Candidates this loud", "", Scale::Log, &tail, 1),
            );
            figure.add("", Ink::Series(0), Mark::Dots(tail));
            return figure;
        }

        let deviation = (8.0 / segments).sqrt();
        let left = (4.0 - 3.0 * deviation).max(0.0);
        let noise_ends = 4.0 + 7.0 * deviation + 36.0 / segments;
        let right = 1.05 * loudest.first().map_or(0.0, |it| *it).max(noise_ends);
        let x = if right > 4.0 * noise_ends {
            Axis::new("Mean 2F", "", Scale::Log, [left.max(1.0), 1.15 * right])
        } else {
            Axis::new("Mean 2F", "", Scale::Linear, [left, right])
        };
        let expected = (0..=CURVE_POINTS).map(|step| {
            let two_f =
                left + (1.5 * noise_ends - left) * f64::from(step) / f64::from(CURVE_POINTS);
            [
                two_f,
                templates * chi2_tail(two_f * segments, 4.0 * segments),
            ]
        });
        let mut figure = Figure::new(
            "Against the noise",
            "Noise follows the dashes, or lies below them where neighbouring templates are correlated. \
             Signals and lines stand out to the right.",
            x,
            Axis::new(
                "Templates this loud",
                "",
                Scale::Log,
                [0.4, 3.0 * templates],
            ),
        );
        // A list that was ranked by something else may lack templates of high 2F.
        let name = match self.statistic.as_str() {
            "2F" | "<2F>" => "Toplist",
            _ => "Toplist (a lower bound)",
        };
        let bars = self.sample.above(templates);
        if let (Some(bar), Some(1..)) = (bars.last(), self.sample.counts.last()) {
            figure.caption += &format!(
                " Sampled templates above {:.0} count in the last bar.",
                bar[1]
            );
        }
        if !bars.is_empty() {
            figure.add("Sample, scaled up", Ink::Wash, Mark::Boxes(bars));
        }
        figure.add(name, Ink::Series(0), Mark::Dots(tail));
        figure.add(
            "Gaussian noise",
            Ink::Text,
            Mark::Dashes(expected.collect()),
        );
        figure
    }

    fn toplist(
        &self,
        title: &str,
        caption: &str,
        (label, unit): (&str, &'static str),
        y: fn(&Place) -> f64,
    ) -> Figure {
        let place = |it: &Place| [it.frequency, y(it)];
        let places: Vec<_> = self.best.iter().chain(self.marked()).map(place).collect();
        let mut figure = Figure::new(
            title,
            caption,
            axis_around("Frequency", "Hz", Scale::Linear, &places, 0),
            axis_around(label, unit, Scale::Linear, &places, 1),
        );
        let points = self.best.iter().map(|it| [it.frequency, y(it), it.value]);
        figure.add("", Ink::Series(0), Mark::Points(points.collect()));
        self.mark(&mut figure, &place);
        figure
    }

    fn value_axis(&self, points: &[[f64; 3]]) -> Axis {
        let values: Vec<f64> = points.iter().map(|point| point[2]).collect();
        Axis::over(
            &statistic_label(&self.statistic),
            "",
            Scale::Linear,
            &values,
        )
    }

    fn marked(&self) -> impl Iterator<Item = &Place> {
        self.ringed.1.iter().chain(&self.chosen)
    }

    fn mark(&self, figure: &mut Figure, place: &dyn Fn(&Place) -> [f64; 2]) {
        let (name, ringed) = &self.ringed;
        let (unscored, rings): (Vec<_>, Vec<_>) =
            ringed.iter().map(place).partition(|[_, y]| y.is_nan());
        if !rings.is_empty() {
            figure.add(name, Ink::Highlight, Mark::Rings(rings));
        }
        // A ring at any height would claim a value.
        for [x, _] in unscored {
            let ends = figure.y.range.map(|y| [x, y]);
            figure.add(name, Ink::Highlight, Mark::Dashes(ends.to_vec()));
        }
        if let Some(chosen) = &self.chosen {
            figure.add(
                "Chosen candidate",
                Ink::Text,
                Mark::Crosses(vec![place(chosen)]),
            );
        }
    }
}

impl Sample {
    /// For each bin, a bar as high as the number of all `templates` that are likely to lie above its middle.
    fn above(&self, templates: f64) -> Vec<[f64; 4]> {
        let total: f64 = self.counts.iter().copied().map(f64::from).sum();
        let mut rest = total;
        let mut bars = Vec::new();
        for (bin, count) in (0..).map(f64::from).zip(&self.counts) {
            let count = f64::from(*count);
            if rest > 0.0 {
                let height = (rest - count / 2.0) / total * templates;
                bars.push([bin * self.step, (bin + 1.0) * self.step, 1e-3, height]);
            }
            rest -= count;
        }
        bars
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sky(points: &[[f64; 2]]) -> Figure {
        let sky = points
            .iter()
            .map(|&[alpha, delta]| [alpha, delta, 5.0])
            .collect();
        Findings {
            sky,
            ..Findings::default()
        }
        .sky_map()
    }

    #[test]
    fn a_patch_gets_axes_of_its_own_even_across_zero_hours() {
        assert!(sky(&[]).whole_sky && sky(&[[1.0, 0.5]]).whole_sky);
        assert!(sky(&[[1.0, 0.5], [3.0, 0.5]]).whole_sky);
        let patch = sky(&[[0.05, 0.5], [TAU - 0.05, 0.6]]);
        assert!(!patch.whole_sky);
        assert!((0.38..0.5).contains(&(patch.x.range[0] - patch.x.range[1])));
    }

    #[test]
    fn a_single_spin_down_shows_a_rounding_as_small_and_a_miss_as_large() {
        let at = |f1dot| Place {
            f1dot,
            ..Place::default()
        };
        let offset = |searched: f64| {
            let findings = Findings {
                best: vec![at(searched); 2],
                ringed: ("", vec![at(-7.9717e-10)]),
                ..Findings::default()
            };
            let [low, high] = findings.spin_map().y.range;
            (searched + 7.9717e-10) / (high - low)
        };
        assert!(offset(-7.97e-10) < 0.01 && offset(0.0) > 0.8);
    }

    #[test]
    fn a_sample_of_pure_noise_lies_on_the_expected_curve() {
        let tail = |two_f: f64| chi2_tail(10.0 * two_f, 40.0);
        let count = |bin: u8| 1e8 * (tail(0.05 * f64::from(bin)) - tail(0.05 * f64::from(bin + 1)));
        let sample = Sample {
            counts: (0..250).map(|bin| count(bin).round() as u32).collect(),
            step: 0.05,
        };
        let figure = Findings {
            segments: 10,
            templates: 1e10,
            sample,
            ..Findings::default()
        }
        .distribution();
        let (Mark::Boxes(bars), Mark::Dashes(curve)) =
            (&figure.layers[0].mark, &figure.layers[2].mark)
        else {
            panic!("{figure:?}");
        };
        for [two_f, expected] in curve.iter().filter(|point| point[0] < 8.0) {
            let ratio = bars[(two_f / 0.05) as usize][3] / expected;
            assert!((0.92..1.08).contains(&ratio), "{two_f}: {ratio}");
        }
    }
}
