//! A finished search, and the steps that follow it.

use leptos::prelude::*;

use super::Demo;
use super::verdict::Verdict;
use crate::page::charts::live_plots;
use crate::page::jobs::{Fraction, run};
use crate::page::results::{self, step_view::step_view};
use crate::page::widgets::{explanation, result_facts};
use crate::protocol::js::to_js;
use crate::protocol::{
    Command, Conclusion, Failure, Finding, Job, NamedBlob, PackedResult, Results, StepKind,
    StepRequest,
};
use crate::shared::task::Task;
use crate::shared::widgets::{Button, group, hint, maybe, note, progress_bar};

const FOLLOWING: &str = "Clustering and following up the candidates…";
const INJECTING: &str = "Injecting signals for upper limits…";
const FOLLOW_UP: &str = "[Clustering] groups the best templates into [candidates], and [vetoes] remove instrumental ones. The [follow-up] then searches around the best with longer and longer segments.";
const LIMITS: &str = "Simulated signals are added to these data one at a time. The [upper limit] is the [strain] at which 90% or 95% of them are found.";
/// A preset's limits need few enough injections for a CPU.
const BANDS: f64 = 3.0;
const INJECTIONS: &str = "--injections=120";

type Outcome = RwSignal<Option<Result<PackedResult, Failure>>>;

#[derive(Clone, Copy)]
struct Ending {
    demo: Demo,
    /// `None` without a follow-up.
    finding: RwSignal<Option<Finding>>,
    follow_up: Outcome,
    limits: Outcome,
    fraction: Fraction,
    task: Task,
}

pub fn view(demo: Demo, command: Command, results: Results) -> Vec<AnyView> {
    let (parts, snapshot) = (demo.options.read_value().parts, demo.runner.snapshot);
    let ending = Ending {
        demo,
        finding: RwSignal::default(),
        follow_up: RwSignal::default(),
        limits: RwSignal::default(),
        fraction: RwSignal::default(),
        task: Task::default(),
    };
    let verdict = Verdict::new(demo.scene.get().map(|it| it.truth), &results);
    let figures = verdict.figures();
    demo.step.set(match parts.follow_up {
        true => Some(FOLLOWING),
        false => parts.limits.then_some(INJECTING),
    });
    ending
        .task
        .start(ending.take_steps(command.clone(), results.clone()));
    let is_decided = Memo::new(move |_| demo.step.get() != Some(FOLLOWING));
    let summary = maybe(move || {
        is_decided
            .get()
            .then(|| verdict.view(ending.finding.get(), parts))
    });
    let has_steps = parts.follow_up || parts.limits;
    vec![
        view! { <div class="stack tight" role="status">{summary}</div> }.into_any(),
        part("Follow-up", FOLLOW_UP, ending.follow_up),
        part("Upper limits", LIMITS, ending.limits),
        maybe(move || demo.step.get().map(|step| ending.progress(step))),
        has_steps.then(|| title("Search")).into_any(),
        figures,
        result_facts(&results),
        match parts.table {
            true => results::view(results, Some(command), snapshot.get(), demo.injection()),
            false => live_plots(snapshot, demo.injection()),
        },
    ]
}

fn title(text: &'static str) -> AnyView {
    view! { <h3>{text}</h3> }.into_any()
}

fn part(name: &'static str, about: &'static str, outcome: Outcome) -> AnyView {
    maybe(move || {
        let body = match outcome.get()? {
            Ok(result) => vec![explanation(about), step_view(result)].into_any(),
            Err(failure) => note(
                "warning",
                &format!("This step could not run: {}", failure.message),
            ),
        };
        Some(group("stack demo-step", vec![title(name), body]))
    })
}

impl Ending {
    async fn take_steps(self, mut command: Command, results: Results) {
        let (demo, mut toplists) = (self.demo, Vec::new());
        for (name, text) in (results.files.iter()).filter(|(_, text)| text.ends_with("%DONE\n")) {
            let (name, blob) = (name.clone(), gloo::file::Blob::new(&**text).into());
            toplists.push(name.clone());
            command.files.push(NamedBlob { name, blob });
        }
        let truth = demo.scene.get_untracked().map(|it| it.truth);
        let (parts, input) = (demo.options.read_value().parts, toplists.last().cloned());
        if parts.follow_up {
            let job = Job::Conclude(toplists, truth);
            let ended: Result<Conclusion, _> = run(job, command.clone(), Some(self.fraction)).await;
            self.finding.set(ended.as_ref().ok().map(|it| it.finding));
            self.follow_up.set(Some(ended.map(|it| it.details)));
        }
        if parts.limits
            && (!parts.follow_up || self.finding.get_untracked() == Some(Finding::Nothing))
        {
            self.go_on(Some(INJECTING));
            let band = (command.args.iter())
                .find_map(|it| it.strip_prefix("--FreqBand=")?.parse::<f64>().ok());
            let flags = band.filter(|band| truth.is_some() && *band > 0.0);
            let job = Job::Step(StepRequest {
                kind: StepKind::Sensitivity,
                flags: flags.map_or(Vec::new(), |it| {
                    vec![format!("--band={}", it / BANDS), INJECTIONS.into()]
                }),
                input: input.unwrap_or_default(),
                lines: Vec::new(),
                resume: None,
            });
            self.limits
                .set(Some(run(job, command, Some(self.fraction)).await));
        }
        self.finish();
    }

    fn go_on(self, step: Option<&'static str>) {
        self.demo.keep_focus();
        self.fraction.set(None);
        self.demo.step.set(step);
    }

    fn finish(self) {
        self.go_on(None);
        let results = self.demo.outcome.get_value().map(|(_, mut results)| {
            if let (Some(found), Some(finding)) = (&mut results.found, self.finding.get_untracked())
            {
                *found = finding == Finding::Pulsar;
            }
            to_js(&results)
        });
        self.demo.report("result", results);
    }

    fn progress(self, step: &'static str) -> AnyView {
        let stop = move || {
            self.task.stop();
            self.finish();
        };
        let row = vec![
            hint(step),
            view! { <Button label="Stop" on_press=stop/> }.into_any(),
        ];
        group(
            "stack tight",
            vec![
                group("row apart", row),
                progress_bar(step, self.fraction.into()),
            ],
        )
    }
}
