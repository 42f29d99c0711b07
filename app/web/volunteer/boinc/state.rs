//! The client's state and its transitions. The names of the fields and variants are part of the stored format.

use serde::{Deserialize, Serialize};

use super::account::{DOWN, Project, weak_parts};
use super::reply::{Assignment, Credit, Input, Reply, UploadReply};
use super::timers::{Backoff, Timers, now};

/// One that runs, and the next.
const QUEUE_LENGTH: usize = 2;
/// No work is fetched while this many results wait for their upload.
const MAX_UNSENT: usize = 8;
/// Of data that no queued task needs.
const MAX_SPARE_BYTES: u64 = 1 << 30;
/// How often a file may be missing or damaged before its tasks are aborted.
const DOWNLOAD_TRIES: u32 = 3;
/// After this many failures, the front page is asked whether the scheduler has moved.
const SCHEDULER_TRIES: u32 = 3;
/// A scheduler refuses a key with this message alone.
const BAD_KEY: &str = "Invalid or missing account key";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ResultFile {
    pub bytes: u64,
    pub md5: String,
    pub templates: f64,
    pub seconds: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Waiting,
    Started,
    Computed(ResultFile),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub name: String,
    pub work: Assignment,
    pub stage: Stage,
    /// Its own, so that a result that the server refuses holds up no other.
    #[serde(default)]
    pub upload: Backoff,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    Download,
    Compute,
    Upload,
    /// It was not started by its deadline.
    Late,
    /// The project no longer needs it.
    Recalled,
    /// The user left the project.
    Left,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Uploaded {
        file: String,
        #[serde(rename = "product")]
        output: ResultFile,
    },
    Failed {
        fault: Fault,
        reason: String,
    },
}

/// A task that has ended. It is reported until the scheduler acknowledges it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub name: String,
    pub ending: Ending,
}

/// Of the results that the scheduler has acknowledged.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub units: u32,
    pub templates: f64,
    pub seconds: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub project: Project,
    /// The account's weak key. Its secret is not stored while the user is leaving.
    pub key: String,
    pub scheduler: Option<String>,
    /// The project's number for this browser, or 0.
    pub host: u64,
    /// Random. By it the project knows this browser even if the reply with its number was lost.
    pub host_token: String,
    pub sequence: u32,
    #[serde(rename = "standing")]
    pub credit: Option<Credit>,
    pub messages: Vec<String>,
    pub tasks: Vec<Task>,
    pub reports: Vec<Report>,
    /// Those that are downloaded, the last used first.
    pub files: Vec<Input>,
    #[serde(rename = "tally")]
    pub totals: Totals,
    #[serde(rename = "pace")]
    pub timers: Timers,
    bad_downloads: u32,
    /// Since the last upload that succeeded.
    pub failures: u32,
    pub last_failure: Option<String>,
}

pub enum Transfer {
    Upload(Task, ResultFile),
    Download(Input),
    Contact { wanted: usize },
}

impl Task {
    pub fn is_computed(&self) -> bool {
        matches!(self.stage, Stage::Computed(_))
    }

    /// As in the stock client, a task that has been started continues: a project often still accepts it.
    pub fn is_late(&self) -> bool {
        self.stage == Stage::Waiting && now() > self.work.deadline
    }

    fn needs(&self, file: &Input) -> bool {
        !self.is_computed() && self.work.inputs.iter().any(|input| input.md5 == file.md5)
    }
}

impl State {
    pub fn new(project: Project) -> Self {
        let random_byte = |_| format!("{:02x}", (256.0 * js_sys::Math::random()) as u8);
        let mut state = Self {
            project,
            host_token: (0..16).map(random_byte).collect(),
            ..Self::default()
        };
        state.retry_now();
        state
    }

    /// Ends the client's own backoffs, and makes a contact due.
    pub fn retry_now(&mut self) {
        self.timers.retry_now();
        (self.tasks.iter_mut()).for_each(|task| task.upload.until = 0.0);
    }

    /// The account's number.
    pub fn account(&self) -> &str {
        weak_parts(&self.key).unwrap_or_default().0
    }

