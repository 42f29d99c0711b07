//! Time per kernel, from the GPU's own timestamps.

use std::collections::BTreeMap;

use wgpu::BufferUsages;

use super::commands::buffer;
use super::device::Gpu;
use crate::Result;

pub struct Profile {
    pub queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    submissions: Vec<(wgpu::Buffer, Vec<&'static str>)>,
}

impl Profile {
    pub fn new(gpu: &Gpu) -> Option<Self> {
        std::env::var_os("CHIRPLESS_PROFILE")?;
        let descriptor = wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2048,
        };
        Some(Self {
            queries: gpu.device.create_query_set(&descriptor),
            resolved: buffer(
                gpu,
                2048 * 8,
                BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
            ),
            submissions: Vec::new(),
        })
    }

    pub fn resolve(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        names: Vec<&'static str>,
    ) {
        if names.is_empty() {
            return;
        }
        let readback = buffer(gpu, 16 * names.len(), BufferUsages::MAP_READ);
        encoder.resolve_query_set(&self.queries, 0..2 * names.len() as u32, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &readback, 0, readback.size());
        self.submissions.push((readback, names));
    }

    pub async fn report(&mut self, gpu: &Gpu) -> Result<()> {
        let mut totals = BTreeMap::new();
        let submission = gpu.queue.submit([]);
        let tick = f64::from(gpu.queue.get_timestamp_period()) * 1e-9;
        let mut longest = 0f64;
        let count = self.submissions.len();
        for (readback, names) in self.submissions.drain(..) {
            let stamps: Vec<[u64; 2]> = gpu.read(&readback, names.len(), &submission).await?;
            longest = longest.max((stamps[names.len() - 1][1] - stamps[0][0]) as f64 * tick);
            for (name, [start, end]) in names.into_iter().zip(stamps) {
                let total = totals.entry(name).or_insert((0, 0.0));
                *total = (total.0 + 1, total.1 + (end - start) as f64 * tick);
            }
        }
        let parts: Vec<_> = totals
            .iter()
            .map(|(name, (n, s))| format!("{name} {s:.3}/{n}"))
            .collect();
        eprintln!(
            "PROFILE {} | sum {:.3} longest {longest:.3} of {count}",
            parts.join(" "),
            totals.values().map(|t| t.1).sum::<f64>()
        );
        Ok(())
    }
}
