//! 2F in transient windows: drives `windows`.

use bytemuck::{Pod, Zeroable};

use super::commands::Commands;
use super::device::Gpu;
use super::shaders;
use crate::Result;
use crate::engine::profile::Meter;
use crate::engine::windows::{LEAST_DETERMINANT, Line, Mapped, RUN, Tile};

const WIDTH: usize = 64;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Sizes {
    pub atoms: u32,
    pub starts: u32,
    pub lengths: u32,
    pub run: u32,
    pub least_determinant: f32,
}

pub async fn map(gpu: &Gpu, tile: &Tile<'_>) -> Result<Vec<Mapped>> {
    let (templates, starts, lengths) = (tile.atoms.len(), tile.starts.len(), tile.lengths.len());
    let mut commands = Commands::new(gpu, Meter::default());
    let inputs = [
        commands.table(&tile.atoms.concat()),
        commands.table(tile.starts),
        commands.table(tile.lengths),
    ];
    let cells = commands.zeroed::<f32>(templates * starts * lengths);
    let lines = commands.zeroed::<Line>(templates * (starts + lengths));
    let sizes = Sizes {
        atoms: tile.atoms[0].len() as u32,
        starts: starts as u32,
        lengths: lengths as u32,
        run: RUN as u32,
        least_determinant: LEAST_DETERMINANT as f32,
    };
    for (name, workgroups) in [
        (
            "slide",
            [lengths.div_ceil(WIDTH), starts.div_ceil(RUN), templates],
        ),
        ("marginal", [starts + lengths, templates, 1]),
    ] {
        let inputs = inputs.each_ref().map(|own| &own.0);
        let kernel = commands.kernel(
            shaders::WINDOWS,
            name,
            &[],
            [&inputs, &[&cells.0, &lines.0]],
        );
        commands.dispatch(&kernel, &sizes, workgroups);
    }
    let lines: Vec<Line> = commands.download(&lines).await?;
    let cells: Vec<f32> = match tile.keeps_cells {
        true => commands.download(&cells).await?,
        false => Vec::new(),
    };
    let mut cells = cells.chunks(starts * lengths);
    let mapped = |lines: &[Line]| Mapped {
        lines: lines.to_vec(),
        cells: cells.next().unwrap_or_default().to_vec(),
    };
    Ok(lines.chunks(starts + lengths).map(mapped).collect())
}
