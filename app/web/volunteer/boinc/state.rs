//! All that the client remembers, and what follows from it.

use serde::{Deserialize, Serialize};

use super::account::Project;
use super::pace::{Moment, Pace};
use super::reply::{Assignment, Input, Receipt, Reply, Standing};

/// One that runs, and the next.
const TASKS_IN_HAND: usize = 2;
/// No work is fetched while this many results wait for their upload.
const MOST_UNSENT: usize = 8;
/// Of data that no task in hand needs.
const MOST_SPARE_BYTES: u64 = 1 << 30;
/// So often may a file be missing or damaged before its tasks are given back.
const DOWNLOAD_TRIES: u32 = 3;
/// After so many failures, the front page is asked whether the scheduler has moved.
const SCHEDULER_TRIES: u32 = 3;

/// A result file that has been made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Product {
    pub bytes: u64,
    pub md5: String,
    pub templates: f64,
    pub seconds: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Waiting,
    Started,
    Computed(Product),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub name: String,
    pub work: Assignment,
    pub stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    Download,
    Compute,
    Upload,
    /// It was not started by its deadline.
    Late,
    /// The project wants it no more.
    Recalled,
    /// The user left the project.
    Left,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Uploaded { file: String, product: Product },
    Failed { fault: Fault, reason: String },
}

/// A task that has ended. It is reported until the scheduler acknowledges it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub name: String,
    pub ending: Ending,
}

/// Of the results that the scheduler has acknowledged.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub units: u32,
    pub templates: f64,
    pub seconds: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub project: Project,
    /// The account's weak key.
    pub key: String,
    pub scheduler: Option<String>,
    /// The project's number for this browser, or 0.
    pub host: u64,
    /// Random. By it the project knows this browser even if the reply with its number was lost.
    pub host_token: String,
    pub sequence: u32,
    pub standing: Option<Standing>,
    pub messages: Vec<String>,
    pub tasks: Vec<Task>,
    pub reports: Vec<Report>,
    /// Those that are downloaded, the last used first.
    pub files: Vec<Input>,
    pub tally: Tally,
    pub pace: Pace,
    bad_downloads: u32,
    /// Since the last upload that succeeded.
    pub failures: u32,
    pub last_failure: Option<String>,
}

pub enum Errand {
    Upload(Task, Product),
    Download(Input),
    Contact { wanted: usize },
}

impl Task {
    pub fn is_computed(&self) -> bool {
        matches!(self.stage, Stage::Computed(_))
    }

    fn needs(&self, file: &Input) -> bool {
        !self.is_computed() && self.work.inputs.iter().any(|input| input.md5 == file.md5)
    }
}

impl State {
    pub fn new(project: Project, key: String, host_token: String) -> Self {
        let mut pace = Pace::default();
        pace.hurry();
        Self {
            project,
            key,
            scheduler: None,
            host: 0,
            host_token,
            sequence: 0,
            standing: None,
            messages: Vec::new(),
            tasks: Vec::new(),
            reports: Vec::new(),
            files: Vec::new(),
            tally: Tally::default(),
            pace,
            bad_downloads: 0,
            failures: 0,
            last_failure: None,
        }
    }

