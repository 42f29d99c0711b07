//! `chirpless cluster`.

use chirpless::internal::lalsuite::options::{Flag, Kind};
use chirpless::internal::study::cluster::{self, Cluster, Doubt};
use chirpless::{Result, SettingError};

use super::{CANDIDATES, Study, texts};
use crate::protocol::StepResult;
use crate::worker::context::progress;
use crate::worker::output::table;
use crate::worker::step::{file, flag};

const FLAGS: &[Flag] = &[flag("drop", Kind::List), flag("falseAlarm", Kind::Real)];

/// A line for each vetoed cluster: its rank, a space and the reasons.
pub const REASONS: &str = ".reasons";
/// A line for each row of the file of candidates: its rank in the toplist.
pub const RANKS: &str = ".ranks";

pub async fn cluster(study: &Study<'_>) -> Result<StepResult> {
    let options = study.request.options(FLAGS)?;
    let dropped = marks(options.list("drop").unwrap_or_default())?;
    let (toplist, false_alarm) = (study.toplist()?, options.real("falseAlarm"));
    let show = &mut progress();
    let mut found =
        cluster::cluster(study.job(), &toplist, &study.lines, false_alarm, show).await?;
    let inputs = std::mem::replace(&mut found.provenance, study.provenance("cluster", &[])?).inputs;
    found.provenance.inputs.extend(inputs);

    let mut result = StepResult::default();
    result.warn(&found.warnings);
    result.fact("Clusters", found.clusters.len());
    result.fact("Unmarked", found.unmarked().count());
    for mark in Doubt::ALL {
        let marked = found.clusters.iter().filter(|it| it.marks.contains(&mark));
        result.fact(&format!("Mark: {}", mark.name()), marked.count());
    }
    let cells = &mut found.clusters.iter().flat_map(cells);
    result.table = Some(table(texts(["rank", "marks", "members"]), cells));
    result
        .files
        .push(file(&study.name("clusters.csv"), &mut |out| {
            let (header, mut rows) = found.rows_of(&toplist);
            header.write_csv(&mut rows, out)
        }));
    result.files.push(file(REASONS, &mut |out| {
        let mut vetoed = found.clusters.iter().filter(|it| it.is_vetoed());
        vetoed.try_for_each(|it| writeln!(out, "{} {}", it.rank, it.reasons.join("; ")))
    }));
    (found.clusters).retain(|it| !it.marks.iter().any(|mark| dropped.contains(mark)));
    result.fact("Left to follow up", found.clusters.len());
    result.files.push(file(&study.name(CANDIDATES), &mut |out| {
        let (header, mut rows) = found.rows_of(&toplist);
        header.write_text(&mut rows, out)
    }));
    result.files.push(file(RANKS, &mut |out| {
        (found.clusters.iter()).try_for_each(|it| writeln!(out, "{}", it.rank))
    }));
    Ok(result)
}

fn marks(names: &[String]) -> Result<Vec<Doubt>, SettingError> {
    let mark = |name: &String| {
        let mark = Doubt::ALL.into_iter().find(|mark| mark.name() == name);
        mark.ok_or_else(|| SettingError::invalid("drop", "line, detector, segment or noise", name))
    };
    names.iter().map(mark).collect()
}

/// The marks are the bits of a number, the gravest highest, so that they sort.
fn cells(cluster: &Cluster) -> [f64; 3] {
    let marks: u8 = cluster.marks.iter().map(|mark| 8 >> *mark as u8).sum();
    [cluster.rank as f64, marks.into(), cluster.members as f64]
}
