//! What the form takes from the user's files: a first search that is valid and quick, for the user to change.

use super::draft::{Draft, Origin};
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

/// Updates `draft` for `files`, which were `before` until the `new` ones came. Returns those of them that wait for
/// the user's choice.
pub fn follow_files(
    draft: &mut Draft,
    before: &FileSet,
    files: &FileSet,
    new: &[Input],
) -> Vec<String> {
    let mut waiting = Vec::new();
    let named_all = draft.text("DataFiles1") == all_sfts(&before.inputs);
    if !draft.has("DataFiles1") || named_all && draft.origin("DataFiles1") != Some(Origin::User) {
        draft.set_by(Origin::Suggestion, "DataFiles1", &all_sfts(&files.inputs));
    }
    let (is_suggestion, resolved) = (
        draft.is_all_by(Origin::Suggestion),
        resolve_all(draft, &files.inputs),
    );
    for role in [FileRole::Segments, FileRole::SkyGrid] {
        let offered = new.iter().filter(|input| input.info.role == role);
        if offered.clone().any(|input| input.is_used_by(&resolved)) {
            continue;
        }
        let changed = only(new, role).map(|input| {
            let mut changed = draft.clone();
            apply_file(&mut changed, input, Origin::File);
            changed
        });
        match changed.filter(|changed| keeps_own_values(draft, changed)) {
            Some(changed) => *draft = changed,
            None => waiting.extend(offered.map(|input| input.file.name.clone())),
        }
    }
    if is_suggestion {
        *draft = suggest(files, draft);
    }
    waiting
}

/// Whether `changed` has all that the user typed, pasted or planned in `draft`.
pub fn keeps_own_values(draft: &Draft, changed: &Draft) -> bool {
    let is_own = |flag| matches!(draft.origin(flag), Some(Origin::User | Origin::Planner));
    !(draft.differences(changed)).any(|flag| draft.has(flag) && is_own(flag))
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
        let names_it = |flag| resolved.text(flag) == self.file.name && !resolved.ignores(flag);
        match self.info.role {
            FileRole::Segments => names_it("segmentList"),
            FileRole::SkyGrid | FileRole::Unclear => names_it("skyGridFile"),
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
