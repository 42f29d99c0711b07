//! Which SFTs there are, and where their bins are stored.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustfft::num_complex::Complex32;

use super::{BinRange, Data, rounded_band};
use crate::astro::{Detector, GpsTime};
use crate::formats::{Files, Input, SftBlock, SftFile, SftHeader, Window, expand_pattern};
use crate::parallel::*;
use crate::sort::SharedSort;
use crate::{DataError, Error, Result, SftId, SftProblem};

/// More files than this are recorded under their pattern, with one checksum.
const MAX_RECORDED_FILES: usize = 100;

/// The headers of all SFTs in a set of files.
#[derive(Debug, Clone)]
pub struct Catalogue {
    names: Vec<String>,
    inputs: Vec<Input>,
    /// By start, then detector, then first bin.
    pieces: Vec<Piece>,
    /// By start, then detector.
    pub(super) entries: Vec<Entry>,
    pub(super) sft_duration: f64,
    /// Whether each piece has been verified, if once is enough.
    verified: Option<Arc<[AtomicBool]>>,
}

/// One SFT. Narrow-band files each hold a piece of it.
#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub detector: Detector,
    pub start: GpsTime,
    pieces: Range<usize>,
}

#[derive(Debug, Clone, Copy)]
struct Piece {
    file: usize,
    block: SftBlock,
}

impl Piece {
    fn sft(&self) -> (GpsTime, Detector) {
        (self.block.header.start, self.block.header.detector)
    }

    fn bins_within(&self, band: &Range<i64>) -> Range<i64> {
        let held = self.block.header.bins();
        held.start.max(band.start)..held.end.min(band.end)
    }
}

impl Catalogue {
    /// Lists the SFTs that begin within `start_times`, in the files that match `pattern`.
    pub fn read(
        pattern: &str,
        start_times: Range<f64>,
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let names = Self::names_of(pattern, files)?;
        let list = |name: &String| SftFile::open(name, files)?.blocks();
        let listings = super::load::in_order(names.par_iter().map(list))?;
        Self::of_listings(pattern, names, listings, start_times, warnings)
    }

    /// The files that match `pattern`, each once.
    pub fn names_of(pattern: &str, files: &dyn Files) -> Result<Vec<String>> {
        let mut names = expand_pattern(pattern, files)?;
        let mut seen = HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        Ok(names)
    }

    /// What [`read`](Self::read) gives, from the blocks of each of those files.
    pub fn of_listings(
        pattern: &str,
        names: Vec<String>,
        listings: Vec<Vec<SftBlock>>,
        start_times: Range<f64>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let inputs = match names.len() {
            ..=MAX_RECORDED_FILES => (names.iter().zip(&listings))
                .map(|(name, blocks)| Input::of_sfts(name, blocks))
                .collect(),
            _ => vec![Input::of_sfts(pattern, listings.iter().flatten())],
        };
        let mut pieces = Vec::new();
        for (file, blocks) in listings.into_iter().enumerate() {
            pieces.extend(blocks.into_iter().map(|block| Piece { file, block }));
        }
        pieces.shared_sort_by_key(|piece| (piece.sft(), piece.block.header.first_bin));
        // The headers hold the checksums, so these are copies, or one file under two names.
        pieces.dedup_by_key(|piece| piece.block.header);
        let start = |piece: &Piece| piece.block.header.start.as_secs_f64();
        let held = [pieces.first(), pieces.last()].map(|piece| piece.map_or(0.0, start));
        pieces.retain(|piece| start_times.contains(&start(piece)));
        if pieces.is_empty() {
            let wanted = [start_times.start, start_times.end];
            Err(DataError::NoSftInRange { wanted, held })?;
        }
        let mut entries: Vec<Entry> = Vec::new();
        for group in pieces.chunk_by(|a, b| a.sft() == b.sft()) {
            let (start, detector) = group[0].sft();
            let first = entries.last().map_or(0, |entry| entry.pieces.end);
            entries.push(Entry {
                detector,
                start,
                pieces: first..first + group.len(),
            });
        }
        let duration = |piece: &Piece| piece.block.header.duration;
        let sft_duration = duration(&pieces[0]);
        if let Some(other) = pieces.iter().find(|piece| duration(piece) != sft_duration) {
            let [a, b] = [&pieces[0], other].map(|piece| names[piece.file].clone());
            Err(DataError::MixedDurations(
                a,
                sft_duration,
                b,
                duration(other),
            ))?;
        }
        let catalogue = Self {
            names,
            inputs,
            pieces,
            entries,
            sft_duration,
            verified: None,
        };
        let detectors = catalogue.detectors().into_iter();
        warnings.extend(detectors.filter_map(|detector| catalogue.overlap(detector)));
        Ok(catalogue)
    }

