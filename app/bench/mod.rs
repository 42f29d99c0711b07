//! How fast a device runs the benchmark units, and where the time goes.

mod unit;

use std::io;
use std::ops::ControlFlow;

use web_time::Instant;

pub use self::unit::{Size, Unit};
use crate::engine::Device;
use crate::formats::{Files, MemoryFiles, Source, Store, rounded};
use crate::lalsuite::Outputs;
use crate::plan::{Resources, Tuning};
use crate::search::tuning::tune;
use crate::search::{SearchCache, SearchJob};
use crate::{DeviceInfo, DeviceKind, Error, Event, Profile, Result, Session, Setup, Work};

/// Probes start at a scale that the slowest device of their kind finishes in seconds.
const FIRST_GPU_SCALE: f64 = 5e-3;
const FIRST_SCALE: f64 = 2e-4;
const MOST_PROBES: usize = 3;
/// A unit's time if the caller names none. A real GPU gets enough for the whole unit, if it is a fast one.
const GPU_SECONDS: f64 = 20.0;
const SECONDS: f64 = 5.0;

/// How much of a unit to run.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub enum Extent {
    /// What suits the device.
    #[default]
    Auto,
    /// What takes about this long, to a factor of two, and at most the whole unit.
    Seconds(f64),
    /// This share of its templates, as for [`Unit::size`].
    Scale(f64),
}

/// A notification from a running benchmark.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum BenchEvent {
    /// A timed search begins at this scale. It is only a probe if another follows.
    Timing(Unit, f64),
    /// The last search is repeated with a profile.
    Profiling(Unit),
    /// From the tuning, or from one of those searches.
    Search(Event),
}

/// One unit's figures.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Measurement {
    /// What ran.
    pub unit: Unit,
    /// How much of it, as for [`Unit::size`].
    pub scale: f64,
    /// Its templates, segments and SFTs.
    pub setup: Setup,
    /// From opening the device and reading the SFTs to the text of the result files, without a profile.
    pub seconds: f64,
    /// The part of that which is [`Outcome::search_time`](crate::Outcome::search_time).
    pub sweep_seconds: f64,
    /// Bytes of simulated files, which stay in memory beside the search's own.
    pub input_bytes: u64,
    /// From a second run.
    pub profile: Profile,
}

impl Measurement {
    /// Templates per second of the whole search.
    pub fn rate(&self) -> f64 {
        self.setup.templates as f64 / self.seconds
    }

    /// Templates per second of the sweep alone.
    pub fn sweep_rate(&self) -> f64 {
        self.setup.templates as f64 / self.sweep_seconds
    }
}

/// Benchmarks on one choice of device.
pub struct Bench<'a> {
    resources: Resources,
    /// Provides the store of tunings.
    host: &'a dyn Files,
    device: DeviceInfo,
}

/// Takes events, and ends the benchmark with [`Error::Cancelled`] by returning [`ControlFlow::Break`].
type Listener<'a> = &'a mut dyn FnMut(BenchEvent) -> ControlFlow<()>;

fn notify(listener: Listener, event: BenchEvent) -> Result<()> {
    listener(event).continue_value().ok_or(Error::Cancelled)
}

impl<'a> Bench<'a> {
    /// Finds the device, and tunes it as a search would, so that no measurement includes that.
    ///
    /// Only the [`store`](Files::store) of `host` is used. Here and in [`measure`](Self::measure),
    /// returning [`ControlFlow::Break`] from `on_event` gives [`Error::Cancelled`].
    pub async fn new(
        resources: &Resources,
        host: &'a dyn Files,
        mut on_event: impl FnMut(BenchEvent) -> ControlFlow<()>,
    ) -> Result<Self> {
        let mut devices = Device::open(&resources.device).await?;
        for device in &mut devices {
            let report = |event| notify(&mut on_event, BenchEvent::Search(event));
            tune(device, resources, host.store(), report).await?;
        }
        let mut resources = resources.clone();
        if resources.tuning == Tuning::Again {
            resources.tuning = Tuning::Saved;
        }
        Ok(Self {
            resources,
            host,
            device: Device::info_of(&devices),
        })
    }

    /// Where it runs.
    pub fn device(&self) -> &DeviceInfo {
        &self.device
    }

    /// The most work of each kind per second, from short kernels that do nothing else. Of several GPUs, the mean.
    pub async fn peaks(&self) -> Result<Work> {
        let devices = Device::open(&self.resources.device).await?;
        let mut total = Work::default();
        for device in &devices {
            total = total.plus(device.peaks(self.resources.gpu_memory).await?);
        }
        Ok(total.times(1.0 / devices.len() as f64))
    }

