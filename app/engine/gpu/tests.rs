//! The rows that only the GPU's own kernels read.

use pollster::block_on;

use super::*;
use crate::engine::Device;
use crate::plan::{Prepared, prepare};
use crate::{Config, DeviceChoice, Simulation};

/// A missing bin at the end of a piece would lose a candidate only once in thousands.
#[test]
#[ignore = "needs a GPU adapter"]
fn truncated_rows_hold_the_upper_half_of_every_value() {
    let devices = block_on(Device::open(&DeviceChoice::Gpu)).unwrap();
    let Device::Gpu(gpu) = &devices[0] else {
        unreachable!()
    };
    let data = "--IFOs=H1 --sqrtSX=1 --fmin=59.8 --Band=0.5 --startTime=1370000000 --duration=259200 --randSeed=1";
    let files = Simulation::in_memory(data).unwrap();
    let flags = "--DataFiles1=*.sft --tStack=86400 --nStacksMax=3 --skyRegion=(1,0.5) --Freq=60 --FreqBand=0.07 --dFreq=1e-5 \
                 --f1dotBand=1e-9 --df1dot=1.3e-10 --FstatMethod=ResampBest";
    let config = Config::of_line(flags, &files).unwrap();
    let Prepared { plan, data, .. } =
        &prepare(&config.spec, &config.resources, &files, &mut Vec::new()).unwrap();
    let (grid, stage) = (&plan.grid, Stage::search(plan, data, 1).unwrap());
    assert!(Deferral::truncates(&stage));
    let mut engine = block_on(GpuEngine::new(gpu, &stage, None)).unwrap();
    let centre = stage.blocks.around(grid, 0).1;
    for (coarse, bins) in [(0, 0..6000), (1, 1..6000), (2, 258..6001), (7, 777..5999)] {
        let focus = Focus::new(0, centre, 0..engine.limits().tile);
        let batch = Batch::new(focus, vec![grid.coarse_spin(coarse)], Task::Rescore);
        engine.prepare(&batch);
        let chunk = Chunk::new(&stage, 0..1, bins.clone());
        let (stride, length) = (chunk.row_stride as usize, chunk.row_length as usize);
        let [whole, truncated] = [0, 1].map(|is_truncated| {
            engine.whole_rows(
                &Chunk {
                    is_truncated,
                    ..chunk
                },
                1,
            );
            let expected = Expected::Rows {
                stride,
                bins: stride,
            };
            let ticket = engine.finish(expected, Screened::default());
            let BatchOutput::Rows(rows) = block_on(engine.collect(ticket)).unwrap() else {
                unreachable!()
            };
            rows.concat()
        });
        let halves: &[u16] = bytemuck::cast_slice(&truncated);
        for (row, own) in whole.chunks(stride).zip(halves.chunks(stride)) {
            let upper = row[..length]
                .iter()
                .map(|value| (value.to_bits() >> 16) as u16);
            assert!(
                upper.eq(own[bins.start % 2..][..length].iter().copied()),
                "{bins:?}"
            );
        }
    }
}