    /// From now on, reading a band verifies only the pieces that hold any of it, and each only once.
    pub(crate) fn verify_once(&mut self) {
        self.verified = Some(self.pieces.iter().map(|_| AtomicBool::default()).collect());
    }

    /// The bytes that loading any band reads and verifies.
    pub fn stored_bytes(&self) -> u64 {
        let headers = self.pieces.iter().map(|piece| &piece.block.header);
        headers.map(|header| header.block_bytes()).sum()
    }

    /// The files' checksums.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The detectors that have an SFT, in alphabetical order.
    pub fn detectors(&self) -> Vec<Detector> {
        let present = |detector: &Detector| self.entries.iter().any(|e| e.detector == *detector);
        Detector::all().filter(present).collect()
    }

    fn overlap(&self, detector: Detector) -> Option<String> {
        let own = self.sfts().filter(|sft| sft.1 == detector).map(|sft| sft.2);
        let (_, later) = (own.clone().zip(own.skip(1)))
            .find(|(earlier, later)| *later < earlier.after(self.sft_duration))?;
        Some(format!(
            "{detector} has SFTs that overlap in time, first at GPS {}; this is not corrected for, \
             so 2F in noise will not have its usual mean of 4",
            later.as_secs_f64()
        ))
    }

    /// The length of every SFT in seconds.
    pub(crate) fn sft_duration(&self) -> f64 {
        self.sft_duration
    }

    /// The files, as the pattern names them.
    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    /// Each SFT's entry, detector and start, in order of time.
    pub(crate) fn sfts(&self) -> impl Iterator<Item = (usize, Detector, GpsTime)> + Clone {
        (self.entries.iter().enumerate()).map(|(index, entry)| (index, entry.detector, entry.start))
    }

    /// The entry of an SFT.
    pub(crate) fn entry(&self, detector: Detector, start: GpsTime) -> Option<usize> {
        let key = |entry: &Entry| (entry.start, entry.detector);
        self.entries
            .binary_search_by_key(&(start, detector), key)
            .ok()
    }

    /// From an SFT's lowest bin to its highest.
    pub(crate) fn held(&self, entry: usize) -> Range<i64> {
        let pieces = self.pieces_of(entry);
        pieces[0].block.header.bins().start..pieces[pieces.len() - 1].block.header.bins().end
    }

    /// The header of an SFT's lowest piece.
    pub(crate) fn header(&self, entry: usize) -> &SftHeader {
        &self.pieces_of(entry)[0].block.header
    }

    /// The window of each SFT of `data`, in their order. One that is not recorded counts as rectangular.
    pub(crate) fn windows(&self, data: &Data) -> Vec<Window> {
        let window = |detector: usize, start| {
            let entry = self.entry(data.detectors[detector], start);
            (entry.and_then(|entry| self.header(entry).window())).unwrap_or(Window::RECTANGULAR)
        };
        (data.streams())
            .flat_map(|stream| {
                stream
                    .sfts
                    .iter()
                    .map(|sft| window(stream.detector, sft.start))
            })
            .collect()
    }

