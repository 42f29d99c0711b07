//! The summary printed when a search ends.

use chirpless::internal::formats::{
    Provenance, REFERENCE_PREFIX, statistic_heading, statistic_name,
};
use chirpless::internal::study::Parameters;
use chirpless::{Candidate, Orbit, Outcome, Statistic, Toplist};
use serde::Serialize;

use super::format::{duration, quantity};

const ROWS_SHOWN: usize = 5;

/// Prints the loudest candidates of each toplist, and the speed.
pub fn print(outcome: &Outcome) {
    outcome.toplists.iter().for_each(print_toplist);
    if (outcome.toplists.iter()).any(|toplist| !toplist.candidates.is_empty()) {
        let templates = outcome.setup.templates as f64;
        let seconds = outcome.search_time.as_secs_f64();
        let [count, rate] = [templates, templates / seconds.max(1e-9)].map(quantity);
        let time = duration(seconds);
        outln!("\nSearched {count} templates in {time}: {rate} templates/s");
    }
}

/// Every candidate, best first, with the keys that `cluster --json` gives them.
pub fn json(outcome: &Outcome, files: Vec<String>) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Row {
        #[serde(flatten)]
        parameters: Parameters,
        value: f32,
        two_f: f32,
        #[serde(skip_serializing_if = "Option::is_none")]
        recalculated_two_f: Option<f32>,
    }
    #[derive(Serialize)]
    struct List {
        statistic: &'static str,
        candidates: Vec<Row>,
    }
    #[derive(Serialize)]
    struct Summary {
        #[serde(flatten)]
        facts: serde_json::Value,
        toplists: Vec<List>,
    }
    let list = |toplist: &Toplist| {
        let row = |own: &Candidate| Row {
            parameters: own.into(),
            value: own.score.value(toplist.statistic),
            two_f: own.score.two_f,
            recalculated_two_f: own.recalculated.map(|again| again.score.two_f),
        };
        List {
            statistic: statistic_name(toplist.statistic),
            candidates: toplist.candidates.iter().map(row).collect(),
        }
    };
    let lines = outcome
        .files
        .iter()
        .take(1)
        .flat_map(|(_, text)| text.lines());
    let header =
        Vec::from_iter(lines.map_while(|line| Some(line.strip_prefix("%%")?.trim().to_owned())));
    let reference_time =
        (header.iter()).find_map(|line| line.strip_prefix(REFERENCE_PREFIX)?.parse::<f64>().ok());
    let setup = &outcome.setup;
    Summary {
        facts: serde_json::json!({
            "format": 1, "provenance": Provenance::from_header(&header, ""), "files": files,
            "device": setup.device.to_string(), "detectors": setup.detectors, "segments": setup.segments,
            "sfts": setup.sfts, "skyPoints": setup.sky_points, "orbits": setup.orbits, "templates": setup.templates,
            "referenceTime": reference_time, "seconds": outcome.search_time.as_secs_f64(),
        }),
        toplists: outcome.toplists.iter().map(list).collect(),
    }
}

fn print_toplist(toplist: &Toplist) {
    let (statistic, name) = (toplist.statistic, statistic_name(toplist.statistic));
    let best = &toplist.candidates[..toplist.candidates.len().min(ROWS_SHOWN)];
    if best.is_empty() {
        return outln!("\nNo candidates by {name}");
    }
    let mut lines = vec![String::new(); best.len() + 1];
    let mut column = |heading: &str, cell: &dyn Fn(&Candidate) -> String| {
        let cells = [vec![heading.to_owned()], best.iter().map(cell).collect()].concat();
        let width = cells.iter().map(String::len).max().unwrap_or(0);
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &format!("  {cell:>width$}");
        }
    };
    column("freq", &|c| format!("{:.9}", c.spin.frequency()));
    column("alpha", &|c| format!("{:.6}", c.sky.alpha));
    column("delta", &|c| format!("{:.6}", c.sky.delta));
    for k in 1..=3 {
        if k == 1 || best.iter().any(|c| c.spin.0[k] != 0.0) {
            column(&format!("f{k}dot"), &|c| format!("{:.4e}", c.spin.0[k]));
        }
    }
    for (at, digits) in [6, 4, 2, 6, 4].into_iter().enumerate() {
        let value = |c: &Candidate| c.orbit.map_or(0.0, |orbit| orbit.values()[at]);
        if best.iter().any(|c| value(c) != 0.0) {
            column(Orbit::NAMES[at], &|c| format!("{:.digits$}", value(c)));
        }
    }
    column("<2F>", &|c| format!("{:.2}", c.score.two_f));
    let heading = statistic_heading(statistic);
    match statistic {
        Statistic::TwoF => {}
        Statistic::NumberCount => column(heading, &|c| format!("{:.0}", c.score.value(statistic))),
        _ => column(heading, &|c| format!("{:.2}", c.score.value(statistic))),
    }
    outln!("\nLoudest candidates by {name}:\n{}", lines.join("\n"));
}