    pub fn has_key(&self) -> bool {
        weak_parts(&self.key).is_some_and(|(_, secret)| !secret.is_empty())
    }

    /// A weak key ends when the account's password changes.
    pub fn is_key_refused(&self) -> bool {
        self.messages.iter().any(|text| text.contains(BAD_KEY))
    }

    pub fn needs_login(&self) -> bool {
        !self.has_key() || self.is_key_refused()
    }

    /// The scheduler's delay and messages were for the old key.
    pub fn set_key(&mut self, key: String) {
        (self.key, self.messages, self.timers.earliest) = (key, Vec::new(), 0.0);
        self.timers.contact.clear();
        self.retry_now();
    }

    /// The finished results that the scheduler has not acknowledged.
    pub fn undelivered(&self) -> usize {
        let is_result = |report: &&Report| matches!(report.ending, Ending::Uploaded { .. });
        self.tasks.iter().filter(|task| task.is_computed()).count()
            + self.reports.iter().filter(is_result).count()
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
    pub fn next_transfer(&self, is_started: bool) -> Option<Transfer> {
        let timers = &self.timers;
        for task in self.tasks.iter().filter(|task| task.upload.is_over()) {
            if let Stage::Computed(output) = &task.stage {
                return Some(Transfer::Upload(task.clone(), output.clone()));
            }
        }
        // While the server does not deliver one task's file, the other tasks get their turns.
        let missing = self.tasks.iter().filter_map(|it| self.missing_input(it));
        let turn = timers.download.failures.saturating_sub(self.bad_downloads);
        let missing = missing.cycle().nth(turn as usize % self.tasks.len().max(1));
        if let Some(input) = missing.filter(|_| is_started && timers.download.is_over()) {
            return Some(Transfer::Download(input.clone()));
        }
        let unsent = self.tasks.iter().filter(|task| task.is_computed()).count();
        let wanted = match is_started && timers.work.is_over() && unsent < MAX_UNSENT {
            true => QUEUE_LENGTH.saturating_sub(self.tasks.len() - unsent),
            false => 0,
        };
        let is_due =
            wanted > 0 || !self.reports.is_empty() || timers.due.is_some_and(|due| now() >= due);
        (is_due && self.has_key() && now() >= timers.next_contact())
            .then_some(Transfer::Contact { wanted })
    }

    /// Applies the reply to a request for `wanted` tasks, which carried the first `reported` reports.
    pub fn apply_reply(&mut self, reply: Reply, wanted: usize, reported: usize) {
        self.scheduler = Some(reply.scheduler);
        (self.timers).set_delays(reply.min_delay, reply.max_delay);
        self.sequence += 1;
        if let Some(host) = reply.host {
            (self.host, self.sequence) = (host, 0);
        }
        self.credit = reply.credit.or(self.credit.take());
        self.messages = reply.messages;
        let is_acknowledged = |report: &Report| reply.acknowledged.contains(&report.name);
        let is_complete = self.reports.iter().take(reported).all(is_acknowledged);
        for report in self.reports.extract_if(.., |it| is_acknowledged(it)) {
            if let Ending::Uploaded { output, .. } = report.ending {
                self.totals.units += 1;
                self.totals.templates += output.templates;
                self.totals.seconds += output.seconds;
            }
        }
        match (reply.is_down, is_complete) {
            (true, _) => self.contact_failed(DOWN.into()),
            (_, false) => self.contact_failed("the project did not accept the report".into()),
            _ => self.timers.contact.clear(),
        }
        let is_recalled = |task: &Task| {
            let is_idle = task.stage == Stage::Waiting;
            reply.aborted.contains(&task.name)
                || is_idle && reply.aborted_unless_started.contains(&task.name)
        };
        self.abort(
            &is_recalled,
            Fault::Recalled,
            "the project no longer needs it",
        );
        for file in &mut self.files {
            file.is_sticky &= !reply.obsolete_files.contains(&file.name);
        }
        if !reply.tasks.is_empty() {
            self.timers.work.clear();
        } else if wanted > 0 && !reply.is_down {
            self.timers.work.fail(None);
        }
        for (name, work) in reply.tasks {
            self.accept(name, work);
        }
    }

    fn accept(&mut self, name: String, work: Result<Assignment, String>) {
        if self.tasks.iter().any(|it| it.name == name)
            || self.reports.iter().any(|it| it.name == name)
        {
            return;
        }
        match work {
            Ok(work) if work.deadline > now() => {
                self.files.sort_by_key(|file| !work.inputs.contains(file));
                let place =
                    (self.tasks).partition_point(|task| task.work.deadline <= work.deadline);
                let task = Task {
                    name,
                    work,
                    stage: Stage::Waiting,
                    upload: Backoff::default(),
                };
                self.tasks.insert(place, task);
            }
            Ok(_) => {
                let reason = "it came after its deadline. Check this device's clock";
                self.report_failure(name, Fault::Compute, reason);
            }
            Err(reason) => self.report_failure(name, Fault::Compute, &reason),
        }
    }

    pub fn contact_failed(&mut self, cause: String) {
        self.timers.contact.fail(Some(cause));
        if self.timers.contact.failures.is_multiple_of(SCHEDULER_TRIES) {
            self.scheduler = None;
        }
    }

    pub fn add_file(&mut self, file: Input) {
        self.files.insert(0, file);
        self.timers.download.clear();
        self.bad_downloads = 0;
    }

    /// `is_bad` if the server did answer, but not with this file.
    pub fn download_failed(&mut self, file: &Input, cause: String, is_bad: bool) {
        self.bad_downloads += u32::from(is_bad);
        if self.bad_downloads < DOWNLOAD_TRIES {
            return self.timers.download.fail(Some(cause));
        }
        self.bad_downloads = 0;
        self.timers.download.clear();
        self.abort(&|task| task.needs(file), Fault::Download, &cause);
    }

    pub fn set_stage(&mut self, name: &str, stage: Stage) {
        if let Some(task) = self.tasks.iter_mut().find(|task| task.name == name) {
            task.stage = stage;
        }
    }

    pub fn apply_upload_reply(&mut self, task: Task, output: ResultFile, reply: UploadReply) {
        match reply {
            UploadReply::TryAgain(cause) => {
                if let Some(held) = self.tasks.iter_mut().find(|it| it.name == task.name) {
                    held.upload.fail(Some(cause));
                }
            }
            UploadReply::Refused(cause) => {
                self.abort(&|other| other.name == task.name, Fault::Upload, &cause);
            }
            UploadReply::Stored => {
                self.tasks.retain(|other| other.name != task.name);
                let (name, file) = (task.name, task.work.output.name);
                let ending = Ending::Uploaded { file, output };
                self.reports.push(Report { name, ending });
                (self.failures, self.last_failure) = (0, None);
            }
        }
    }

    pub fn abort(&mut self, which: &dyn Fn(&Task) -> bool, fault: Fault, reason: &str) {
        let ended: Vec<Task> = self.tasks.extract_if(.., |task| which(task)).collect();
        for task in ended {
            self.report_failure(task.name, fault, reason);
        }
    }

    fn report_failure(&mut self, name: String, fault: Fault, reason: &str) {
        self.last_failure = Some(format!("{name} was returned: {reason}"));
        if matches!(fault, Fault::Download | Fault::Compute | Fault::Upload) {
            self.failures += 1;
            self.timers.work.fail(None);
        }
        let reason = reason.into();
        let ending = Ending::Failed { fault, reason };
        self.reports.push(Report { name, ending });
    }

    /// Forgets the files that are not worth their space, and the backoff of a download that is no longer needed.
    pub fn prune(&mut self) {
        let mut spare = 0_u64;
        self.files.retain(|file| {
            self.tasks.iter().any(|task| task.needs(file))
                || file.is_sticky && {
                    spare = spare.saturating_add(file.bytes);
                    spare <= MAX_SPARE_BYTES
                }
        });
        if self.tasks.iter().all(|it| self.missing_input(it).is_none()) {
            self.timers.download.clear();
        }
    }
}
