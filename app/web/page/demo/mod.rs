//! Hides a pulsar in noise and finds it. It needs no storage and no document of its own, so other pages can embed it.

mod controls;
mod ending;
mod intro;
mod options;
mod verdict;

use std::rc::Rc;

use chirpless::internal::demo::Preset;
use leptos::html::Section;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::charts::live_plots;
use super::widgets::{keep_focus_in, reveal};
use crate::protocol::js::{preload, to_js};
use crate::protocol::{
    Command, DeviceOption, Failure, Job, Message, Pulsar, Results, Scene, SceneRequest, Template,
};
use crate::shared::device::device_line;
use crate::shared::runner::panel::{failure_notes, status};
use crate::shared::runner::{Phase, Runner};
use crate::shared::widgets::{Button, effect, group, heading, hint, live, maybe, optional};
pub use options::{DemoOptions, Draw, Parts};

#[derive(Clone, Copy)]
pub struct Demo {
    options: StoredValue<DemoOptions>,
    runner: Runner,
    stage: NodeRef<Section>,
    preset: RwSignal<Preset>,
    pulsar: RwSignal<Pulsar>,
    /// That of the latest run or link.
    latest: RwSignal<Option<Draw>>,
    /// That of the next run, if it is not to be a new one.
    repeated: RwSignal<Option<Draw>>,
    /// The size that last suited a preset on a device.
    fitted: StoredValue<Option<(Preset, DeviceOption, f64)>>,
    /// Of the latest run.
    scene: RwSignal<Option<Scene>>,
    outcome: StoredValue<Option<(Command, Results)>>,
    /// What is being done with the finished search.
    step: RwSignal<Option<&'static str>>,
}

impl Demo {
    pub fn new(options: DemoOptions) -> Self {
        let runner = Runner::new();
        if options.device != DeviceOption::Auto {
            runner.devices.choice.set(options.device);
        }
        let demo = Self {
            runner,
            stage: NodeRef::new(),
            preset: RwSignal::new(options.preset),
            pulsar: RwSignal::new(options.pulsar),
            latest: RwSignal::default(),
            repeated: RwSignal::new(options.draw),
            fitted: StoredValue::default(),
            scene: RwSignal::default(),
            outcome: StoredValue::default(),
            step: RwSignal::default(),
            options: StoredValue::new(options),
        };
        effect(move || demo.report("progress", runner.progress.get().map(|it| to_js(&it))));
        effect(move || demo.report("error", runner.failure.get().map(|it| to_js(&it))));
        // The analysis is fetched during the search. Any earlier, it would delay the start.
        let parts = demo.options.read_value().parts;
        let is_under_way = Memo::new(move |_| runner.progress.read().is_some());
        effect(move || {
            if is_under_way.get() && (parts.follow_up || parts.limits) {
                preload("analysis");
            }
        });
        demo
    }

    /// Whether it is using the device.
    pub fn is_busy(self) -> bool {
        self.runner.is_busy()
            || self.runner.phase.get() == Phase::Finished && self.step.get().is_some()
    }

    pub fn view(self) -> AnyView {
        let (is_embedded, is_preset, parts) =
            (self.options).with_value(|it| (it.report.is_some(), it.command.is_none(), it.parts));
        let phase = Memo::new(move |_| self.runner.phase.get());
        // The pressed button is disabled or removed, so the focus needs a new place.
        effect(move || {
            if phase.get() == Phase::Cancelled {
                reveal(self.stage.get_untracked());
            }
        });
        let start = move || {
            self.start();
            reveal(self.stage.get_untracked());
        };
        let label = if is_embedded {
            self.start();
            "Search again"
        } else {
            "Hide a pulsar and find it"
        };
        let is_busy = Signal::derive(move || self.runner.is_busy());
        let go = vec![
            view! { <Button label class="primary large" disabled=is_busy on_press=start/> }
                .into_any(),
            optional(parts.device.then(|| device_line(self.runner.devices))),
            optional((!is_embedded).then(|| controls::repetition(self))),
        ];
        let mut controls = vec![group("stack tight go", go)];
        controls.extend((parts.presets && is_preset).then(|| controls::presets(self)));
        controls.extend((parts.sliders && is_preset).then(|| controls::sliders(self)));
        let class = ["card", "card bare"][usize::from(controls.len() == 1)];
        view! {
            <div class="demo">
                <div class=class>
                    <div class="demo-controls">{group("stack", controls)}</div>
                    <section class="demo-stage stack" aria-label="Demo" tabindex="-1" node_ref=self.stage>
                        {maybe(move || self.stage(phase.get()))}
                    </section>
                </div>
            </div>
        }
        .into_any()
    }

