//! Checks that every shader is valid, and that its structs are laid out as their Rust twins are.

use std::mem::offset_of;

use super::baseband::dispatch::Series;
use super::baseband::requests::{Heterodyne, Piece, Point};
use super::baseband::tables::Slice;
use super::chunk::{Chunk, Screen};
use super::demodulated::{Arrival, Band, Source};
use super::list::{ListTemplate, Part, SftState, Split};
use super::orbit::{Node, Orbit};
use super::peaks::Trial;
use super::resampled::{Track, Transform};
use super::shaders::*;
use super::windows::Sizes;
use crate::engine::baseband::tables::Segment;
use crate::engine::baseband::tasks::{Block, Cell, Lattice, Rotation, WaveSample};
use crate::engine::list::RunSums;
use crate::engine::scoring::{Floor, Record, Scorer};
use crate::engine::screening::{Bar, Summand};
use crate::engine::stage::phase::Slope;
use crate::engine::stage::resampling::{Chirp, Knot, Window};
use crate::engine::windows::{Atom, Length, Line, Start};

fn layout_in(source: &str, name: &str) -> (Vec<(String, usize)>, usize) {
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let (_, twin) = module
        .types
        .iter()
        .find(|(_, twin)| twin.name.as_deref() == Some(name))
        .unwrap();
    let naga::TypeInner::Struct { members, span } = &twin.inner else {
        panic!("{name} is no struct")
    };
    let fields = members
        .iter()
        .map(|member| (member.name.clone().unwrap(), member.offset as usize));
    (fields.collect(), *span as usize)
}

macro_rules! assert_twins {
    ($source:ident, $name:ident: $($field:ident)+) => {
        let fields = vec![$((stringify!($field).to_owned(), offset_of!($name, $field))),+];
        assert_eq!(layout_in($source, stringify!($name)), (fields, size_of::<$name>()));
    };
}

#[test]
fn structs_match_their_twins() {
    assert_twins!(RESAMPLE, Slope: whole rest);
    assert_twins!(RESAMPLE, Transform: first_segment first_stream length finished radix first_workgroup);
    assert_twins!(RESAMPLE, Track: detector first_sample first_knot knots centring);
    assert_twins!(RESAMPLE, Knot: first count nearest offset step_fraction step phase rate curve twist a b);
    assert_twins!(CUT, Window: first_bin pieces first_slot guard decimation first_stream streams fade_end
        fade_slope amplitude);
    assert_twins!(SUBBAND, Chirp: cycles offset);
    assert_twins!(SUBBAND, Chunk: screen next_screen first_entry entries first_bin bins row_length row_stride channel_stride
        segments lane_length packed_stride first_stretch marks_per_entry first_fine fines room first_segment
        first_sft run runs_per_row is_first_screen stamp first_channel most_deferred first_deferred
        end_bin is_truncated);
    assert_twins!(PACK, Screen: summand scale first_bar first_packed lowest_peak);
    assert_twins!(PACK, Summand: shares gain knee offset);
    assert_twins!(DEMOD, Arrival: seconds rest doppler a b step);
    assert_twins!(DEMOD, Source: phase spin bin bin_fraction);
    assert_twins!(DEMOD, Band: first_bin bins sft_duration spacing spacing_fraction);
    assert_twins!(LIST, Split: whole rest);
    assert_twins!(LIST, SftState: position velocity sun response seconds rest);
    assert_twins!(LIST, ListTemplate: source orbit direction plus cross cycles edges);
    assert_twins!(LIST, Orbit: mean_anomaly rate whole bits rest lead);
    assert_twins!(LIST, Node: whole rest);
    assert_twins!(LIST, RunSums: amplitudes matrix weight);
    assert_twins!(LIST, Part: first_sft first_run runs sfts);
    assert_twins!(HETERODYNE, Series: first_sft sfts samples_per_sft);
    assert_twins!(HETERODYNE, Heterodyne: first_sample has_data first_wave);
    assert_twins!(HETERODYNE, WaveSample: re im bin bin_fraction);
    assert_twins!(GRADIENT, Slice: first first_result samples_per_sft period length extra_bins refinement blocks
        block_fines);
    assert_twins!(GRADIENT, Rotation: whole rest spin_step slowing sky_step direction);
    assert_twins!(GRADIENT, Segment: slopes first end lists);
    assert_twins!(GRADIENT, Point: rotation first_sample first_segment segments);
    assert_twins!(GRADIENT, Piece: first_sample segment detector);
    assert_twins!(ROWS, Cell: rotation offset plus cross step hertz first_sample first_segment segments channels
        first_row first_bin first_drift statistic);
    assert_twins!(SCAN, Lattice: axes outwards sides);
    assert_twins!(SCAN, Block: corner runs cell lattice);
    assert_twins!(WINDOWS, Atom: amplitudes matrix);
    assert_twins!(WINDOWS, Start: whole fraction first);
    assert_twins!(WINDOWS, Length: whole fraction kept decay);
    assert_twins!(WINDOWS, Line: two_f at sum);
    assert_twins!(WINDOWS, Sizes: atoms starts lengths run least_determinant);
    assert_twins!(PEAKS, Trial: first_block blocks rounds advance factor addend);
    assert_twins!(PACK, Bar: sum peak);
    assert_twins!(SCORE, Scorer: detector_shares line_weights statistics segment_share count_threshold
        gaussian_weight transient_weight exact_sum lists bands);
    assert_twins!(SCORE, Floor: keys first_bin);
    assert_twins!(SCORE, Record: detector_two_f detector_peaks detector_peak_segments loudest_detector_two_f
        bayes_factors two_f peak peak_segment loudest_segment number_count entry fine bin);
}

#[test]
fn no_kernel_needs_more_than_core_webgpu() {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let is_core = |source| {
        let module = naga::front::wgsl::parse_str(source).unwrap();
        Validator::new(ValidationFlags::all(), Capabilities::empty())
            .validate(&module)
            .is_ok()
    };
    assert_eq!(
        [
            RESAMPLE, FFT, CUT, SUBBAND, WANTED, DEFERRED, DEMOD, LIST, HETERODYNE, GRADIENT, ROWS,
            SCAN, RANK, PACK, SCREEN, SCORE, PEAKS, RECEIPT, WINDOWS
        ]
        .map(is_core),
        [true; 19]
    );
}
