//! `chirpless clean`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use chirpless::Disk;
use chirpless::internal::data::clean::Cleaning;
use chirpless::internal::data::lines::{LineList, source};
use chirpless::internal::formats::Provenance;

use super::command_line::CommandLine;
use super::values::non_negative;
use crate::files::{base_name, expand};
use crate::output::folder::OutputFolder;
use crate::output::{CallbackError, Outputs};
use crate::terminal::progress::progress;
use crate::terminal::{print_json, warn_all};

const DETAILS: &str = "\
Each listed bin is replaced by Gaussian noise at the level of its neighbours in the same SFT. Any signal in those bins \
is lost too. All other bins are unchanged.

Example:
  chirpless clean --lines=O3H1lines.csv,O3L1lines.csv --outDir=cleaned sfts/*.sft";

/// Replace known lines in SFTs with noise
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// SFT files, wildcards or list:FILE
    #[arg(required = true)]
    sfts: Vec<String>,
    /// GWOSC's lists of lines and combs. H1:FILE, or H1 in a file's name, restricts it to H1
    #[arg(long, value_name = "FILE,...", required = true)]
    lines: Vec<String>,
    /// The folder for the cleaned files, which keep their names
    #[arg(long = "outDir", short, value_name = "DIR")]
    out_dir: String,
    /// Extra width on each side of each line
    #[arg(long, value_name = "HZ", default_value_t = 0.0, value_parser = non_negative)]
    widen: f64,
    /// Random seed for the noise
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: i64,
    /// Print a summary as JSON, with every replaced band
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, line: &CommandLine, mut outputs: Outputs) -> Result<()> {
        let (names, mut provenance) = (expand(&self.sfts)?, Provenance::new(&line.normalised()));
        let lists = || self.lines.iter().map(|list| source(list).1);
        lists().try_for_each(|list| provenance.input(list, &Disk))?;
        let cleaning = Cleaning {
            lines: LineList::read(&self.lines, &Disk)?,
            widen: self.widen,
            seed: self.seed.cast_unsigned(),
            provenance,
        };
        outputs.protect(names.iter().map(String::as_str).chain(lists()));
        let (mut output, targets) = (
            OutputFolder::new(&self.out_dir, &outputs)?,
            targets(&names)?,
        );
        output.check(&Vec::from_iter(targets.keys()), &cleaning.provenance)?;

        let (mut show, mut cleaned) = (progress("cleaning"), Vec::new());
        for (index, (target, name)) in targets.iter().enumerate() {
            let mut failure = CallbackError::default();
            let file = cleaning.apply(name, &Disk, &mut |block, fraction| {
                show((index as f64 + fraction) / targets.len() as f64);
                failure.catch(output.append(block))
            });
            let file = failure.or(file)?;
            if file.sfts > 0 {
                output.close(target)?;
            }
            cleaned.push(file);
        }
        drop(show);
        output.finish()?;
        warn_all(Cleaning::warnings(&cleaned));
        if self.json {
            let mut provenance = cleaning.provenance;
            (provenance.inputs).extend(cleaned.iter().map(|file| file.input.clone()));
            return print_json(&serde_json::json!({ "provenance": provenance, "files": cleaned }));
        }
        for (detector, total) in Cleaning::totals(&cleaned) {
            outln!("{detector}: replaced {total}");
        }
        outln!("The cleaned files are in {}", self.out_dir);
        Ok(())
    }
}

/// Each input, keyed by its name in the output folder.
fn targets(names: &[String]) -> Result<BTreeMap<&str, &str>> {
    let mut targets = BTreeMap::new();
    for name in names {
        let target = base_name(name).with_context(|| format!("{name} is not an SFT file"))?;
        if let Some(other) = targets.insert(target, name.as_str()) {
            bail!("{other} and {name} would get the same name; clean them into different folders");
        }
    }
    Ok(targets)
}
