//! A search's state as bytes.
//!
//! In order: the line `chirpless checkpoint 2`; a `Head` and the guesses in doubt, in postcard's encoding;
//! the toplists' entries and then the recalculated ones, as they lie in memory; a CRC-32 of all that.

mod version_1;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Control;
use super::audit::Audit;
use super::guess::Guess;
use super::schedule::{Remainder, Schedule};
use super::state::{Metadata, SearchState};
use super::toplists::GridIndex;
use crate::engine::scoring::Record;
use crate::engine::stage::Stage;
use crate::formats::statistic_name;
use crate::plan::{Plan, Prepared};
use crate::sort::SharedSort;

const KIND: &[u8] = b"chirpless checkpoint ";
const FORMAT: &[u8] = b"2\n";
const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// The candidates that are computed again before another release's checkpoint is trusted.
const SAMPLE: usize = 8;
const DAMAGED: &str = "it is damaged or cut short";

/// What a search means, as digests, and the release that ran it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    release: String,
    plan: [u8; 32],
    data: [u8; 32],
}

#[derive(Serialize, Deserialize)]
struct Head {
    fingerprint: Fingerprint,
    remainder: Remainder,
    metadata: Metadata,
    /// Entries of the toplists.
    kept: usize,
}

#[repr(C, packed)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Entry {
    place: [u64; 4],
    record: Record,
}

impl Entry {
    fn new(template: &GridIndex, record: &Record) -> Self {
        Self {
            place: template.indices().map(|index| index as u64),
            record: *record,
        }
    }

    fn opened(&self) -> (GridIndex, Record) {
        let place = self.place;
        let [sky, coarse, fine, bin] = place.map(|index| index.try_into().unwrap_or(usize::MAX));
        let template = GridIndex {
            sky,
            coarse,
            fine,
            bin,
        };
        (template, self.record)
    }
}

/// The templates and the statistics. Each value is named here, so that no change to a type changes the digest.
fn plan_digest(plan: &Plan) -> [u8; 32] {
    let (grid, ranking) = (&plan.grid, &plan.ranking);
    let sky = Vec::from_iter(grid.sky.iter().map(|point| [point.alpha, point.delta]));
    let times = [grid.mid_time, grid.reference_time].map(|at| (at.seconds(), at.subsec_nanos()));
    let counts = (
        grid.counts,
        grid.extra_bins,
        grid.refinement,
        grid.fine_frequencies,
    );
    let methods = [Some(plan.coherent), plan.recalculation]
        .map(|own| own.map(|own| (own.method as u8, own.terms)));
    let lines =
        (ranking.lines.as_ref()).map(|own| (own.transition_scale, &own.odds, own.exact_sum));
    let statistics = Vec::from_iter(ranking.statistics.iter().map(|&own| statistic_name(own)));
    let meaning = (
        (sky, times, grid.origin.0, grid.steps, counts),
        (plan.share.borders, &plan.share.points, methods),
        (
            statistics,
            ranking.length,
            ranking.band_width,
            ranking.count_threshold,
            lines,
        ),
        (plan.dump_rows, plan.segment_maxima),
    );
    let mut digest =
        Sha256::new_with_prefix(postcard::to_allocvec(&meaning).expect("every length is known"));
    if let Some(orbits) = grid.orbits {
        let values = [
            orbits.origin,
            orbits.steps,
            orbits.counts.map(|count| count as f64),
        ];
        (values.as_flattened().iter()).for_each(|value| digest.update(value.to_le_bytes()));
    }
    digest.finalize().into()
}

fn crc(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

pub fn fingerprint(prepared: &Prepared) -> Fingerprint {
    Fingerprint {
        release: RELEASE.to_owned(),
        plan: plan_digest(&prepared.plan),
        data: prepared.data_digest,
    }
}

pub fn write(state: &SearchState, fingerprint: &Fingerprint) -> Vec<u8> {
    let kept = state.toplists.kept();
    let head = Head {
        fingerprint: fingerprint.clone(),
        remainder: state.schedule.remainder(),
        metadata: state.metadata.clone(),
        kept: kept.len(),
    };
    let in_doubt = |guess: &&Guess| guess.is_in_doubt(&state.toplists);
    let guesses = Vec::from_iter(state.guesses.iter().filter(in_doubt));
    let head = postcard::to_allocvec(&(head, guesses)).expect("every length is known");
    let mut bytes = [KIND, FORMAT, &head].concat();
    let kept = kept.iter().map(|(template, record)| (template, record));
    for (template, record) in kept.chain(&state.recalculated) {
        bytes.extend_from_slice(bytemuck::bytes_of(&Entry::new(template, record)));
    }
    sealed(bytes)
}

pub(super) fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc(&bytes).to_le_bytes());
    bytes
}

