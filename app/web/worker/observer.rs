//! Turns a search's events and outcome into reports.

use std::collections::BTreeMap;
use std::time::Duration;

use chirpless::astro::{SkyPosition, Spin};
use chirpless::stats::Statistic;
use chirpless::{DeviceInfo, DeviceKind, Event, Outcome};

use crate::report::{self, Candidate, Device, Failure, Progress, Results, Stage, Template};

/// The result files hold the whole toplists; this many candidates also come as objects.
const LISTED_CANDIDATES: usize = 100;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Observer {
    adapter: Option<Device>,
    warnings: Vec<String>,
    appended_files: BTreeMap<String, String>,
    progress: Option<Progress>,
    next_report: Duration,
}

impl Observer {
    pub fn new(adapter: Option<Device>) -> Self {
        Self {
            adapter,
            ..Self::default()
        }
    }

    pub fn adapter_name(&self) -> &str {
        self.adapter.as_ref().map_or("", |adapter| &adapter.name)
    }

    /// Takes in an event, and gives the progress when it is time to report it.
    pub fn note(&mut self, event: Event) -> Option<Progress> {
        match event {
            Event::Started(setup) => {
                self.progress = Some(Progress {
                    stage: Stage::Searching,
                    device: self.device(setup.device),
                    done: 0.0,
                    total: setup.templates as f64,
                    rate: 0.0,
                    seconds_left: None,
                    segments: setup.segments,
                    detectors: setup.detectors,
                    warnings: Vec::new(),
                });
            }
            Event::Progress(now) if now.elapsed >= self.next_report || now.done == now.total => {
                self.next_report = now.elapsed + PROGRESS_INTERVAL;
                let progress = self.progress.as_mut()?;
                progress.done = now.done as f64;
                progress.rate = now.rate();
                progress.seconds_left = now.time_left().map(|left| left.as_secs_f64());
            }
            Event::Recalculating { .. } if self.progress.as_ref()?.stage == Stage::Searching => {
                self.progress.as_mut()?.stage = Stage::Recalculating;
            }
            Event::Warning(warning) => self.warnings.push(warning),
            Event::Append { file, text } => {
                self.appended_files.entry(file).or_default().push_str(&text);
                return None;
            }
            _ => return None,
        }
        Some(Progress {
            warnings: self.warnings.clone(),
            ..self.progress.clone()?
        })
    }

    pub fn results(&mut self, outcome: Outcome) -> Results {
        let toplist = outcome.toplists.first();
        let statistic = toplist.map_or(Statistic::TwoF, |toplist| toplist.statistic);
        let candidates = toplist
            .into_iter()
            .flat_map(|toplist| &toplist.candidates)
            .take(LISTED_CANDIDATES)
            .map(|candidate| Candidate {
                template: template(candidate.sky, candidate.spin),
                value: candidate.score.value(statistic),
                two_f: candidate.score.two_f,
                number_count: candidate.score.number_count,
                recalculated_two_f: candidate.recalculated.map(|again| again.score.two_f),
            })
            .collect();
        let mut files = std::mem::take(&mut self.appended_files);
        files.extend(outcome.files);
        Results {
            files,
            device: self.device(outcome.setup.device),
            warnings: self.warnings.clone(),
            templates: outcome.setup.templates as f64,
            seconds: outcome.search_time.as_secs_f64(),
            segments: outcome.setup.segments,
            detectors: outcome.setup.detectors,
            statistic: statistic_name(statistic).into(),
            candidates,
            injection: None,
            found: None,
        }
    }

    pub fn failure(self, error: &chirpless::Error) -> Failure {
        Failure {
            message: error.to_string(),
            warnings: self.warnings,
        }
    }

    fn device(&self, device: DeviceInfo) -> Device {
        match (device.kind, &self.adapter) {
            (DeviceKind::Cpu, _) | (_, None) => Device {
                name: device.name,
                kind: report::DeviceKind::Cpu,
            },
            (_, Some(adapter)) => adapter.clone(),
        }
    }
}

pub fn template(sky: SkyPosition, spin: Spin) -> Template {
    let [frequency, f1dot, f2dot, f3dot] = spin.0;
    Template {
        frequency,
        alpha: sky.alpha,
        delta: sky.delta,
        f1dot,
        f2dot,
        f3dot,
    }
}

fn statistic_name(statistic: Statistic) -> &'static str {
    match statistic {
        Statistic::TwoF => "2F",
        other => chirpless::formats::statistic_name(other),
    }
}