    pub fn missing_input<'a>(&self, task: &'a Task) -> Option<&'a Input> {
        let is_held = |input: &Input| self.files.iter().any(|file| file.md5 == input.md5);
        let mut inputs = task.work.inputs.iter();
        inputs.find(|input| !task.is_computed() && !is_held(input))
    }

    /// The one that was started, or else the most urgent that has its data.
    pub fn next_task(&self) -> Option<&Task> {
        let is_ready = |task: &&Task| !task.is_computed() && self.missing_input(task).is_none();
        let ready = self.tasks.iter().filter(is_ready);
        ready.min_by_key(|task| task.stage != Stage::Started)
    }

    /// Results are sent at any time. Work is fetched only once the user has started it.
    pub fn next_errand(&self, now: f64, is_started: bool) -> Option<Errand> {
        let pace = &self.pace;
        for task in self.tasks.iter().filter(|_| pace.upload.is_over(now)) {
            if let Stage::Computed(product) = &task.stage {
                return Some(Errand::Upload(task.clone(), product.clone()));
            }
        }
        let missing = self.tasks.iter().find_map(|task| self.missing_input(task));
        if let Some(input) = missing.filter(|_| is_started && pace.download.is_over(now)) {
            return Some(Errand::Download(input.clone()));
        }
        let unsent = self.tasks.iter().filter(|task| task.is_computed()).count();
        let wanted = match is_started && pace.work.is_over(now) && unsent < MOST_UNSENT {
            true => TASKS_IN_HAND.saturating_sub(self.tasks.len() - unsent),
            false => 0,
        };
        let is_due =
            wanted > 0 || !self.reports.is_empty() || pace.due.is_some_and(|due| now >= due);
        (is_due && now >= pace.next_contact()).then_some(Errand::Contact { wanted })
    }

    /// Takes in the reply to a request for `wanted` tasks, which held the first `reported` reports.
    pub fn hear(&mut self, reply: Reply, wanted: usize, reported: usize, moment: Moment) {
        (self.pace).obey(moment.now, reply.least_delay, reply.most_delay);
        self.sequence += 1;
        if let Some(host) = reply.host {
            (self.host, self.sequence) = (host, 0);
        }
        self.standing = reply.standing.or(self.standing.take());
        self.messages = reply.messages;
        let is_acknowledged = |report: &Report| reply.acknowledged.contains(&report.name);
        let is_heard = self.reports.iter().take(reported).all(is_acknowledged);
        for report in self
            .reports
            .extract_if(.., |report| is_acknowledged(report))
        {
            if let Ending::Uploaded { product, .. } = report.ending {
                self.tally.units += 1;
                self.tally.templates += product.templates;
                self.tally.seconds += product.seconds;
            }
        }
        match (reply.is_down, is_heard) {
            (true, _) => self.miss_scheduler("the project is down".into(), moment),
            (_, false) => self.miss_scheduler("the project did not take the report".into(), moment),
            _ => self.pace.contact.clear(),
        }
        let is_recalled = |task: &Task| {
            let is_idle = task.stage == Stage::Waiting;
            reply.aborted.contains(&task.name)
                || is_idle && reply.aborted_unless_started.contains(&task.name)
        };
        self.give_up(
            &is_recalled,
            Fault::Recalled,
            "the project needs it no more",
            moment,
        );
        for file in &mut self.files {
            file.is_sticky &= !reply.obsolete_files.contains(&file.name);
        }
        if !reply.tasks.is_empty() {
            self.pace.work.clear();
        } else if wanted > 0 && !reply.is_down {
            self.pace.work.fail(moment, None);
        }
        for (name, work) in reply.tasks {
            self.accept(name, work, moment);
        }
    }

    fn accept(&mut self, name: String, work: Result<Assignment, String>, moment: Moment) {
        let known = (self.tasks.iter().map(|task| &task.name))
            .chain(self.reports.iter().map(|report| &report.name));
        if known.into_iter().any(|known| *known == name) {
            return;
        }
        match work {
            Ok(work) if work.deadline > moment.now => {
                self.files.sort_by_key(|file| !work.inputs.contains(file));
                let place =
                    (self.tasks).partition_point(|task| task.work.deadline <= work.deadline);
                let stage = Stage::Waiting;
                self.tasks.insert(place, Task { name, work, stage });
            }
            Ok(_) => {
                let reason = "it came after its deadline. Check this device's clock";
                self.report_failure(name, Fault::Compute, reason, moment);
            }
            Err(reason) => self.report_failure(name, Fault::Compute, &reason, moment),
        }
    }

    pub fn miss_scheduler(&mut self, cause: String, moment: Moment) {
        self.pace.contact.fail(moment, Some(cause));
        if self.pace.contact.failures.is_multiple_of(SCHEDULER_TRIES) {
            self.scheduler = None;
        }
    }

    pub fn hold(&mut self, file: Input) {
        self.files.insert(0, file);
        self.pace.download.clear();
        self.bad_downloads = 0;
    }

    /// `is_bad` if the server did answer, but not with this file.
    pub fn miss_download(&mut self, file: &Input, cause: String, is_bad: bool, moment: Moment) {
        self.bad_downloads += u32::from(is_bad);
        if self.bad_downloads < DOWNLOAD_TRIES {
            return self.pace.download.fail(moment, Some(cause));
        }
        self.bad_downloads = 0;
        self.pace.download.clear();
        self.give_up(&|task| task.needs(file), Fault::Download, &cause, moment);
    }

    pub fn set_stage(&mut self, name: &str, stage: Stage) {
        if let Some(task) = self.tasks.iter_mut().find(|task| task.name == name) {
            task.stage = stage;
        }
    }

    pub fn take_receipt(&mut self, task: Task, product: Product, receipt: Receipt, moment: Moment) {
        match receipt {
            Receipt::TryAgain(cause) => return self.pace.upload.fail(moment, Some(cause)),
            Receipt::Refused(cause) => {
                self.give_up(
                    &|other| other.name == task.name,
                    Fault::Upload,
                    &cause,
                    moment,
                );
            }
            Receipt::Stored => {
                self.tasks.retain(|other| other.name != task.name);
                let (name, file) = (task.name, task.work.output.name);
                let ending = Ending::Uploaded { file, product };
                self.reports.push(Report { name, ending });
                (self.failures, self.last_failure) = (0, None);
            }
        }
        self.pace.upload.clear();
    }

    /// As in the stock client, a task that has been started goes on: a project often still takes it.
    pub fn is_late(task: &Task, now: f64) -> bool {
        task.stage == Stage::Waiting && now > task.work.deadline
    }

    pub fn give_up(
        &mut self,
        which: &dyn Fn(&Task) -> bool,
        fault: Fault,
        reason: &str,
        moment: Moment,
    ) {
        let ended: Vec<Task> = self.tasks.extract_if(.., |task| which(task)).collect();
        for task in ended {
            self.report_failure(task.name, fault, reason, moment);
        }
    }

    fn report_failure(&mut self, name: String, fault: Fault, reason: &str, moment: Moment) {
        self.last_failure = Some(format!("{name} was given back: {reason}"));
        if matches!(fault, Fault::Download | Fault::Compute | Fault::Upload) {
            self.failures += 1;
            self.pace.work.fail(moment, None);
        }
        let reason = reason.into();
        let ending = Ending::Failed { fault, reason };
        self.reports.push(Report { name, ending });
    }

    /// Forgets the files that are not worth their room, and transfers that are not wanted any more.
    pub fn tidy(&mut self) {
        let mut spare = 0_u64;
        self.files.retain(|file| {
            self.tasks.iter().any(|task| task.needs(file))
                || file.is_sticky && {
                    spare = spare.saturating_add(file.bytes);
                    spare <= MOST_SPARE_BYTES
                }
        });
        if self
            .tasks
            .iter()
            .all(|task| self.missing_input(task).is_none())
        {
            self.pace.download.clear();
        }
        if !self.tasks.iter().any(Task::is_computed) {
            self.pace.upload.clear();
        }
    }
}