    fn report(self, event: &str, detail: Option<JsValue>) {
        if let (Some(report), Some(detail)) = (&self.options.read_value().report, detail) {
            _ = report.call2(&JsValue::NULL, &event.into(), &detail);
        }
    }

    /// Comes before a change that may remove the focused control.
    fn keep_focus(self) {
        keep_focus_in(self.stage.get_untracked());
    }

    fn start(self) {
        let activity = match self.options.read_value().command {
            Some(_) => "Reading the data…",
            None => "Hiding a pulsar in noise…",
        };
        self.scene.set(None);
        self.runner.begin(activity, async move {
            let outcome = self.search().await;
            self.keep_focus();
            match outcome {
                Ok(outcome) => {
                    self.outcome.set_value(Some(outcome));
                    self.runner.phase.set(Phase::Finished);
                }
                Err(failure) => self.runner.fail(failure),
            }
        });
    }

    fn request(self) -> SceneRequest {
        let (preset, device) = (self.preset.get(), self.runner.devices.choice.get());
        let seconds = (self.options.read_value().seconds).unwrap_or(options::DEFAULT_SECONDS);
        let Draw { seed, size } = self.repeated.get().unwrap_or(Draw {
            seed: self.latest.get().map_or(1, |it| it.seed.wrapping_add(1)),
            size: None,
        });
        let fitted = (self.fitted.get_value())
            .filter(|it| (it.0, it.1) == (preset, device) && seconds > 0.0);
        SceneRequest {
            preset: preset.name().into(),
            seed,
            pulsar: self.pulsar.get(),
            size: size.or(fitted.map(|it| it.2)),
            seconds: size.is_none().then_some(seconds),
            device,
        }
    }

    async fn search(self) -> Result<(Command, Results), Failure> {
        let DemoOptions { command, args, .. } = self.options.get_value();
        if let Some(mut command) = command {
            self.runner.devices.apply(&mut command.args);
            let results = self.runner.search(command.clone(), Rc::new(drop)).await?;
            return Ok((command, results));
        }
        let request = untrack(|| self.request());
        let (seed, device, is_fitted) = (request.seed, request.device, request.seconds.is_some());
        // After an interruption, the search goes on at the size of its checkpoint.
        let job = |options| {
            let mut request = request.clone();
            if let Some(scene) = self.scene.get_untracked() {
                (request.size, request.seconds) = (Some(scene.truth.size), None);
            }
            Job::Demo(request, options)
        };
        let on_message = Rc::new(move |message| {
            if let Message::Scene(scene) = message {
                let (preset, size) = (scene.truth.preset, scene.truth.size);
                self.fitted
                    .set_value(is_fitted.then_some((preset, device, size)));
                let size = Some(size);
                self.latest.set(Some(Draw { seed, size }));
                self.scene.set(Some(scene));
            }
        });
        let flags = Command {
            args,
            files: Vec::new(),
        };
        let results = self.runner.search_as(&job, flags, on_message).await?;
        let scene = self
            .scene
            .get_untracked()
            .expect("a demo announces its scene");
        Ok((scene.command, results))
    }

    fn stage(self, phase: Phase) -> Option<AnyView> {
        let parts = match phase {
            Phase::Idle => return Some(intro::view(self)),
            Phase::Working => {
                let injection = Memo::new(move |_| self.injection());
                vec![
                    status(self.runner, "Cancel", false),
                    live(move || live_plots(self.runner.snapshot, injection.get())),
                ]
            }
            Phase::Finished => {
                let (command, results) = self.outcome.get_value()?;
                untrack(|| ending::view(self, command, results))
            }
            Phase::Failed => vec![
                heading("The search could not run"),
                failure_notes(&self.runner.failure.get_untracked()?),
            ],
            Phase::Cancelled => vec![
                heading("Cancelled"),
                hint("The search was stopped before it had results."),
            ],
        };
        Some(parts.into_any())
    }

    /// A pulsar that is turned off is not marked in the plots.
    fn injection(self) -> Option<Template> {
        let truth = self.scene.read().as_ref()?.truth;
        (truth.strain > 0.0).then_some(truth.injection)
    }
}
