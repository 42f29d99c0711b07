//! What a demo starts with and what it shows, and the link that describes it.

use chirpless::internal::demo::{LARGEST_SIZE, Preset};
use js_sys::Function;
use leptos::prelude::*;

use super::Demo;
use crate::page::views::{self, MAX_SECONDS};
use crate::protocol::{Command, DeviceOption, Pulsar};
use crate::shared::link::{self, Parameters};

pub const DEFAULT_SECONDS: f64 = 10.0;

/// The optional parts of a demo.
#[derive(Debug, Clone, Copy, Default)]
pub struct Parts {
    pub presets: bool,
    pub sliders: bool,
    pub device: bool,
    /// The candidates' table and the downloads; without them the plots stay.
    pub table: bool,
    /// Clustering, and the follow-up of the best candidates.
    pub follow_up: bool,
    /// Upper limits, unless the follow-up confirms a signal.
    pub limits: bool,
}

/// With the preset and the pulsar, this fixes the data and the templates on any device.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Draw {
    pub seed: u32,
    /// `None` leaves it to the device's speed.
    pub size: Option<f64>,
}

impl Draw {
    /// A seed promises the same run everywhere, so without a size or a duration its search is the smallest.
    pub fn given(seed: Option<u32>, size: Option<f64>, seconds: Option<f64>) -> Option<Self> {
        let seed = seed.or(size.map(|_| 1))?;
        let size = size.or(seconds.is_none().then_some(1.0));
        Some(Self { seed, size })
    }
}

#[derive(Clone, Default)]
pub struct DemoOptions {
    pub preset: Preset,
    /// That of every run. Without one, each run takes the next seed, from 1.
    pub draw: Option<Draw>,
    pub pulsar: Pulsar,
    /// Flags as `--name=value`, which replace the preset's of that name.
    pub args: Vec<String>,
    /// A search to run in place of a preset's.
    pub command: Option<Command>,
    pub parts: Parts,
    /// How long the search should take on this device; 0 gives the smallest search.
    pub seconds: Option<f64>,
    /// Applies until the visitor chooses one.
    pub device: DeviceOption,
    /// Takes the name and detail of each event of an embedded demo, which starts as soon as it is mounted.
    pub report: Option<Function>,
}

impl DemoOptions {
    /// The main page's demo has every part.
    pub fn of_page() -> Self {
        Self {
            parts: Parts {
                presets: true,
                sliders: true,
                device: true,
                table: true,
                follow_up: true,
                limits: true,
            },
            ..Self::default()
        }
    }
}

impl Demo {
    /// The controls and the latest run, without what is at its default.
    pub fn link(self) -> Parameters {
        let (preset, pulsar, draw) = (self.preset.get(), self.pulsar.get(), self.latest.get());
        let numbers = [
            ("seed", draw.map(|it| it.seed.into())),
            ("size", draw.and_then(|it| it.size)),
            ("strength", pulsar.strength),
            ("frequency", pulsar.frequency),
            ("alpha", pulsar.alpha),
            ("delta", pulsar.delta),
            ("seconds", self.options.read_value().seconds),
        ];
        let mut link = Parameters::new();
        link.extend((preset != Preset::Demo).then(|| ("preset".into(), preset.name().into())));
        for (name, number) in numbers {
            link.extend(number.map(|number| (name.into(), number.to_string())));
        }
        link
    }

    /// Sets the controls, and leaves a search or its result alone. An invalid parameter gets its default.
    pub fn follow_link(self, parameters: &Parameters) {
        if *parameters == untrack(|| self.link()) {
            return;
        }
        let text = |name: &str| link::value(parameters, name).unwrap_or_default();
        let preset: Preset = text("preset").parse().unwrap_or_default();
        let number = |name: &str, range| views::number(parameters, name, range);
        let (about, seconds) = (preset.about(), number("seconds", [0.0, MAX_SECONDS]));
        let size = number("size", [1.0, LARGEST_SIZE]);
        let draw = Draw::given(text("seed").parse().ok(), size, seconds);
        self.options.write_value().seconds = seconds;
        self.preset.set(preset);
        self.latest.set(draw);
        self.repeated.set(draw);
        self.pulsar.set(Pulsar {
            strength: number("strength", about.strength),
            frequency: number("frequency", about.frequency),
            alpha: number("alpha", about.alpha),
            delta: number("delta", about.delta),
        });
    }
}
