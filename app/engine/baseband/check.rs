//! A test of a GPU's kernels against the CPU engine. A faulty scan would lose signals without a sign.

use bytemuck::Zeroable;

use super::{Baseband, Basebands, Block, CpuSeries, Patch, Ranking, Scan, Series};
use crate::astro::{SkyPosition, Spin};
use crate::engine::gpu::baseband::{GpuSeries, Tables, in_batches};
use crate::engine::scoring::Scorer;
use crate::signal::{Offset, Template, direction_of, sky_offset, unit_offset};
use crate::stats::Statistic;
use crate::{DeviceError, Result};

/// The engines may round a shift to different bins in a few segments.
const TOLERANCE: f64 = 0.05;

impl Basebands<'_> {
    pub(super) async fn check(&self, tables: &Tables<'_>) -> Result<()> {
        let on_gpu =
            async |_, series: GpuSeries<'_>| Baseband::new(self, Series::Gpu(series)).probe().await;
        let found = in_batches(tables, 1, &mut |_| (), on_gpu).await?[0];
        let expected = Baseband::new(self, Series::Cpu(CpuSeries::new(self)))
            .probe()
            .await;
        for (own, expected) in found.into_iter().zip(expected) {
            if expected.is_finite()
                && !(0.0..TOLERANCE * (expected + 4.0)).contains(&(own - expected).abs())
            {
                let device = tables.gpu().info.to_string();
                let evidence = format!("a sum of 2F is {own:.3}, and {expected:.3} on the CPU");
                return Err(DeviceError::WrongResults { device, evidence }.into());
            }
        }
        Ok(())
    }
}

impl Baseband<'_> {
    /// Three values from the middle of the band, which need every kernel that these series use.
    async fn probe(&mut self) -> [f64; 3] {
        let (layout, data) = (&self.shared.layouts[0], self.shared.sequence.data);
        let bin = data.kept.first as f64 + 0.5 * data.kept.count as f64;
        // Near the ecliptic's pole, Doppler shifts keep it within the narrowest band.
        let sky = SkyPosition::new(4.7, 1.16);
        self.heterodyne(
            Template::new(sky, Spin([bin / data.sft_duration, 0.0, 0.0, 0.0])),
            true,
        );
        let centre: Offset = unit_offset(0) * (3.0 * layout.step);
        if self.shared.fine_grid.is_some() {
            let mut scorer = Scorer::zeroed().ranking_by(Statistic::Bsgl);
            scorer.segment_share = 1.0;
            let (offsets, drifts) = (vec![centre], vec![[0.3, 0.0]; layout.segments.len()]);
            let ranking = Ranking {
                scorer,
                channels: 1 + data.detectors.len(),
            };
            let best = self
                .rank(
                    &ranking,
                    &[Patch {
                        sky,
                        offsets,
                        drifts,
                    }],
                )
                .await
                .1;
            return [best.value.abs().into(), best.two_f.into(), 0.0];
        }
        let scan = Scan {
            centre,
            axes: vec![unit_offset(1) * (layout.step / self.shared.table.scales[0])],
            outwards: sky_offset(direction_of(sky)),
            sides: [4, 1, 1, 1, 1],
            cells: vec![centre],
            blocks: vec![Block {
                runs: 1,
                ..Block::default()
            }],
        };
        let best = self.scan(layout, &[scan]).await[0];
        [
            best.value.into(),
            self.gradients(layout, &[centre]).await[0].0,
            self.amplitudes(layout).await.mean_two_f(),
        ]
    }
}