    /// Times `unit`, then runs it again for its profile.
    pub async fn measure(
        &self,
        unit: Unit,
        extent: Extent,
        mut on_event: impl FnMut(BenchEvent) -> ControlFlow<()>,
    ) -> Result<Measurement> {
        let (first_scale, usual_seconds) = match self.device.kind {
            DeviceKind::Gpu => (FIRST_GPU_SCALE, GPU_SECONDS),
            DeviceKind::SoftwareGpu | DeviceKind::Cpu => (FIRST_SCALE, SECONDS),
        };
        let (mut scale, target) = match extent {
            Extent::Auto => (first_scale, Some(usual_seconds)),
            Extent::Seconds(seconds) => (first_scale, Some(seconds)),
            Extent::Scale(scale) => (scale.clamp(0.0, 1.0), None),
        };
        let mut probes = 0;
        loop {
            notify(&mut on_event, BenchEvent::Timing(unit, scale))?;
            let input = Input::new(unit, scale, self.host)?;
            let (timed, busy_seconds) = self.search(&input, false, &mut on_event).await?;
            match target.and_then(|target| next_scale(scale, busy_seconds, target)) {
                Some(next) if probes < MOST_PROBES && unit.size(next) != unit.size(scale) => {
                    (scale, probes) = (next, probes + 1);
                }
                _ => {
                    notify(&mut on_event, BenchEvent::Profiling(unit))?;
                    let (Measurement { profile, .. }, _) =
                        self.search(&input, true, &mut on_event).await?;
                    return Ok(Measurement { profile, ..timed });
                }
            }
        }
    }

    /// Also gives the seconds since the device was open and the data were read.
    async fn search(
        &self,
        input: &Input<'_>,
        profile: bool,
        listener: Listener<'_>,
    ) -> Result<(Measurement, f64)> {
        let job = SearchJob {
            spec: &input.unit.spec(input.scale),
            resources: &Resources {
                profile,
                ..self.resources.clone()
            },
            files: input,
            device: None,
            band_width: None,
            writer: Some(&Outputs {
                loudest_segment: true,
                ..Outputs::default()
            }),
        };
        let started = Instant::now();
        let mut ready = started;
        let on_event = |event| {
            if let Event::Started(_) = event {
                ready = Instant::now();
            }
            listener(BenchEvent::Search(event))
        };
        let (cache, session) = (SearchCache::default(), Session::default());
        let outcome = job.run(&cache, &session, on_event).await?;
        // Closing the device is part of the time.
        drop(cache);
        let measurement = Measurement {
            unit: input.unit,
            scale: input.scale,
            seconds: started.elapsed().as_secs_f64(),
            sweep_seconds: outcome.search_time.as_secs_f64(),
            input_bytes: input.bytes,
            setup: outcome.setup,
            profile: outcome.profile.unwrap_or_default(),
        };
        Ok((measurement, ready.elapsed().as_secs_f64()))
    }
}

/// The scale to try after `scale` took `seconds`, or `None` if that will do.
///
/// Part of a search's time does not grow with its scale, so this approaches the target from below.
fn next_scale(scale: f64, seconds: f64, target: f64) -> Option<f64> {
    let factor = target / seconds.max(1e-3);
    let next = scale * factor;
    if next > 0.5 && factor >= 1.0 {
        return Some(1.0);
    }
    // Two figures, so that the scale can be typed again.
    (!(0.5..2.0).contains(&factor)).then(|| rounded(next, 2))
}

/// A unit's files, with the host's store.
struct Input<'a> {
    unit: Unit,
    scale: f64,
    files: MemoryFiles,
    bytes: u64,
    host: &'a dyn Files,
}

impl<'a> Input<'a> {
    fn new(unit: Unit, scale: f64, host: &'a dyn Files) -> Result<Self> {
        let (mut files, mut bytes) = (MemoryFiles::new(), 0);
        for (name, contents) in unit.files(scale)? {
            bytes += contents.len() as u64;
            files.insert(name, contents);
        }
        Ok(Self {
            unit,
            scale,
            files,
            bytes,
            host,
        })
    }
}

impl Files for Input<'_> {
    fn open(&self, name: &str) -> io::Result<Box<dyn Source + '_>> {
        self.files.open(name)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.files.list(folder)
    }

    fn store(&self) -> Option<&dyn Store> {
        self.host.store()
    }
}

#[cfg(test)]
mod tests {
    use super::next_scale;

    #[test]
    fn probes_lead_to_the_target_or_the_whole_unit() {
        assert_eq!(next_scale(0.005, 0.3, 20.0), Some(0.33));
        assert_eq!(next_scale(0.33, 2.5, 20.0), Some(1.0));
        assert_eq!(next_scale(0.001, 3.0, 5.0), None);
        assert_eq!(next_scale(0.001, 50.0, 5.0), Some(0.0001));
        assert_eq!(next_scale(1.0, 30.0, 20.0), None);
    }
}
