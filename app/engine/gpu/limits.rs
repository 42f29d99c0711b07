//! Refuses a search that no budget would fit into a GPU's buffers and dispatches.

use super::chunk::{CHUNK_GRAIN, Footprint};
use super::groups::Group;
use super::kernel::MOST_WORKGROUPS;
use crate::engine::scoring::Floor;
use crate::engine::stage::resampling::Knot;
use crate::engine::stage::subbands::PIECE;
use crate::engine::stage::{Stage, narrower_band};
use crate::{CapacityError, GpuBuffer, Result};

pub const MEBIBYTE: u64 = 1 << 20;
/// Bins in a chunk's row. A workgroup of `demod` or `pack` may take only 256, and rows are padded.
pub const LONGEST_ROW: usize = (MOST_WORKGROUPS - 1) * 256;

/// Bytes of one piece, for all channels.
pub fn piece_bytes(stage: &Stage) -> u64 {
    (8 * PIECE * stage.channels) as u64
}

/// Bytes of the larger of the two methods' tables with a row for each SFT.
pub fn sft_table_bytes(stage: &Stage) -> u64 {
    stage.data.sft_count() as u64 * size_of::<Knot>() as u64
}

/// Bytes of the toplists' floors.
pub fn floor_bytes(stage: &Stage) -> u64 {
    u64::from(stage.scorer.bands) * size_of::<Floor>() as u64
}

/// Checks the least that each buffer must hold against `largest_buffer` bytes.
pub fn check(stage: &Stage, largest_buffer: u64) -> Result<()> {
    let fits = |bytes: u64, buffer: &dyn Fn() -> GpuBuffer| {
        if bytes <= largest_buffer {
            return Ok(());
        }
        Err(CapacityError::Buffer {
            buffer: buffer(),
            mebibytes: bytes.div_ceil(MEBIBYTE),
            limit: largest_buffer / MEBIBYTE,
        })
    };
    let segment_bytes = |share| {
        let largest = Group::largest_segment(stage, share);
        8 * largest.samples.max(largest.spectra) as u64
    };
    fits(segment_bytes(1.0), &|| GpuBuffer::Segment {
        band: narrower_band(stage.data, stage.grid, |share| {
            segment_bytes(share) <= largest_buffer
        }),
    })?;
    fits(sft_table_bytes(stage), &|| GpuBuffer::SftTable)?;
    fits(floor_bytes(stage), &|| GpuBuffer::SubBandTable)?;
    let least_rows = Footprint::least(stage).largest_buffer();
    let least_pieces = stage.pieces_for(1) as u64 * piece_bytes(stage);
    fits(least_rows.max(least_pieces), &|| GpuBuffer::CoarsePoint)?;
    let (bins, limit) = (stage.reach, LONGEST_ROW - CHUNK_GRAIN);
    if bins > limit {
        return Err(CapacityError::GpuDrift { bins, limit }.into());
    }
    Ok(())
}
