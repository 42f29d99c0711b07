//! The planner: a target, a band and a time become the form's search.

use chirpless::internal::formats::{finite, parse_declination, parse_right_ascension};
use chirpless::internal::lalsuite::options::Flag;
use chirpless::internal::lalsuite::{PlanRequest, Proposal, SEARCH_FLAGS};
use chirpless::internal::study::Target;
use leptos::prelude::*;

use super::Form;
use super::controls::{focus_on, framed, text_input};
use super::draft::{Draft, Origin};
use super::fields::Field;
use crate::page::history::path;
use crate::page::jobs::{JobView, run};
use crate::page::widgets::explanation;
use crate::protocol::{Command, Failure, FailureKind, Job};
use crate::shared::device::Devices;
use crate::shared::link::{self, Parameters};
use crate::shared::session;
use crate::shared::widgets::{Button, effect, facts, group, hint, maybe, phrase};

const ABOUT: &str = "The planner chooses the [segments], steps and [sky grid] that give the greatest [depth] on this \
    device in the time, and computes their [mismatch]. Without a target it covers the whole sky. Your other settings stay.";

/// The answers and the last plan's figures survive a reload under these keys, as query strings.
const STORAGE_KEYS: [&str; 2] = ["chirpless-planner-1", "chirpless-plan-1"];

/// The flags of the segments and the grid, which a plan replaces whoever set them.
const PLANNED: &str = "segmentList tStack nStacksMax Freq FreqBand dFreq f1dot f1dotBand df1dot f2dot f2dotBand df2dot \
    f3dot f3dotBand df3dot gammaRefine gamma2Refine skyRegion skyGridFile gridType1 dAlpha dDelta mismatch1 metricType1 \
    dorbitasini dorbitPeriod dorbitTp dorbitEcc dorbitArgp numSkyPartitions partitionIndex skyPointIndex unitPart \
    unitFreqMin unitFreqMax unitWork unitSignature";

/// The values that a plan keeps: its data, and all that the user chose but for the segments and the grid.
fn kept(draft: &Draft) -> impl Iterator<Item = (&'static str, &str, Origin)> {
    draft.settings().filter_map(|(Flag { name, .. }, text)| {
        let origin = draft.origin(name)?;
        let is_own = matches!(origin, Origin::User | Origin::File);
        let is_planned = PLANNED.split(' ').any(|planned| planned == *name);
        (is_own && !is_planned || *name == "DataFiles1").then_some((*name, text, origin))
    })
}

/// Among a plan's figures, the name of its [`planned`] values.
const PLAN: &str = "plan";

/// With the ranges of the orbit, for which the steps were chosen.
fn planned(draft: &Draft) -> String {
    let orbit = SEARCH_FLAGS
        .iter()
        .map(|it| it.name)
        .filter(|it| it.starts_with("orbit"));
    Vec::from_iter(
        PLANNED
            .split(' ')
            .chain(orbit)
            .map(|name| draft.text(name).trim()),
    )
    .join("|")
}

struct Question {
    field: Field,
    read: fn(&str) -> Option<f64>,
    error: &'static str,
}

fn positive(text: &str) -> Option<f64> {
    finite(text).filter(|value| *value > 0.0)
}

const ABOVE_ZERO: &str = "Give a number above 0.";

/// The fields are named after the flags of `chirpless plan`.
#[rustfmt::skip]
static QUESTIONS: [Question; 7] = [
    Question { field: Field::new("plan-Freq", "Band from", "Hz", "as below"), read: positive, error: ABOVE_ZERO },
    Question { field: Field::new("plan-FreqBand", "Band width", "Hz", "as below"), read: positive, error: ABOVE_ZERO },
    Question { field: Field::new("plan-budget", "Time to spend", "min", "10"), read: positive, error: ABOVE_ZERO },
    Question {
        field: Field::new("plan-Alpha", "Target’s α", "", "whole sky").hint("In radians, or as in 23h23m28s."),
        read: parse_right_ascension,
        error: "Give radians, or an angle such as 23h23m28s.",
    },
    Question {
        field: Field::new("plan-Delta", "Target’s δ", "", "whole sky").hint("In radians, or as in 58.8deg."),
        read: |text| parse_declination(text).filter(|delta| delta.abs() <= std::f64::consts::FRAC_PI_2),
        error: "Give radians, or an angle such as 58.8deg, from -90deg to 90deg.",
    },
    Question {
        field: Field::new("plan-age", "Target’s age", "years", "").hint("It sets the range of spin-downs. A binary needs none."),
        read: positive,
        error: "A target needs its age, as a number above 0.",
    },
    Question {
        field: Field::new("plan-f1dot", "Fastest spin-down", "Hz/s", "by age, or -1e-9"),
        read: |text| finite(text).filter(|value| *value <= 0.0),
        error: "Give 0 or less, such as -2e-9.",
    },
];

