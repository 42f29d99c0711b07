//! `chirpless status`.

use std::time::Duration;

use anyhow::Result;
use chirpless::internal::campaign::number_ranges;
use chirpless::internal::formats::on_one_line;
use serde::Serialize;

use crate::campaign::CampaignFolder;
use crate::campaign::results::State;
use crate::terminal::format::{duration, problem_list, quantity};
use crate::terminal::print_json;

/// The recent rate counts the results that are at most this old.
const RECENT: Duration = Duration::from_secs(3600);

/// Show a campaign's progress
#[derive(clap::Args)]
#[command(after_help = "It verifies each result's checksum, and counts an invalid one as failed.")]
pub struct Args {
    /// The campaign's folder
    dir: String,
    /// Print the status as JSON, with every failure
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    units: u64,
    done: u64,
    failed: usize,
    left: usize,
    /// Neither done nor failed, in the form that `run --units` takes.
    left_units: String,
    failures: Vec<Failure>,
    stray_files: Vec<String>,
    templates: f64,
    templates_done: f64,
    /// Templates per second of one device, over all results.
    device_rate: Option<f64>,
    /// Recent templates per second of all machines together.
    recent_rate: Option<f64>,
    /// At the recent rate, or else on one device.
    seconds_left: f64,
}

#[derive(Serialize)]
struct Failure {
    unit: u64,
    reason: String,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let folder = CampaignFolder::open(&self.dir)?;
        let status = Status::of(&folder)?;
        match self.json {
            true => print_json(&status)?,
            false => status.print(&folder.campaign.needs.device, folder.campaign.counts()),
        }
        Ok(())
    }
}

impl Status {
    fn of(folder: &CampaignFolder) -> Result<Self> {
        let (mut status, mut left) = (Self::default(), Vec::new());
        let (mut worked, mut planned, mut recent, mut window) = (0.0, 0.0, 0.0, 0.0_f64);
        for (unit, state) in folder.campaign.units().zip(folder.states()) {
            let templates = unit.templates() as f64;
            status.templates += templates;
            match state {
                State::Done { seconds, at } => {
                    status.done += 1;
                    status.templates_done += templates;
                    worked += seconds;
                    let age = at.elapsed().unwrap_or_default();
                    if age < RECENT {
                        recent += templates;
                        window = window.max(age.as_secs_f64() + seconds);
                    }
                    continue;
                }
                State::Invalid(reason) | State::Failed(reason) => {
                    let unit = unit.number;
                    status.failures.push(Failure { unit, reason });
                }
                State::Pending => left.push(unit.number),
            }
            planned += unit.seconds();
        }
        let device_rate = (worked > 0.0).then(|| status.templates_done / worked);
        let recent_rate = (window > 0.0).then(|| recent / window);
        let rest = status.templates - status.templates_done;
        Ok(Self {
            units: folder.campaign.unit_count(),
            failed: status.failures.len(),
            left: left.len(),
            left_units: number_ranges(&left),
            stray_files: folder.stray_files()?,
            device_rate,
            recent_rate,
            seconds_left: (recent_rate.or(device_rate)).map_or(planned, |rate| rest / rate),
            ..status
        })
    }

    fn print(&self, timed_device: &str, counted: &str) {
        let (units, done, failed, left) = (self.units, self.done, self.failed, self.left);
        let percent = 100.0 * self.templates_done / self.templates;
        outln!(
            "Units: {done} done, {failed} failed, {left} left, of {units} ({percent:.1}% of the {counted})"
        );
        if let Some(rate) = self.device_rate.map(quantity) {
            match self.recent_rate.filter(|_| done < units).map(quantity) {
                Some(all) => outln!("Rate: {rate} {counted}/s per device, recently {all} in total"),
                None => outln!("Rate: {rate} {counted}/s per device"),
            }
        }
        let (time, device) = (duration(self.seconds_left), on_one_line(timed_device));
        match (self.recent_rate, self.device_rate) {
            _ if done == units => outln!("All units are done; 'chirpless merge' combines them"),
            (Some(_), _) => outln!("Time left: {time} at that rate"),
            (None, Some(_)) => {
                outln!("Time left: {time} on one device; no result in the last hour")
            }
            (None, None) => outln!("Time left: about {time} on the {device}"),
        }
        let failure = |it: &Failure| format!("unit {}: {}", it.unit, on_one_line(it.reason.trim()));
        if failed > 0 {
            let failures = Vec::from_iter(self.failures.iter().map(failure));
            outln!("Failed:{}", problem_list(&failures));
        }
        if !self.stray_files.is_empty() {
            outln!("Not a unit's result:{}", problem_list(&self.stray_files));
        }
    }
}
