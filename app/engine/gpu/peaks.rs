//! A GPU's peak rates: drives `peaks`.

use bytemuck::{Pod, Zeroable};

use super::commands::Access::{Read, Write};
use super::commands::Commands;
use super::device::Gpu;
use super::shaders;
use crate::Result;
use crate::engine::peaks::best_rate;
use crate::engine::profile::{Meter, Work};

/// Each of the two buffers, so that together they are several times any GPU's cache.
const BUFFER_BYTES: u64 = 256 << 20;
/// A workgroup's threads and bytes, and what a thread does in a round, as in `shaders/peaks.wgsl`.
const WIDTH: u32 = 256;
const BLOCK_BYTES: usize = 16 << 10;
const BYTES_PER_ROUND: u32 = 128;
const OPERATIONS_PER_ROUND: u32 = 256;
const ROUNDS: u32 = 128;

/// The parameters of one dispatch.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Trial {
    pub first_block: u32,
    pub blocks: u32,
    pub rounds: u32,
    pub advance: u32,
    pub factor: f32,
    pub addend: f32,
}

pub async fn measure(gpu: &Gpu, budget: Option<u64>) -> Result<Work> {
    let bytes = BUFFER_BYTES
        .min(gpu.largest_buffer)
        .min(budget.unwrap_or(u64::MAX) / 3);
    let blocks = bytes as usize / BLOCK_BYTES;
    let mut commands = Commands::new(gpu, Meter::default());
    let [source, destination] = [(); 2].map(|()| commands.storage::<[u8; BLOCK_BYTES]>(blocks));
    let mut trial = Trial {
        first_block: 0,
        blocks: blocks as u32,
        rounds: ROUNDS,
        advance: 32,
        factor: 0.999,
        addend: 0.001,
    };
    let mut workgroup_rate = async |name| {
        let buffers = [Read(&source), Write(&destination)];
        let kernel = commands.kernel(shaders::PEAKS, name, &[], &buffers);
        best_rate(async |workgroups| {
            for first in (0..workgroups).step_by(blocks) {
                let count = blocks.min(workgroups - first);
                commands.dispatch(&kernel, &trial, [count, 1, 1]);
                // Short trials move on through the buffers, or a cache would serve them.
                trial.first_block = (trial.first_block + count as u32) % trial.blocks;
            }
            commands.flush();
            gpu.settle().await
        })
        .await
    };
    let rounds = f64::from(WIDTH * ROUNDS);
    Ok(Work {
        memory_bytes: workgroup_rate("copy").await? * 2.0 * BLOCK_BYTES as f64,
        cached_bytes: workgroup_rate("read_cache").await? * rounds * f64::from(BYTES_PER_ROUND),
        operations: workgroup_rate("multiply_add").await?
            * rounds
            * f64::from(OPERATIONS_PER_ROUND),
    })
}
