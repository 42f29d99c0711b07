//! Axes, their ticks, and numbers as a reader wants them.

/// Past this many significant figures, the part that all ticks share moves into the axis's title.
const MAX_FIGURES: i32 = 7;
const SUPERSCRIPTS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];

/// How values are spaced and ticked.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Scale {
    /// Evenly.
    #[default]
    Linear,
    /// Evenly, with ticks at whole numbers only.
    Whole,
    /// By their logarithm; values that are not positive are left out.
    Log,
    /// Names at 0, 1, 2 and so on.
    Names(Vec<String>),
}

/// A quantity and the range of it that a figure shows.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Axis {
    /// The quantity.
    pub label: String,
    /// Its unit, or nothing.
    pub unit: String,
    /// The values at the left or bottom, and at the other end.
    pub range: [f64; 2],
    /// The spacing.
    pub scale: Scale,
}

/// The marks along a visible part of an axis.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Ticks {
    /// Each one's place in the plane, and its text.
    pub marks: Vec<(f64, String)>,
    /// The quantity with its unit, and any offset and power of ten that the texts leave out.
    pub title: String,
}

impl Axis {
    /// An axis over exactly `range`.
    pub fn new(label: &str, unit: &'static str, scale: Scale, range: [f64; 2]) -> Self {
        Self {
            label: label.to_owned(),
            unit: unit.to_owned(),
            range,
            scale,
        }
    }

    /// An axis that just holds the `values` that it can show, and has a width even if they have none.
    pub fn over(label: &str, unit: &'static str, scale: Scale, values: &[f64]) -> Self {
        let mut axis = Self::new(label, unit, scale, [0.0; 2]);
        let places = values.iter().map(|value| axis.place(*value));
        let [low, high] = places
            .filter(|place| place.is_finite())
            .fold([f64::MAX, f64::MIN], |[low, high], place| {
                [low.min(place), high.max(place)]
            });
        let places = if low > high {
            [0.0, 1.0]
        } else if high - low > 1e-14 * high.abs() {
            [low, high]
        } else {
            let half = if low == 0.0 { 1.0 } else { 0.01 * low.abs() };
            [low - half, high + half]
        };
        axis.range = places.map(|place| axis.value(place));
        axis
    }

    /// The same with room at both ends, so that no mark sits on the frame.
    #[must_use]
    pub fn padded(mut self) -> Self {
        let [from, to] = self.ends();
        let room = 0.06 * (to - from);
        self.range = [self.value(from - room), self.value(to + room)];
        self
    }

    /// Where `value` lies in the figure's plane.
    pub(super) fn place(&self, value: f64) -> f64 {
        match self.scale {
            Scale::Log => value.log10(),
            _ => value,
        }
    }

    fn value(&self, place: f64) -> f64 {
        match self.scale {
            Scale::Log => 10f64.powf(place),
            _ => place,
        }
    }

    pub(super) fn ends(&self) -> [f64; 2] {
        self.range.map(|value| self.place(value))
    }

    /// The quantity, `value` and the unit, to more figures than the eye reads off the axis.
    pub(super) fn describe(&self, value: f64) -> String {
        let text = match &self.scale {
            Scale::Names(names) => return names.get(value as usize).cloned().unwrap_or_default(),
            Scale::Whole => number(value.round(), 1.0),
            Scale::Log => number(value, value * 1e-3),
            Scale::Linear => number(value, (self.range[1] - self.range[0]).abs() * 1e-3),
        };
        let gap = if matches!(&*self.unit, "" | "°") {
            ""
        } else {
            " "
        };
        format!("{} {text}{gap}{}", self.label, self.unit)
    }

    /// At most `most` ticks between two places.
    pub(super) fn ticks(&self, [from, to]: [f64; 2], most: usize) -> Ticks {
        let (low, high, most) = (from.min(to), from.max(to), most.max(2));
        let marks = match &self.scale {
            Scale::Names(names) => (0..)
                .map(f64::from)
                .zip(names.iter().cloned())
                .filter(|(place, _)| (low..=high).contains(place))
                .collect(),
            Scale::Log if high - low >= 1.0 => decades(low, high, most),
            _ => return self.even_ticks(self.value(low), self.value(high), most),
        };
        Ticks {
            marks,
            title: self.title("", 0),
        }
    }