    /// The share of a wave's amplitude that the windows of `data` leave, at the same noise: √(2/3) for Hann's.
    pub(crate) fn window_gain(&self, data: &Data) -> f64 {
        let sfts = data.streams().flat_map(|stream| &stream.sfts);
        let weights = sfts.map(|sft| sft.noise.recip());
        let gains = weights.clone().zip(self.windows(data));
        gains
            .map(|(weight, window)| weight * window.response(0.0))
            .sum::<f64>()
            / weights.sum::<f64>()
    }

    /// The files that hold any of `band`.
    pub(crate) fn files_with(&self, band: BinRange) -> impl Iterator<Item = &str> {
        let holds = |piece: &&Piece| !piece.bins_within(&band.indices()).is_empty();
        let files = BTreeSet::from_iter(self.pieces.iter().filter(holds).map(|piece| piece.file));
        files.into_iter().map(|file| &self.names[file][..])
    }

    /// The bins of `band` that cleaning has replaced in any of a detector's files.
    pub(crate) fn cleaned(
        &self,
        band: BinRange,
        files: &dyn Files,
    ) -> Result<Vec<(Detector, Range<i64>)>> {
        let (mut is_read, mut cleaned) = (vec![false; self.names.len()], Vec::new());
        for piece @ Piece { file, block } in &self.pieces {
            let held = piece.bins_within(&band.indices());
            if held.is_empty() || std::mem::replace(&mut is_read[*file], true) {
                continue;
            }
            SftFile::open(&self.names[*file], files)?.read(&[*block], |_, bytes| {
                for bins in super::clean::replaced_bins(&block.header.comment(bytes)) {
                    let own = (
                        block.header.detector,
                        bins.start.max(held.start)..bins.end.min(held.end),
                    );
                    if !own.1.is_empty() && !cleaned.contains(&own) {
                        cleaned.push(own);
                    }
                }
            })?;
        }
        Ok(cleaned)
    }

    /// How errors name an SFT.
    pub(crate) fn id(&self, entry: usize) -> SftId {
        let pieces = self.pieces_of(entry);
        SftId {
            is_split: pieces.len() > 1,
            ..pieces[0].block.header.id(&self.names[pieces[0].file])
        }
    }

    pub(crate) fn error(&self, entry: usize, problem: SftProblem) -> Error {
        DataError::Sft(self.id(entry), problem).into()
    }

    pub(super) fn headers(&self, entry: usize) -> impl Iterator<Item = SftHeader> {
        self.pieces_of(entry).iter().map(|piece| piece.block.header)
    }

    fn pieces_of(&self, entry: usize) -> &[Piece] {
        &self.pieces[self.entries[entry].pieces.clone()]
    }

    /// Checks that an SFT's pieces hold each bin of `band` exactly once.
    pub(crate) fn check_band(&self, entry: usize, band: BinRange) -> Result<()> {
        let band = band.indices();
        let mut previous: Option<&Piece> = None;
        let mut covered = 0;
        for piece in self.pieces_of(entry) {
            let bins = piece.bins_within(&band);
            if bins.is_empty() {
                continue;
            }
            if let Some(previous) = previous.filter(|p| p.block.header.bins().end > bins.start) {
                let sft = piece.block.header.id(&self.names[previous.file]);
                Err(DataError::ConflictingCopies(
                    sft,
                    self.names[piece.file].clone(),
                ))?;
            }
            covered += bins.end - bins.start;
            previous = Some(piece);
        }
        if band.start + covered == band.end {
            return Ok(());
        }
        Err(Error::Data(DataError::BandNotCovered {
            needed: rounded_band(&band, self.sft_duration, true),
            sft: self.id(entry),
            held: self.held_bands(entry),
        }))
    }