#[derive(Clone, Copy)]
struct Planner {
    form: Form,
    devices: Devices,
    /// As typed, for each question.
    answers: RwSignal<[String; 7]>,
    /// The question that stopped the last attempt, and why.
    invalid: RwSignal<Option<(usize, String)>>,
    /// Those of the last plan, each after its name.
    figures: RwSignal<Parameters>,
    job: JobView,
}

pub fn view(form: Form) -> AnyView {
    let [answers, figures] = STORAGE_KEYS.map(|key| link::decode(&session::read(key)));
    let answer = |it: &Question| {
        link::value(&answers, it.field.flag)
            .unwrap_or_default()
            .to_owned()
    };
    let is_open = answers.iter().any(|it| !it.1.is_empty()) || !figures.is_empty();
    let planner = Planner {
        form,
        devices: Devices::shared(),
        answers: RwSignal::new(QUESTIONS.each_ref().map(answer)),
        figures: RwSignal::new(figures),
        invalid: RwSignal::default(),
        job: JobView::new(),
    };
    effect(move || {
        let answers = QUESTIONS
            .iter()
            .map(|it| it.field.flag.into())
            .zip(planner.answers.get());
        session::write(STORAGE_KEYS[0], &link::encode(&answers.collect()));
        session::write(STORAGE_KEYS[1], &link::encode(&planner.figures.read()));
    });
    // The figures hold only as long as the form has that plan.
    let is_planned = Memo::new(move |_| {
        link::value(&planner.figures.read(), PLAN) == Some(&planned(&form.draft.read()))
    });
    path::follow(
        path::PLANNING,
        planner.job.is_running.into(),
        is_planned.into(),
    );
    let figures = maybe(move || {
        let figures = planner.figures.read();
        let shown = figures
            .iter()
            .filter(|it| it.0 != PLAN)
            .map(|(name, value)| (&**name, value.clone()));
        (is_planned.get() && !planner.job.is_running.get()).then(|| facts(shown.collect()))
    });
    let has_no_data = Signal::derive(move || form.files.read().survey.is_none());
    let label =
        phrase(move || ["Plan the search", "Stop"][usize::from(planner.job.is_running.get())]);
    view! {
        <details open=is_open>
            <summary>"Let the planner set it up"</summary>
            <div class="stack planner">
                {explanation(ABOUT)}
                {group("fields", (0..QUESTIONS.len()).map(|at| planner.field(at)).collect())}
                <div class="row">
                    <Button label disabled=has_no_data on_press=move || untrack(|| planner.toggle())/>
                    {maybe(move || has_no_data.get().then(|| hint("Add SFT files first.")))}
                </div>
                <div class="stack tight" aria-live="polite">{planner.job.view("Timing several searches on this device…")}{figures}</div>
            </div>
        </details>
    }
    .into_any()
}

impl Planner {
    fn field(self, at: usize) -> AnyView {
        let field = QUESTIONS[at].field;
        let text = Signal::derive(move || self.answers.read()[at].clone());
        let problem = Signal::derive(move || {
            let invalid = self.invalid.get().filter(|it| it.0 == at);
            invalid.map_or(String::new(), |it| it.1)
        });
        let on_input = Callback::new(move |text: String| {
            self.answers.write()[at] = text;
            self.invalid.set(None);
        });
        let control = text_input(field, text, problem, on_input);
        framed(field, control, problem, field.hint.into(), false.into())
    }

