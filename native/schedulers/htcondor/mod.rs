//! A DAG with a node for each unit, whose files are transferred with it, and a merge as its final node.

use std::process::Command;

use anyhow::{Result, ensure};
use chirpless::internal::campaign::Unit;

use super::Submission;
use crate::files::{current_exe, read};
use crate::terminal::signals::INTERRUPTED;

const DAG: &str = "htcondor/campaign.dag";
const PROGRAM: &str = "htcondor/chirpless";
const SCRIPT: &str = "htcondor/unit.sh";
const UNIT_JOB: &str = "htcondor/unit.sub";
const MERGE_JOB: &str = "htcondor/merge.sub";

pub fn submit(submission: &Submission) -> Result<()> {
    let (root, campaign) = (&submission.folder.root, &submission.folder.campaign);
    let lock = format!("{DAG}.lock");
    if root.path(&lock).exists() {
        let lock = root.shown(&lock);
        outln!(
            "This campaign's DAG is still running, so none is added. If condor_q does not show it, delete {lock}."
        );
        return Ok(());
    }
    if !campaign.holds_data {
        warning!(
            "the data are not in the campaign's folder and are not transferred, so every machine must see them at their present paths",
        );
    }
    let program = read(&current_exe()?)?;
    root.write_program(PROGRAM, &program)?;
    root.write_program(SCRIPT, include_str!("unit.sh"))?;
    root.create_parent("htcondor/logs/unit")?;
    root.write(UNIT_JOB, unit_job(submission, program.len() as u64)?)?;
    root.write(MERGE_JOB, merge_job(submission))?;
    root.write(DAG, dag(submission))?;
    let units = submission.missing.len();
    if submission.is_dry_run {
        outln!("Wrote {} for {units} units", root.shown(DAG));
        return Ok(());
    }
    let mut command = Command::new("condor_submit_dag");
    // The results show what is missing, so an earlier DAG's rescue file is not wanted.
    command.args(["-force", "-batch-name", "chirpless"]);
    if let Some(most) = submission.at_once {
        command.args(["-maxjobs", &most.to_string()]);
    }
    outln!("{}", submission.call(command.arg(DAG))?);
    let merged = root.shown(submission.folder.merged());
    outln!("Submitted {units} units; the DAG's last node merges them into {merged}");
    Ok(())
}

/// The part of its data files' names that identifies its band, as in `data/0003-H1.sft`.
fn band_name<'a>(unit: &Unit<'a>) -> &'a str {
    let name = unit.band.files.first().map_or("", |file| &file.name);
    name.split(['/', '-']).nth(1).unwrap_or_default()
}

/// A band's files, with a macro in place of the band's name.
fn band_files(unit: &Unit) -> String {
    let own = format!("/{}-", band_name(unit));
    let names = (unit.band.files.iter()).map(|file| file.name.replace(&own, "/$(band)-"));
    Vec::from_iter(names).join(",")
}

fn dag(submission: &Submission) -> String {
    let node = |&number: &u64| {
        let unit = submission.folder.campaign.unit(number);
        let (name, band, retries) = (unit.name(), band_name(&unit), submission.retries);
        format!(
            "JOB u{name} {UNIT_JOB}\nVARS u{name} node_unit=\"{name}\" node_band=\"{band}\"\nRETRY u{name} {retries}\n"
        )
    };
    String::from_iter(submission.missing.iter().map(node)) + &format!("FINAL merge {MERGE_JOB}\n")
}

fn extra_lines(submission: &Submission, prefix: &str) -> String {
    let has_prefix = |line: &&String| line.trim_start().to_lowercase().starts_with(prefix);
    let lines = submission.extras.iter().filter(has_prefix);
    lines.map(|line| format!("{line}\n")).collect()
}

fn unit_job(submission: &Submission, program_bytes: u64) -> Result<String> {
    let campaign = &submission.folder.campaign;
    let first = campaign.unit(submission.missing.first().copied().unwrap_or(0));
    let flags = submission.flags.join(" ");
    ensure!(
        !flags.contains(['"', '\'', '$', '\n']),
        "HTCondor cannot pass on the flags {flags}"
    );
    let memory = submission.gpu_megabytes;
    let gpu = format!("request_gpus = 1\ngpus_minimum_memory = {memory}MB\n");
    let gpu = if submission.uses_gpu { &gpu } else { "" };
    Ok(format!(
        "# One unit, which the DAG names. Alone, this file runs the first that is missing.\n\
         unit = $(node_unit:{name})\n\
         band = $(node_band:{band})\n\
         universe = vanilla\n\
         executable = {SCRIPT}\n\
         arguments = \"units/$(unit).cfg {flags}\"\n\
         request_cpus = {cores}\n\
         request_memory = {memory}MB\n\
         request_disk = {disk}MB\n\
         {gpu}\
         should_transfer_files = YES\n\
         when_to_transfer_output = ON_EXIT\n\
         preserve_relative_paths = true\n\
         transfer_input_files = {PROGRAM},units/$(unit).cfg,{files}\n\
         transfer_output_files = results\n\
         checkpoint_exit_code = {INTERRUPTED}\n\
         transfer_checkpoint_files = checkpoints\n\
         output = htcondor/logs/$(unit).out\n\
         error = htcondor/logs/$(unit).err\n\
         {extras}\
         queue\n",
        name = first.name(),
        band = band_name(&first),
        files = band_files(&first),
        cores = submission.cores,
        memory = submission.megabytes,
        disk = (program_bytes + submission.disk_bytes()).div_ceil(1 << 20),
        extras = extra_lines(submission, ""),
    ))
}

fn merge_job(submission: &Submission) -> String {
    let merged = submission.folder.merged();
    format!(
        "# It runs on the submit machine, where the results are, and fails if any is missing.\n\
         universe = local\n\
         executable = {PROGRAM}\n\
         arguments = \"merge . --fnameout={merged} --overwrite\"\n\
         output = htcondor/logs/merge.out\n\
         error = htcondor/logs/merge.err\n\
         {}\
         queue\n",
        // The submit machine would never meet the requirements of the other jobs.
        extra_lines(submission, "accounting_group")
    )
}
