//! `chirpless inspect`.

use chirpless::internal::data::inspect::{self, Inspection, Scope};
use chirpless::internal::lalsuite::options::{Flag, Kind};
use chirpless::internal::plot::number;
use chirpless::{Files, Result};

use super::texts;
use crate::protocol::{StepRequest, StepResult};
use crate::worker::context::progress;
use crate::worker::step::{file, flag, positive};

const FLAGS: &[Flag] = &[
    flag("Freq", Kind::Real),
    flag("FreqBand", Kind::Real),
    flag("blocksRngMed", Kind::Integer),
    flag("tStack", Kind::Real),
];
const SEGMENT_SECONDS: f64 = 432_000.0;
/// Of each detector. Its list of lines has all.
const LISTED: usize = 100;

pub fn inspect(request: &StepRequest, files: &dyn Files) -> Result<StepResult> {
    let options = request.options(FLAGS)?;
    let low = options.real("Freq").unwrap_or(0.0);
    let scope = Scope {
        pattern: request.input.clone(),
        band: [
            low,
            low + positive(&options, "FreqBand")?.unwrap_or(f64::MAX),
        ],
        start_times: 0.0..i32::MAX.into(),
        median_window: options.count("blocksRngMed", 3..=10_001)?.unwrap_or(101),
        segment_length: options.real("tStack"),
    };
    let provenance = request.provenance(&["inspect", &request.input]);
    let found = inspect::inspect(&scope, provenance, files, &mut progress())?;
    let mut result = StepResult {
        figures: found.figures().into_iter().map(|it| it.1).collect(),
        listing: listing(&found),
        ..StepResult::default()
    };
    result.warn(&found.warnings);
    for own in &found.detectors {
        let (name, noise) = (&own.name, number(own.noise, own.noise * 1e-2));
        result.fact(&format!("{name} noise (/√Hz)"), noise);
        result.fact(&format!("{name} lines"), own.lines.len());
        let named = |end| format!("{name}-{end}");
        if !own.lines.is_empty() {
            (result.files).push(file(&named("lines.csv"), &mut |out| {
                found.write_lines(own, out)
            }));
        }
        result.files.extend([
            file(&named("spectrum.txt"), &mut |out| {
                found.write_spectrum(own, out)
            }),
            file(&named("up-time.txt"), &mut |out| {
                found.write_spans(&own.up_time, out)
            }),
            file(&named("timestamps.txt"), &mut |out| {
                found.write_timestamps(own, out)
            }),
        ]);
    }
    let length = scope.segment_length.unwrap_or(SEGMENT_SECONDS);
    match &found.segments(length)[..] {
        [] => result.warn(&[format!(
            "there is no segment list, as no stretch of {length} s holds two SFTs of each detector in it"
        )]),
        segments => (result.files).push(file("segments.txt", &mut |out| found.write_spans(segments, out))),
    }
    Ok(result)
}

/// The loudest lines and signals.
fn listing(found: &Inspection) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for own in &found.detectors {
        for (kind, mut lines) in [
            ("possible signal", own.signals.clone()),
            ("line", own.lines.clone()),
        ] {
            lines.sort_by(|a, b| b.power.total_cmp(&a.power));
            rows.extend(lines.iter().take(LISTED).map(|line| {
                texts([
                    &own.name,
                    &number(line.frequency, 1e-5),
                    &number(line.power, 0.1),
                    kind,
                ])
            }));
        }
    }
    if !rows.is_empty() {
        rows.insert(
            0,
            texts(["Detector", "Frequency (Hz)", "Power over noise", "Kind"]),
        );
    }
    rows
}
