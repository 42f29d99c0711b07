//! Which flags of a search have an effect, in which command and in combination with which others.

use anyhow::{Result, ensure};
use chirpless::internal::lalsuite::options::Options;

use super::command_line::refuse_unused;

/// The data, the band that is read, and where the work runs.
#[rustfmt::skip]
pub const DATA: &[&str] = &[
    "DataFiles1", "minStartTime1", "maxStartTime1", "segmentList", "tStack", "nStacksMax", "blocksRngMed",
    "assumeSqrtSX", "injectionSources", "ephemEarth", "ephemSun", "SSBprecision", "Dterms", "threads", "device",
    "gpuMemory",
];
/// The templates.
#[rustfmt::skip]
pub const GRID: &[&str] = &[
    "skyRegion", "numSkyPartitions", "partitionIndex", "skyGridFile", "dAlpha", "dDelta", "mismatch1", "gridType1",
    "metricType1", "skyPointIndex", "refTime", "Freq", "dFreq", "FreqBand", "f1dot", "df1dot", "f1dotBand", "f2dot",
    "df2dot", "f2dotBand", "f3dot", "df3dot", "f3dotBand", "gammaRefine", "gamma2Refine",
    "orbitasini", "orbitasiniBand", "dorbitasini", "orbitPeriod", "orbitPeriodBand", "dorbitPeriod", "orbitTp", "orbitTpBand",
    "dorbitTp", "orbitEcc", "orbitEccBand", "dorbitEcc", "orbitArgp", "orbitArgpBand", "dorbitArgp",
];
/// The statistic by which templates are ranked.
#[rustfmt::skip]
pub const RANKING: &[&str] = &[
    "SortToplist", "peakThrF", "computeBSGL", "Fstar0sc", "oLGX", "getMaxFperSeg", "BSGLlogcorr",
];

/// What a flag would do if it were not ignored.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// It asks for other templates or outputs than the search would produce.
    Request,
    /// It tunes a part that is switched off. Scripts for LALSuite pass these whatever the switch says.
    Setting,
}

/// The flags that the others in `search` leave without effect, each with the condition in words.
#[rustfmt::skip]
fn ignored(search: &Options) -> Vec<(&'static [&'static str], &'static str, Purpose)> {
    use Purpose::{Request, Setting};

    let grid = search.integer("gridType1").unwrap_or(2);
    let has_region = (search.text("skyRegion")).is_some_and(|region| !region.eq_ignore_ascii_case("allsky"));
    let is_zero = |flag: &str| search.integer(flag).unwrap_or(0) == 0;
    let (recalculates, keeps_none) = (search.is_on("recalcToplistStats"), search.boolean("semiCohToplist") == Some(false));
    let tunes_cpu = search.text("device") == Some("cpu") && search.text("tuning") == Some("again");
    let rules: [(bool, &[&str], &str, Purpose); 14] = [
        (grid < 3, &["skyGridFile"], "without --gridType1=3", Request),
        (grid >= 3 && has_region, &["skyRegion"], "on the points of --skyGridFile", Request),
        (!search.given("gridType1"), &["dAlpha", "dDelta"], "without --gridType1=0 or 1", Request),
        (is_zero("numSkyPartitions") && !is_zero("partitionIndex"), &["partitionIndex"], "without --numSkyPartitions", Request),
        (!recalculates, &["loudestSegOutput"], "without --recalcToplistStats", Request),
        (keeps_none, &["toplistBand"], "with --semiCohToplist=false", Request),
        (!search.given("fnameChkPoint"), &["checkpointPeriod"], "without --fnameChkPoint", Request),
        (tunes_cpu, &["tuning"], "with --device=cpu", Request),
        (grid > 1 && search.given("gridType1"), &["dAlpha", "dDelta"], "without --gridType1=0 or 1", Setting),
        (grid != 2, &["mismatch1", "metricType1"], "without --gridType1=2", Setting),
        (!search.is_on("computeBSGL"), &["Fstar0sc", "oLGX", "BSGLlogcorr"], "without --computeBSGL", Setting),
        (search.is_on("getMaxFperSeg"), &["peakThrF"], "with --getMaxFperSeg", Setting),
        (!recalculates, &["FstatMethodRecalc", "DtermsRecalc"], "without --recalcToplistStats", Setting),
        (keeps_none, &["nCand1"], "with --semiCohToplist=false", Setting),
    ];
    let holding = rules.into_iter().filter(|rule| rule.0);
    holding.map(|(_, flags, when, purpose)| (flags, when, purpose)).collect()
}

/// Refuses the requests on a search's command line that it would ignore, and warns about such settings.
///
/// As a drop-in replacement it refuses nothing that LALSuite accepts.
pub fn check_search(options: &Options, is_drop_in: bool) -> Result<()> {
    // The search itself warns about these.
    let is_reported = |flag| {
        matches!(
            flag,
            "skyGridFile" | "skyRegion" | "partitionIndex" | "loudestSegOutput"
        )
    };
    for (flags, when, purpose) in ignored(options) {
        match refuse_unused(options, flags, when) {
            Err(_) if is_drop_in && is_reported(flags[0]) => {}
            Err(unused) if is_drop_in || purpose == Purpose::Setting => warning!("{unused}"),
            checked => checked?,
        }
    }
    Ok(())
}

/// Refuses the flags on the command line `typed` that the whole `search` of a study would ignore.
pub fn check_study(typed: &Options, search: &Options) -> Result<()> {
    ensure!(
        !search.is_on("SignalOnly"),
        "this needs a search of data with noise, and --SignalOnly is for data without"
    );
    (ignored(search).into_iter()).try_for_each(|(flags, when, _)| refuse_unused(typed, flags, when))
}

/// Refuses the flags on the command line `typed` that the statistic of `search`'s toplist does not use.
pub fn check_ranking(typed: &Options, search: &Options) -> Result<()> {
    let order = search.integer("SortToplist").unwrap_or(0);
    let unused: &[&str] = match order {
        0 => &RANKING[1..],
        1 => &RANKING[2..],
        2 | 3 => &["peakThrF", "getMaxFperSeg"],
        _ => &["peakThrF"],
    };
    refuse_unused(typed, unused, &format!("with --SortToplist={order}"))
}
