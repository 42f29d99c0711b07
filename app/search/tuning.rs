//! Picks the fastest kernel shapes for a GPU on its first use, and remembers them.

use web_time::Instant;

use super::Event;
use super::schedule::Part;
use crate::astro::{Detector, GpsTime, SkyPosition};
use crate::bank::{Axis, GridSpec, Refinement, Sky};
use crate::data::Simulation;
use crate::engine::scoring::{Floor, Key};
use crate::engine::stage::Stage;
use crate::engine::{Change, Device, DeviceKind, Engine, Variant};
use crate::formats::Store;
use crate::plan::{self, Coherent, Prepared, Resources, SearchSpec, Segments, Tuning};
use crate::{Error, Result};

/// The first line of a stored tuning. The second names the device, the third the variant.
const FORMAT: &str = "chirpless tuning 1";
/// A change must gain this much, so that noise in the clock does not choose.
const LEAST_GAIN: f64 = 1.02;
/// A trial's batches grow until one takes this long.
const BATCH_SECONDS: f64 = 0.008;
const TRIAL_SECONDS: f64 = 0.08;

const TRIAL_ROOM: usize = 1024;
/// No template passes the screen for this.
const HIGH_FLOOR: Key = [1000.0; 2];

/// Sets a GPU's variant as `resources` ask, with what `store` remembers.
pub async fn tune(
    device: &mut Device,
    resources: &Resources,
    store: Option<&dyn Store>,
    mut report: impl FnMut(Event) -> Result<()>,
) -> Result<()> {
    let Device::Gpu(gpu) = device else {
        return Ok(());
    };
    let info = gpu.info.clone();
    let heading = format!("{FORMAT}\n{}\n", gpu.identity);
    let key = format!(
        "tuning-{:08x}",
        crc::Crc::<u32>::new(&crc::CRC_32_ISCSI).checksum(gpu.identity.as_bytes())
    );
    let saved = (store.and_then(|store| store.recall(&key)))
        .and_then(|text| Variant::named(text.strip_prefix(&heading)?.trim()));
    match (resources.tuning, saved) {
        (Tuning::Off, _) => return Ok(()),
        (Tuning::Saved, Some(variant)) => {
            gpu.variant = variant;
            return Ok(());
        }
        // Not worth the time if the result cannot be saved, or the GPU is emulated.
        (Tuning::Saved, None) if store.is_none() || info.kind != DeviceKind::Gpu => return Ok(()),
        _ => {}
    }
    let remember = |variant: Variant| {
        let text = format!("{heading}{variant}\n");
        store.map_or(Ok(()), |store| store.remember(&key, &text))
    };
    // Stored first: a trial that takes the driver down must not run again at every start.
    if let Err(error) = remember(Variant::default()) {
        return report(Event::Warning(format!(
            "{info} runs untuned, because a tuning cannot be saved: {error}"
        )));
    }
    report(Event::Tuning(info.clone()))?;
    match fastest(device, resources.gpu_memory).await {
        Ok(variant) => {
            device.set_variant(variant);
            remember(variant).or_else(|error| {
                report(Event::Warning(format!("the tuning was not saved: {error}")))
            })
        }
        Err(Error::Capacity(_)) => {
            device.set_variant(Variant::default());
            report(Event::Warning(format!(
                "{info} runs untuned: run once with more --gpuMemory and --tuning=again"
            )))
        }
        Err(error) => Err(error),
    }
}

/// Tries each change in turn on the best variant so far.
async fn fastest(device: &mut Device, gpu_memory: Option<u64>) -> Result<Variant> {
    let Prepared { plan, data, .. } = trial_search()?;
    let stage = Stage::search(&plan, &data, 1)?;
    let mut try_out = async |variant: Variant| {
        device.set_variant(variant);
        trial(device, &stage, gpu_memory).await
    };
    let mut best = (Variant::default(), try_out(Variant::default()).await?);
    for change in Change::all() {
        let variant = best.0.with(change);
        let rate = try_out(variant).await?;
        if rate > LEAST_GAIN * best.1 {
            best = (variant, rate);
        }
    }
    Ok(best.0)
}

fn trial_search() -> Result<Prepared> {
    let (length, most, start) = (86_400.0, 16, GpsTime::new(1_370_000_000, 0));
    let files = Simulation::new(49.9, 0.7, 1800.0)?
        .with_detectors(&Detector::LIGO, 1.0, start, most as f64 * length)?
        .to_memory()?;
    let sky = Sky::Points(vec![SkyPosition::new(1.0, 0.5)]);
    let mut grid = GridSpec::new(sky, Axis::new(50.0, 0.5, 1e-5));
    (grid.spin_downs[0], grid.refinement[0]) =
        (Axis::new(-2e-8, 2e-8, 1e-10), Refinement::Points(51));
    let mut spec = SearchSpec::new(Segments::Fixed { length, most }, grid);
    spec.coherent = Coherent::RESAMPLING;
    plan::prepare(&spec, &Resources::default(), &files, &mut Vec::new())
}

/// The coarse points per second of the device's present variant.
async fn trial(device: &Device, stage: &Stage<'_>, gpu_memory: Option<u64>) -> Result<f64> {
    let mut engine = Engine::new(device, stage, gpu_memory).await?;
    let limits = engine.limits();
    let cell = Part::first(stage, u64::MAX, limits);
    let mut floor = Floor::open(0);
    floor.keys[0] = HIGH_FLOOR;
    let shifts = cell.shifts(stage)?;
    let mut search = cell.batch(stage, limits.tile, shifts, vec![floor], TRIAL_ROOM);
    let spins = std::mem::take(&mut search.spins);
    // The first batch also prepares the focus.
    search.spins = vec![spins[0]];
    engine.run(&search).await?;
    let (mut rate, mut entries, started) = (0f64, 1, Instant::now());
    while started.elapsed().as_secs_f64() < TRIAL_SECONDS {
        search.spins = spins.iter().copied().cycle().take(entries).collect();
        let (_, seconds) = engine.run(&search).await?;
        rate = rate.max(entries as f64 / seconds);
        if seconds < BATCH_SECONDS {
            entries = (4 * entries).min(limits.entries);
        }
    }
    Ok(rate)
}