    /// Fails with the question whose answer is wrong or missing.
    fn request(self) -> Result<PlanRequest, usize> {
        let (answers, form) = (self.answers.get(), self.form.resolved());
        let answer = |at: usize, default: &str| {
            let texts = [answers[at].trim(), default.trim()];
            let text = texts.into_iter().find(|text| !text.is_empty());
            let read = |text| (QUESTIONS[at].read)(text).ok_or(at);
            text.map(read).transpose()
        };
        let needed = |at: usize, default: &str| answer(at, default)?.ok_or(at);
        let lowest = needed(0, form.text("Freq"))?;
        let band = [lowest, lowest + needed(1, form.text("FreqBand"))?];
        let seconds = 60.0 * needed(2, QUESTIONS[2].field.default)?;
        let spin_downs = answer(6, "")?.map(|fastest| [fastest, 0.0]);
        let target = match answers[3..6].iter().all(|text| text.trim().is_empty()) {
            true => None,
            false => Some(Target {
                alpha: needed(3, "")?,
                delta: needed(4, "")?,
                age: match spin_downs.is_some() || form.has("orbitasini") {
                    true => answer(5, "")?,
                    false => Some(needed(5, "")?),
                },
            }),
        };
        let draft = self.form.draft.read();
        let own = kept(&draft).filter(|it| it.0 != "DataFiles1");
        let mut args =
            (own.map(|(name, ..)| format!("--{name}={}", form.text(name).trim()))).collect();
        self.devices.apply(&mut args);
        Ok(PlanRequest {
            data_files: form.text("DataFiles1").trim().into(),
            target,
            band,
            spin_downs,
            seconds,
            args,
        })
    }

    /// The frequencies that the SFTs cover, and a sentence that gives them.
    fn coverage(self) -> ([f64; 2], String) {
        let files = self.form.files.read_untracked();
        let [low, high] = files.survey.as_ref().map_or([0.0; 2], |it| it.band);
        (
            [low, high],
            format!("The SFTs cover {low:.4} to {high:.4}\u{a0}Hz."),
        )
    }

    fn toggle(self) {
        if self.job.stop() {
            return;
        }
        let ([low, high], coverage) = self.coverage();
        let invalid = match self.request() {
            Err(at) => (at, QUESTIONS[at].error.into()),
            Ok(request) if !(low..high).contains(&request.band[0]) => (0, coverage),
            Ok(request) if request.band[1] > high => (1, coverage),
            Ok(request) => {
                let (args, files) = (Vec::new(), self.form.files());
                let (job, fraction) = (Job::Plan(request), Some(self.job.fraction));
                let proposal = run(job, Command { args, files }, fraction);
                self.invalid.set(None);
                (self.job).start(
                    async move { self.apply(&proposal.await?) },
                    IntoAny::into_any,
                );
                return;
            }
        };
        focus_on(QUESTIONS[invalid.0].field.flag);
        self.invalid.set(Some(invalid));
    }

    /// The command line can make other SFTs or split a plan, but the page must run it as it is.
    fn check(self, proposal: &Proposal) -> Result<(), Failure> {
        let (([low, high], coverage), [from, to]) = (self.coverage(), proposal.estimate.band);
        let cause = match proposal.unit_band {
            _ if from < low - 1e-9 || to > high + 1e-9 => format!(
                "with its margins, this plan needs data from {from:.4} to {to:.4}\u{a0}Hz. {coverage} \
                 Choose a band further from their edges."
            ),
            Some(width) => format!(
                "this band is too wide for one search. Plan at most {width}\u{a0}Hz at a time."
            ),
            None => return Ok(()),
        };
        Err(Failure::new(FailureKind::Input, cause))
    }

    /// Fills the form, and shows the plan's main figures.
    fn apply(self, proposal: &Proposal) -> Result<(), Failure> {
        self.check(proposal)?;
        let mut draft = Draft::of(&proposal.args()).by(Origin::Planner);
        // The form leaves the device to "Run on", and keeps paths as they were typed.
        draft.clear("device");
        for (name, text, origin) in kept(&self.form.draft.get_untracked()) {
            draft.set_by(origin, name, text);
        }
        let (warnings, plan) = (proposal.estimate.warnings.clone(), planned(&draft));
        (self.form).fill(draft, "The form was filled by the planner.", warnings);
        let (segments, hours) = (proposal.segments, proposal.segment_length / 3600.0);
        let mismatch = 100.0 * proposal.mismatch.value;
        let mut figures = vec![
            (PLAN, plan),
            ("Segments", format!("{segments} of up to {hours:.1}\u{a0}h")),
            ("Sky points", proposal.sky_points.to_string()),
            ("Mean mismatch", format!("{mismatch:.0}%")),
            ("Expected depth", format!("{:.1} /√Hz", proposal.depth)),
        ];
        if proposal.orbits > 0 {
            figures.insert(3, ("Orbits", proposal.orbits.to_string()));
        }
        let figures = figures
            .into_iter()
            .map(|(name, value)| (name.into(), value));
        self.figures.set(figures.collect());
        Ok(())
    }
}