/// Whether `bytes` are no intact checkpoint, so that no search can resume from them.
pub fn is_damaged_checkpoint(bytes: &[u8]) -> bool {
    verified_content(bytes).is_err()
}

/// `bytes` without their checksum.
fn verified_content(bytes: &[u8]) -> Result<&[u8], &'static str> {
    if !bytes.starts_with(KIND) && !KIND.starts_with(bytes) {
        return Err("it is damaged, or is not a checkpoint of chirpless");
    }
    let (content, sum) = bytes.split_last_chunk().ok_or(DAMAGED)?;
    ((crc(content) == u32::from_le_bytes(*sum)).then_some(content)).ok_or(DAMAGED)
}

/// The state in `bytes`, or why they are not to be trusted.
pub fn read<'a>(
    bytes: &[u8],
    fingerprint: &Fingerprint,
    prepared: &'a Prepared,
) -> Result<SearchState<'a>, String> {
    let content = verified_content(bytes)?;
    let in_format = |format: &[u8]| content.strip_prefix(KIND)?.strip_prefix(format);
    let is_version_1 = in_format(version_1::FORMAT).is_some();
    let body = (in_format(FORMAT).or(in_format(version_1::FORMAT)))
        .ok_or("it has the format of another release of chirpless")?;
    let (head, entries): (Head, _) = postcard::take_from_bytes(body).or(Err(DAMAGED))?;
    let (guesses, entries) = match is_version_1 {
        true => (Vec::new(), entries),
        false => postcard::take_from_bytes(entries).or(Err(DAMAGED))?,
    };
    let theirs = head.fingerprint.clone();
    let [plan, data] = match is_version_1 {
        true => version_1::digests(prepared),
        false => [fingerprint.plan, fingerprint.data],
    };
    // Format 1 is older than orbits, and its digest leaves them out.
    if theirs.plan != plan || is_version_1 && prepared.plan.grid.orbits.is_some() {
        return Err("it belongs to another search, with other templates or statistics".to_owned());
    }
    if theirs.data != data {
        return Err("it belongs to a search of other data".to_owned());
    }
    let state = restored(head, guesses, entries, prepared).ok_or(DAMAGED)?;
    if theirs.release != fingerprint.release && sample_agrees(&state, prepared) != Ok(true) {
        let release = theirs.release.escape_debug();
        return Err(format!(
            "chirpless {release}, which wrote it, computes other values"
        ));
    }
    Ok(state)
}

/// Whether this release finds the stored values for some of the candidates, from the loudest down.
fn sample_agrees(
    state: &SearchState,
    Prepared { plan, data, .. }: &Prepared,
) -> crate::Result<bool> {
    let mut kept = state.toplists.kept();
    kept.shared_sort_by(|(_, a), (_, b)| b.two_f.total_cmp(&a.two_f));
    let (control, stage) = (Control::default(), Stage::search(plan, data, 1)?);
    let audit = Audit::thorough(plan, &control);
    for (template, record) in kept.iter().step_by(kept.len().div_ceil(SAMPLE).max(1)) {
        if audit.check(&stage, *template, record)?.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `None` if anything in it lies outside the search.
fn restored<'a>(
    head: Head,
    guesses: Vec<Guess>,
    entries: &[u8],
    prepared: &'a Prepared,
) -> Option<SearchState<'a>> {
    let (mut state, mut metadata) = (SearchState::new(prepared), head.metadata);
    // The dump is too large to keep, so it is written again from its start.
    if prepared.plan.dump_rows {
        metadata.rows_read = 0;
    }
    let (grid, segments) = (state.grid, prepared.data.segments.len());
    let entries: &[Entry] = bytemuck::try_cast_slice(entries).ok()?;
    let entries: Vec<_> = entries.iter().map(Entry::opened).collect();
    let fits = |(template, record): &(GridIndex, Record)| {
        template.lies_in(grid) && (record.entry as usize) < metadata.contributors.len()
    };
    if !entries.iter().all(fits) || metadata.segment_maxima.len() != segments {
        return None;
    }
    let is_sound = |Guess { floors, parts }: &Guess| {
        floors.len() == state.toplists.floors().len() && parts.iter().all(|part| part.lies_in(grid))
    };
    state.guesses = guesses.iter().all(is_sound).then_some(guesses)?;
    let (kept, recalculated) = entries.split_at_checked(head.kept)?;
    state.schedule = Schedule::resumed(grid, head.remainder)
        .filter(|schedule| schedule.left() <= state.total)?;
    state.toplists.restore(kept);
    state.recalculated = recalculated.iter().copied().collect();
    Some(SearchState { metadata, ..state })
}