    fn even_ticks(&self, low: f64, high: f64, most: usize) -> Ticks {
        let mut step = round_step((high - low) / most as f64);
        if self.scale == Scale::Whole {
            step = step.max(1.0);
        }
        let mut offset = 0.0;
        let mut offset_text = String::new();
        if decade(low.abs().max(high.abs())) - decade(step) >= MAX_FIGURES {
            let unit = power(decade(high - low) + 1);
            offset = (low / unit).floor() * unit;
            let sign = if offset < 0.0 { '+' } else { '−' };
            offset_text = format!(" {sign} {}", number(offset.abs(), unit));
        }
        let exponent = match decade((low - offset).abs().max((high - offset).abs())) {
            -3..=5 => 0,
            exponent => exponent,
        };
        let decimals = (exponent - decade(step)).max(0) as usize;
        let first = (low / step - 1e-9).ceil();
        let marks = (0..=most)
            .map(|index| (first + index as f64) * step)
            .take_while(|value| *value <= high + 1e-9 * step)
            .map(|value| {
                let text = fixed((value - offset) / power(exponent), decimals);
                (self.place(value), text)
            });
        Ticks {
            marks: marks.collect(),
            title: self.title(&offset_text, exponent),
        }
    }

    fn title(&self, offset: &str, exponent: i32) -> String {
        let unit = match (exponent, &*self.unit) {
            (0, "") => String::new(),
            (0, unit) => format!(" ({unit})"),
            (_, "") => format!(" ({})", power_text(exponent)),
            (_, unit) => format!(" ({} {unit})", power_text(exponent)),
        };
        format!("{}{offset}{unit}", self.label)
    }
}

/// Ticks at powers of ten, thinned or with 2 and 5 between them as the room allows.
fn decades(low: f64, high: f64, most: usize) -> Vec<(f64, String)> {
    let stride = ((high - low) / most as f64).ceil().max(1.0) as i32;
    let factors: &[f64] = if 2.5 * (high - low) <= most as f64 || high - low < 2.0 {
        &[1.0, 2.0, 5.0]
    } else {
        &[1.0]
    };
    let plain = low >= -3.0 && high < 5.0;
    let mut marks = Vec::new();
    for exponent in (low.floor() as i32..=high as i32).filter(|exponent| exponent % stride == 0) {
        for &factor in factors {
            let place = f64::from(exponent) + factor.log10();
            let text = match (plain || exponent == 0, factor as u8) {
                (true, _) => number(factor * power(exponent), power(exponent)),
                (false, 1) => power_text(exponent),
                (false, digit) => format!("{digit}×{}", power_text(exponent)),
            };
            if (low..=high).contains(&place) {
                marks.push((place, text));
            }
        }
    }
    marks
}

/// The least of 1, 2 or 5 times a power of ten that reaches `rough`.
fn round_step(rough: f64) -> f64 {
    let unit = power(decade(rough));
    let factor = [1.0, 2.0, 5.0]
        .into_iter()
        .find(|factor| factor * unit >= rough * (1.0 - 1e-9));
    factor.unwrap_or(10.0) * unit
}

fn decade(value: f64) -> i32 {
    (value.log10() + 1e-9).floor().clamp(-300.0, 300.0) as i32
}

fn power(exponent: i32) -> f64 {
    10f64.powi(exponent)
}

fn power_text(exponent: i32) -> String {
    let raised = |mark: char| {
        mark.to_digit(10)
            .map_or('⁻', |at| SUPERSCRIPTS[at as usize])
    };
    let mut text = "10".to_owned();
    text.extend(exponent.to_string().chars().map(raised));
    text
}

fn fixed(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    let negative = value < 0.0 && digits.bytes().any(|digit| digit > b'0');
    if negative {
        format!("−{digits}")
    } else {
        digits
    }
}

/// `value` down to the digit of `resolution`, with a true minus sign and a power of ten where one helps.
pub fn number(value: f64, resolution: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.abs().to_string();
    }
    let (exponent, last) = (decade(value.abs()), decade(resolution.abs()));
    let decimals = |exponent: i32| (exponent - last).clamp(0, 15) as usize;
    match exponent {
        -4..=5 => fixed(value, decimals(0)),
        6..=12 if last <= 0 => fixed(value, decimals(0)),
        _ => {
            let mantissa = fixed(value / power(exponent), decimals(exponent));
            format!("{mantissa}×{}", power_text(exponent))
        }
    }
}
