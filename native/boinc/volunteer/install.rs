//! Makes chirpless a project's application, through the client's anonymous platform.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use super::backup::{self, Backup};
use super::check::{self, Verdicts};
use super::manifests::Offer;
use super::project::{Project, stays_inside};
use super::{processors, record};
use crate::boinc::einstein;
use crate::cli::{say, warn};
use crate::gpu_slots::adapters;

const APP_INFO: &str = "app_info.xml";
const APP_CONFIG: &str = "app_config.xml";
const CAUTION: &str = "a project must accept an application's results, or they earn nothing and \
    the work is done again by others. Einstein@Home has not validated chirpless's results. \
    Ask the project first, and watch whether your first tasks are marked valid";

pub struct Wishes<'a> {
    /// In place of the all-sky and the directed one.
    pub applications: Option<&'a [String]>,
    /// Go on without a passed check.
    pub is_forced: bool,
    pub is_dry_run: bool,
}

pub fn install(project: &Project, wishes: &Wishes) -> Result<()> {
    let (folder, verdicts) = (&project.folder, check::verdicts(project));
    let applications =
        (wishes.applications).map_or_else(|| applications(project, &verdicts), <[_]>::to_vec);
    let allowed = may_install(project, wishes, &applications, &verdicts);
    if !wishes.is_dry_run && allowed.is_err() {
        return allowed;
    }
    let program = format!("chirpless{}", env::consts::EXE_SUFFIX);
    let offer = Offer {
        program: &program,
        applications: &Vec::from_iter(BTreeSet::from_iter(applications)),
        processors: &processors::usable(project.gpus(), adapters()),
    };
    let old_info = read(&folder.join(APP_INFO))?;
    let (info, mut at_risk) = offer.app_info(old_info.as_deref())?;
    let config = offer.app_config(read(&folder.join(APP_CONFIG))?.as_deref())?;
    // The client looks for app_info.xml, so that comes last.
    let texts = [(APP_CONFIG, config), (APP_INFO, info)];
    warn_of_gaps(project, offer.applications, &verdicts, old_info.is_some());
    warn(CAUTION);
    if wishes.is_dry_run {
        for (name, text) in &texts {
            say(format_args!(
                "\n{} would be:\n{text}",
                folder.join(name).display()
            ));
        }
        say("This was a dry run: nothing has changed.");
        return allowed;
    }

    let bytes = env::current_exe()
        .and_then(fs::read)
        .context("cannot read this program's own file")?;
    // The client may delete the files of a version that is no longer listed.
    at_risk.retain(|name| {
        stays_inside(name) && !name.contains(std::path::is_separator) && folder.join(name).is_file()
    });
    at_risk.extend([APP_INFO, APP_CONFIG, &program].map(str::to_owned));
    Backup::load(folder)?
        .unwrap_or_default()
        .extend(folder, &at_risk, &texts)?;
    record::put(&folder.join(&program), &bytes, true)?;
    for (name, text) in &texts {
        record::put(&folder.join(name), text.as_bytes(), false)?;
    }
    say(format_args!(
        "Installed chirpless for {} in {}.\n\
         What was there is in {}; 'chirpless boinc install DIR --undo' puts it back.\n\
         Restart the client, and only then allow new tasks.",
        offer.applications.join(", "),
        folder.display(),
        backup::FOLDER
    ));
    Ok(())
}

pub fn undo(project: &Project, is_dry_run: bool) -> Result<()> {
    let folder = &project.folder;
    let backup = Backup::load(folder)?;
    let backup =
        backup.with_context(|| format!("there is no install to undo in {}", folder.display()))?;
    needs_empty_queue(project)?;
    backup.restore(folder, is_dry_run)?;
    say(match is_dry_run {
        true => "This was a dry run: nothing has changed.",
        false => "Restart the client, and only then allow new tasks.",
    });
    Ok(())
}

fn may_install(
    project: &Project,
    wishes: &Wishes,
    applications: &[String],
    verdicts: &Verdicts,
) -> Result<()> {
    match project.needs_state() {
        Err(error) if wishes.is_forced => {
            warn(format_args!("queued tasks cannot be seen: {error}"))
        }
        found => found?,
    }
    let with = |verdict| (applications.iter()).find(|name| verdicts.get(*name) == Some(&verdict));
    // Asked first, because a check needs a task in the queue.
    ensure!(
        wishes.is_forced || with(true).is_some(),
        "no check has passed for this project. Run 'chirpless boinc check DIR' while the client \
         holds a task, or give --force"
    );
    if let Some(name) = with(false).filter(|_| !wishes.is_forced) {
        bail!("the last check of {name} failed. Name only the others with --apps, or give --force");
    }
    needs_empty_queue(project)
}

fn needs_empty_queue(project: &Project) -> Result<()> {
    let queued = project.queued();
    ensure!(
        queued == 0,
        "this project has tasks queued ({queued}), which the client would discard. Choose 'No new tasks', \
         let them finish, choose 'Update' to report them, and try again"
    );
    Ok(())
}

/// The searches that the client has met or that have passed, and the usual name of each kind that it lacks.
fn applications(project: &Project, verdicts: &Verdicts) -> Vec<String> {
    let mut names = project.applications();
    names.retain(|name| einstein::is_search(name));
    names.extend(
        verdicts
            .iter()
            .filter(|(_, passed)| **passed)
            .map(|(name, _)| name.clone()),
    );
    for (mark, usual) in einstein::APPLICATIONS {
        if !names.iter().any(|name| name.contains(mark)) {
            names.push(usual.to_owned());
        }
    }
    names
}

fn warn_of_gaps(project: &Project, ours: &[String], verdicts: &Verdicts, is_anonymous: bool) {
    let unchecked: Vec<_> = ours
        .iter()
        .filter(|name| verdicts.get(*name) != Some(&true))
        .cloned()
        .collect();
    if !unchecked.is_empty() {
        warn(format_args!(
            "no check has passed for {}",
            unchecked.join(", ")
        ));
    }
    let mut stock = project.applications();
    for name in ours.iter().filter(|name| !stock.contains(name)) {
        warn(format_args!(
            "the client has not met an application {name}; if the project calls it otherwise, give --apps"
        ));
    }
    stock.retain(|name| !ours.contains(name));
    if !is_anonymous && !stock.is_empty() {
        warn(format_args!(
            "with an {APP_INFO} the project sends none of its own programs, so {} will get no tasks until you undo this",
            stock.join(", ")
        ));
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read
            .map(Some)
            .with_context(|| format!("cannot read {}", path.display())),
    }
}