    /// The bins of `wanted` that every SFT holds. The range is empty or reversed if there are none.
    pub(crate) fn common_band(&self, wanted: &Range<i64>) -> Result<Range<i64>> {
        let mut common = wanted.clone();
        for entry in 0..self.entries.len() {
            let parts = (self.pieces_of(entry).iter()).map(|piece| piece.bins_within(wanted));
            let parts: Vec<_> = parts.filter(|bins| !bins.is_empty()).collect();
            if parts.is_empty() || parts.windows(2).any(|pair| pair[0].end < pair[1].start) {
                return Err(self.error(entry, SftProblem::BrokenBand(self.held_bands(entry))));
            }
            common = common.start.max(parts[0].start)..common.end.min(parts[parts.len() - 1].end);
        }
        Ok(common)
    }

    /// The unbroken bands of an SFT, in Hz.
    fn held_bands(&self, entry: usize) -> Vec<[f64; 2]> {
        let bins = |piece: &Piece| piece.block.header.bins();
        (self
            .pieces_of(entry)
            .chunk_by(|a, b| bins(a).end == bins(b).start))
        .map(|run| bins(&run[0]).start..bins(&run[run.len() - 1]).end)
        .map(|band| rounded_band(&band, self.sft_duration, false))
        .collect()
    }

    /// Verifies the SFTs, which are in order of time, and returns `band` of one after another.
    pub(crate) fn read_band(
        &self,
        entries: &[usize],
        band: BinRange,
        files: &dyn Files,
    ) -> Result<Vec<Complex32>> {
        self.read_rows(entries, band, files, true)
    }

    /// The same for SFTs that have been verified. It reads only `band`, however wide they are.
    pub(crate) fn reread_band(
        &self,
        entries: &[usize],
        band: BinRange,
        files: &dyn Files,
    ) -> Result<Vec<Complex32>> {
        self.read_rows(entries, band, files, false)
    }

    fn read_rows(
        &self,
        entries: &[usize],
        band: BinRange,
        files: &dyn Files,
        verifies: bool,
    ) -> Result<Vec<Complex32>> {
        // Each piece, with whether to verify it, its first wanted bin and the place of those bins in the result.
        let mut wanted = Vec::new();
        for (row, &entry) in entries.iter().enumerate() {
            for index in self.entries[entry].pieces.clone() {
                let (piece, once) = (&self.pieces[index], self.verified.as_ref());
                let bins = piece.bins_within(&band.indices());
                let is_due =
                    verifies && !once.is_some_and(|verified| verified[index].load(Relaxed));
                if !bins.is_empty() {
                    let at = |bin: i64| row * band.count + (bin - band.first) as usize;
                    wanted.push((index, is_due, bins.start, at(bins.start)..at(bins.end)));
                } else if is_due && (once.is_none() || band.count == 0) {
                    wanted.push((index, true, piece.block.header.bins().start, 0..0));
                }
            }
        }
        let file_of = |index: usize| self.pieces[index].file;
        wanted.shared_sort_by_key(|own| (file_of(own.0), own.1));
        let mut rows = bytemuck::zeroed_vec(entries.len() * band.count);
        for alike in wanted.chunk_by(|a, b| (file_of(a.0), a.1) == (file_of(b.0), b.1)) {
            let mut file = SftFile::open(&self.names[file_of(alike[0].0)], files)?;
            let blocks = Vec::from_iter(alike.iter().map(|own| self.pieces[own.0].block));
            if alike[0].1 {
                file.read(&blocks, |at, bytes| {
                    let (index, _, first, place) = alike[at].clone();
                    blocks[at].header.read_bins(bytes, first, &mut rows[place]);
                    if let Some(verified) = &self.verified {
                        verified[index].store(true, Relaxed);
                    }
                })?;
            } else {
                for (block, (.., first, place)) in blocks.iter().zip(alike.iter().cloned()) {
                    file.read_unverified(block, first, &mut rows[place])?;
                }
            }
        }
        Ok(rows)
    }
}
