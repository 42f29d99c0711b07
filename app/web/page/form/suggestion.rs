//! What the form takes from the user's files: a first search that is valid and quick, for the user to change.

use super::draft::{Draft, Origin};
use super::fields::label;
use super::files::only;
use super::paths::{resolve_all, split};
use super::{FileSet, Input};
use crate::protocol::FileRole;

const SEGMENT_LENGTH: f64 = 86_400.0;
const MAX_BAND: f64 = 0.01;
/// The Earth's orbit shifts a frequency by up to this fraction.
const DOPPLER: f64 = 1.1e-4;
/// Half of the noise's running median and the F-statistic's kernel, with some to spare.
const GUARD_BINS: f64 = 70.0;

/// Updates `draft` for `files`, which were `before` until the `new` ones came. Warns of those that it does not use.
pub fn follow_files(
    draft: &mut Draft,
    before: &FileSet,
    files: &FileSet,
    new: &[Input],
) -> Vec<String> {
    let mut warnings = Vec::new();
    let named_all = draft.text("DataFiles1") == all_sfts(&before.inputs);
    if !draft.has("DataFiles1") || named_all && draft.origin("DataFiles1") != Some(Origin::User) {
        draft.set_by(Origin::Suggestion, "DataFiles1", &all_sfts(&files.inputs));
    }
    let (is_suggestion, resolved) = (
        draft.is_all_by(Origin::Suggestion),
        resolve_all(draft, &files.inputs),
    );
    for role in [FileRole::Segments, FileRole::SkyGrid] {
        let mut offered = new.iter().filter(|input| input.info.role == role);
        if offered.clone().any(|input| input.is_used_by(&resolved)) {
            continue;
        }
        match (offered.next(), offered.next()) {
            (Some(input), None) => {
                let mut changed = draft.clone();
                apply_file(&mut changed, input, Origin::File);
                match unused(&input.file.name, draft, &changed) {
                    None => *draft = changed,
                    warning => warnings.extend(warning),
                }
            }
            (Some(first), Some(second)) => warnings.push(format!(
                "{} and {} are of the same kind. Press “Use” beside the one that you want.",
                first.file.name, second.file.name
            )),
            _ => {}
        }
    }
    if is_suggestion {
        *draft = suggest(files, draft);
    }
    let unclear = new.iter().filter(|it| it.info.role == FileRole::Unclear);
    let unclear = unclear.filter(|input| !input.is_used_by(&resolved)).take(1);
    warnings.extend(unclear.map(|input| {
        let name = &input.file.name;
        format!("{name} is not used until you say, under Files, what it contains.")
    }));
    warnings
}

/// Why the file `name` does not change the form from `draft` to `changed` unasked, if it does not.
pub fn unused(name: &str, draft: &Draft, changed: &Draft) -> Option<String> {
    let is_own = |flag: &&str| {
        draft.has(flag) && matches!(draft.origin(flag), Some(Origin::User | Origin::Planner))
    };
    let own = Vec::from_iter(draft.differences(changed).filter(is_own).map(label));
    let (fields, more) = (own.iter().take(3).copied(), own.len() > 3);
    let fields = Vec::from_iter(fields).join("”, “") + if more { "” and others" } else { "”" };
    (!own.is_empty()).then(|| {
        format!("{name} is not used, because it would replace your values of “{fields}. Press “Use” beside it to replace them.")
    })
}

/// Of several segment lists or sky grids, it takes the one that `present` uses.
pub fn suggest(files: &FileSet, present: &Draft) -> Draft {
    let present = resolve_all(present, &files.inputs);
    let chosen = |role| {
        let used = files.with_role(role).find(|it| it.is_used_by(&present));
        used.or(only(&files.inputs, role))
    };
    let (segments, sky_grid) = (chosen(FileRole::Segments), chosen(FileRole::SkyGrid));
    let mut draft = Draft::default();
    draft.set("DataFiles1", &all_sfts(&files.inputs));
    for input in segments.into_iter().chain(sky_grid) {
        apply_file(&mut draft, input, Origin::Suggestion);
    }
    let Some(survey) = &files.survey else {
        return draft.by(Origin::Suggestion);
    };
    let spans = survey.detectors.iter().flat_map(|detector| &detector.spans);
    let times = spans.flatten().copied();
    let span = times.clone().fold(f64::MIN, f64::max) - times.fold(f64::MAX, f64::min);
    let length = segments.map_or(span.min(SEGMENT_LENGTH), |list| list.info.segment_length);
    if segments.is_none() {
        draft.set("tStack", &length.to_string());
        draft.set("nStacksMax", &(span / length).ceil().to_string());
    }
    if sky_grid.is_none() {
        for (name, text) in [("gridType1", "1"), ("dAlpha", "0.5"), ("dDelta", "0.5")] {
            draft.set(name, text);
        }
    }
    let [low, high] = survey.band;
    let guard = DOPPLER * high + GUARD_BINS / survey.sft_duration;
    let band = ((high - low - 2.0 * guard).clamp(0.0, MAX_BAND) * 1e4).floor() / 1e4;
    let start = (0.5 * (low + high - band) * 1e4).round() / 1e4;
    draft.set("Freq", &start.to_string());
    draft.set("FreqBand", &band.to_string());
    draft.set("dFreq", &format!("{:.1e}", 0.5 / length));
    draft.set("nCand1", "1000");
    draft.by(Origin::Suggestion)
}

/// A value of `--DataFiles1` that matches exactly the SFT files among `inputs`.
pub fn all_sfts(inputs: &[Input]) -> String {
    let mut patterns: Vec<String> = Vec::new();
    for input in inputs.iter().filter(|input| input.is_sft()) {
        let (folder, name) = split(&input.file.name);
        let wildcard = format!("{folder}*.sft");
        if !name.ends_with(".sft") {
            patterns.push(format!("{folder}{}", glob::Pattern::escape(name)));
        } else if !patterns.contains(&wildcard) {
            patterns.push(wildcard);
        }
    }
    patterns.join(";")
}

impl Input {
    /// For a segment list or a sky grid: the flag that names it, and the flags that this excludes.
    pub fn flags(&self) -> Option<(&'static str, &'static [&'static str])> {
        match self.info.role {
            FileRole::Segments => Some(("segmentList", &["tStack", "nStacksMax"])),
            FileRole::SkyGrid => Some(("skyGridFile", &["skyRegion", "dAlpha", "dDelta"])),
            _ => None,
        }
    }

    /// An unclear file needs no answer once the form names it as the sky grid.
    pub fn is_used_by(&self, resolved: &Draft) -> bool {
        let names_it = |flag| resolved.text(flag) == self.file.name;
        match self.info.role {
            FileRole::Segments => names_it("segmentList"),
            FileRole::SkyGrid | FileRole::Unclear => {
                names_it("skyGridFile") && resolved.sky_grid() == "3"
            }
            _ => false,
        }
    }
}

/// Makes the search use a segment list or a sky grid.
pub fn apply_file(draft: &mut Draft, input: &Input, origin: Origin) {
    if let Some((flag, excluded)) = input.flags() {
        draft.set_by(origin, flag, &input.file.name);
        excluded.iter().for_each(|name| draft.clear(name));
    }
    if input.info.role == FileRole::SkyGrid {
        draft.set_by(origin, "gridType1", "3");
    }
}
