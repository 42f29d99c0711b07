//! A job array, and a merge that follows it. All nodes see the campaign's folder.

use std::process::Command;

use anyhow::{Result, ensure};
use chirpless::internal::campaign::number_ranges;
use sha2::{Digest, Sha256};

use super::Submission;
use crate::files::{current_exe, first_unused};

const JOB: &str = include_str!("job.sh");
/// Slurm's default limit on an array.
const MAX_JOBS: usize = 1000;
/// A node may be this many times slower than the device that was timed before its job must queue again.
const TIME_MARGIN: f64 = 3.0;
const SPARE_MINUTES: f64 = 10.0;
/// Most partitions allow this long.
const MAX_MINUTES: f64 = 12.0 * 60.0;
const MERGE_MEGABYTES: u64 = 1000;
const MERGE_BYTES_PER_MINUTE: f64 = 3e9;
const MERGE_BYTES_PER_SIGNAL: u64 = 1000;
const VETOES_PER_MINUTE: f64 = 1000.0;

pub fn submit(submission: &Submission) -> Result<()> {
    let (root, missing) = (&submission.folder.root, &submission.missing);
    // The folder's path distinguishes this campaign's jobs from those of a copy.
    let hash = Sha256::digest(root.0.canonicalize()?.as_os_str().as_encoded_bytes());
    let name = format!("chirpless-{hash:.8x}");
    let mut squeue = Command::new("squeue");
    squeue.args(["--noheader", "--format=%i", &format!("--name={name}")]);
    if !submission.is_dry_run && !submission.call(&mut squeue)?.is_empty() {
        outln!(
            "This campaign still has jobs in the queue, so none is added. 'scancel --name={name}' cancels them."
        );
        return Ok(());
    }
    let round = first_unused(|number| root.path(&format!("slurm/{number}")));
    let round = format!("slurm/{}", round.file_name().unwrap_or_default().display());
    let jobs = Vec::from_iter(missing.chunks(missing.len().div_ceil(MAX_JOBS).max(1)));
    let lines = String::from_iter(jobs.iter().map(|units| number_ranges(units) + "\n"));
    root.write(&format!("{round}/units.txt"), lines)?;
    let [array, merge] = ["units", "merge"].map(|script| format!("{round}/{script}.sh"));
    root.write(&merge, merge_script(submission, &name, &round)?)?;
    if !jobs.is_empty() {
        root.write(&array, array_script(submission, &name, &round, &jobs)?)?;
    }
    let (units, jobs) = (missing.len(), jobs.len());
    if submission.is_dry_run {
        outln!(
            "Wrote the scripts for {units} units to {}",
            root.shown(&round)
        );
        return Ok(());
    }
    let sbatch = |dependency: Option<String>, script: String| {
        let mut sbatch = Command::new("sbatch");
        sbatch.arg("--parsable").args(&submission.extras);
        let output = submission.call(sbatch.args(dependency).arg(script))?;
        let id: String = output.chars().take_while(char::is_ascii_digit).collect();
        ensure!(!id.is_empty(), "sbatch printed no job ID, but '{output}'");
        Ok(id)
    };
    let mut dependency = None;
    if jobs > 0 {
        let id = sbatch(None, array)?;
        outln!("Submitted {units} units as the array {id}, of {jobs} jobs");
        dependency = Some(format!("--dependency=afterany:{id}"));
    }
    let id = sbatch(dependency, merge)?;
    outln!(
        "Job {id} will merge the results into {}",
        root.shown(submission.folder.merged())
    );
    Ok(())
}

fn quoted_program() -> Result<String> {
    Ok(shlex::try_quote(&current_exe()?.to_string_lossy())?.into_owned())
}

fn array_script(
    submission: &Submission,
    name: &str,
    round: &str,
    jobs: &[&[u64]],
) -> Result<String> {
    let seconds = |&number: &u64| submission.folder.campaign.unit(number).seconds();
    let longest = (jobs.iter().map(|job| job.iter().map(seconds).sum())).fold(0.0, f64::max);
    Ok(format!(
        "#!/usr/bin/env bash\n\
         #SBATCH --job-name={name}\n\
         #SBATCH --array=0-{last}{throttle}\n\
         #SBATCH --cpus-per-task={cores}\n\
         #SBATCH --mem={memory}M\n\
         #SBATCH --time={minutes:.0}\n\
         #SBATCH --output={round}/job-%a.log\n\
         {gpu}\
         #SBATCH --requeue\n\
         #SBATCH --open-mode=append\n\
         #SBATCH --signal=B:USR1@120\n\
         program={program}\nflags=({flags})\nlist={round}/units.txt\nretries={retries}\n{body}",
        last = jobs.len() - 1,
        throttle = (submission.at_once).map_or(String::new(), |most| format!("%{most}")),
        cores = submission.cores,
        memory = submission.megabytes,
        minutes = (SPARE_MINUTES + TIME_MARGIN * longest / 60.0).min(MAX_MINUTES),
        gpu = "#SBATCH --gres=gpu:1\n".repeat(submission.uses_gpu.into()),
        program = quoted_program()?,
        flags = shlex::try_join(submission.flags.iter().map(String::as_str))?,
        retries = submission.retries,
        // The first line is for the linter.
        body = JOB.split_once('\n').map_or(JOB, |(_, body)| body),
    ))
}

fn merge_script(submission: &Submission, name: &str, round: &str) -> Result<String> {
    let campaign = &submission.folder.campaign;
    let bytes = campaign.unit_count() as f64 * campaign.needs.result_bytes as f64;
    let (mut minutes, mut memory) = (
        SPARE_MINUTES + bytes / MERGE_BYTES_PER_MINUTE,
        MERGE_MEGABYTES,
    );
    if campaign.is_study() {
        // The vetoes load each stretch again, and could apply to every candidate.
        let signals: u64 = campaign.units().map(|unit| unit.templates()).sum();
        minutes += campaign.bands.len() as f64 + signals as f64 / VETOES_PER_MINUTE;
        memory = (campaign.needs.cpu_bytes + MERGE_BYTES_PER_SIGNAL * signals) >> 20;
    }
    let (minutes, merged) = (minutes.min(MAX_MINUTES), submission.folder.merged());
    Ok(format!(
        "#!/usr/bin/env bash\n\
         #SBATCH --job-name={name}\n\
         #SBATCH --mem={memory}M\n\
         #SBATCH --time={minutes:.0}\n\
         #SBATCH --output={round}/merge.log\n\
         exec {} merge . --fnameout={merged} --overwrite\n",
        quoted_program()?
    ))
}
