//! The choice of a preset, and the sliders that set the pulsar's parameters.

use chirpless::internal::demo::Preset;
use js_sys::Math;
use leptos::prelude::*;

use super::Demo;
use crate::page::widgets::explanation;
use crate::protocol::Pulsar;
use crate::shared::quantities::count;
use crate::shared::widgets::{Button, group, hint, live, maybe, slider};

/// Fine enough to feel smooth, and coarse enough for the arrow keys.
const STEPS: f64 = 80.0;

#[derive(Clone, Copy)]
enum Parameter {
    Strength,
    Frequency,
    Alpha,
    Delta,
}

impl Parameter {
    const ALL: [Self; 4] = [Self::Strength, Self::Frequency, Self::Alpha, Self::Delta];

    fn of(self, pulsar: &mut Pulsar) -> &mut Option<f64> {
        match self {
            Self::Strength => &mut pulsar.strength,
            Self::Frequency => &mut pulsar.frequency,
            Self::Alpha => &mut pulsar.alpha,
            Self::Delta => &mut pulsar.delta,
        }
    }

    /// `value` is `None` until the slider is moved.
    fn text(self, value: Option<f64>, preset: Preset) -> String {
        match (self, value) {
            (Self::Strength, _) => format!("{:.2} × usual", value.unwrap_or(1.0)),
            (Self::Frequency, Some(hertz)) => format!("{hertz:.4} Hz"),
            (Self::Alpha, Some(alpha)) => format!("{:.1} h", alpha.to_degrees() / 15.0),
            (Self::Delta, Some(delta)) => format!("{:.0}°", delta.to_degrees()),
            (Self::Alpha | Self::Delta, None) if preset == Preset::Directed => {
                "the remnant’s".into()
            }
            _ => "random".into(),
        }
    }

    /// The slider counts steps, so that rounding cannot cut off the end of its range.
    fn slider(self, demo: Demo, preset: Preset) -> AnyView {
        let about = preset.about();
        let (label, [low, high]) = match self {
            Self::Strength => ("Strength", about.strength),
            Self::Frequency => ("Frequency", about.frequency),
            Self::Alpha => ("Right ascension", about.alpha),
            Self::Delta => ("Declination", about.delta),
        };
        let value = move || *self.of(&mut demo.pulsar.get());
        let usual = match (self, about.target) {
            (Self::Alpha, Some(target)) => target.alpha,
            (Self::Delta, Some(target)) => target.delta,
            _ => low.midpoint(high),
        };
        let steps = Signal::derive(move || STEPS * (value().unwrap_or(usual) - low) / (high - low));
        let text = Signal::derive(move || self.text(value(), preset));
        let on_change = Callback::new(move |steps: f64| {
            *self.of(&mut demo.pulsar.write()) =
                Some((low + (high - low) * steps / STEPS).min(high));
        });
        slider(label, [0.0, STEPS, 1.0], steps, text, on_change)
    }
}

fn fieldset(demo: Demo, title: &'static str, parts: Vec<AnyView>) -> AnyView {
    let disabled = Signal::derive(move || demo.runner.is_busy());
    view! { <fieldset disabled=disabled><legend>{title}</legend>{parts}</fieldset> }.into_any()
}

/// Shows the seed and size of the latest run or link, and offers to keep them.
pub fn repetition(demo: Demo) -> AnyView {
    let label = Signal::derive(move || {
        let Some(draw) = demo.latest.get() else {
            return String::new();
        };
        let templates = draw
            .size
            .map(|size| count(demo.preset.get().templates(size) as f64));
        let size = templates.map_or(String::new(), |it| format!(" and {it} templates"));
        format!("Keep seed {}{size}", draw.seed)
    });
    let is_kept = Signal::derive(move || demo.repeated.get().is_some());
    let disabled = Signal::derive(move || demo.runner.is_busy());
    let toggle = move |event| {
        (demo.repeated).set(demo.latest.get().filter(|_| event_target_checked(&event)))
    };
    let has_draw = Memo::new(move |_| demo.latest.get().is_some());
    maybe(move || {
        let tick = view! {
            <label class="tick"><input type="checkbox" prop:checked=is_kept disabled=disabled on:change=toggle/>{label}</label>
        };
        let parts = || {
            vec![
                tick.into_any(),
                hint(
                    "The page’s address holds the controls, the seed and the size, which give the same run on any device.",
                ),
            ]
        };
        has_draw.get().then(|| group("repetition", parts()))
    })
}

pub fn presets(demo: Demo) -> AnyView {
    // Several demos may share a document.
    let name = format!("preset-{}", Math::random());
    let choice = |preset: Preset| {
        let choose = move |_| {
            demo.preset.set(preset);
            demo.pulsar.write().frequency = None;
            demo.runner.clear();
        };
        let is_chosen = Signal::derive(move || demo.preset.get() == preset);
        view! {
            <label class="preset">
                <input type="radio" name=name.clone() prop:checked=is_chosen on:change=choose/>
                {preset.about().title}
            </label>
        }
        .into_any()
    };
    let choices = group("presets", Preset::ALL.map(choice).into());
    fieldset(demo, "Kind of search", vec![choices])
}

pub fn sliders(demo: Demo) -> AnyView {
    let sliders = live(move || {
        Vec::from(Parameter::ALL.map(|it| it.slider(demo, demo.preset.get()))).into_any()
    });
    let is_default = Signal::derive(move || demo.pulsar.get() == Pulsar::default());
    let reset = move || demo.pulsar.set(Pulsar::default());
    let parts = vec![
        explanation("Set its [strength], [frequency] and [sky position]."),
        group("sliders", vec![sliders]),
        view! { <Button label="Reset the sliders" class="quiet" disabled=is_default on_press=reset/> }.into_any(),
    ];
    fieldset(demo, "The pulsar", parts)
}
