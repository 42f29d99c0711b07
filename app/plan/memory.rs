//! Refusing a band that the host cannot hold, and naming one that it can.

use super::Outline;
use crate::Result;
use crate::bank::Grid;
use crate::data::BinRange;
use crate::error::SettingError;

pub(super) const BIN_BYTES: f64 = 8.0;
/// The CPU engine adds time series and pieces of this many times the search's bins.
const ENGINE_COPIES: f64 = 3.5;
/// Rows, toplists, result files and the program, at their usual sizes.
const OVERHEAD: f64 = 600e6;
/// A candidate takes half as much, but each toplist's text must also fit into one JavaScript string, of 512 MiB.
const CANDIDATE_BYTES: f64 = 1800.0;
const GIBIBYTE: f64 = (1u64 << 30) as f64;

/// Bytes that this process can have at most, where that is known.
pub fn host_memory() -> Option<f64> {
    #[cfg(feature = "native")]
    {
        let memory = sysinfo::MemoryRefreshKind::everything();
        let wanted = sysinfo::RefreshKind::nothing().with_memory(memory);
        let system = sysinfo::System::new_with_specifics(wanted);
        let total = (system.cgroup_limits()).map_or(system.total_memory(), |own| own.total_memory);
        (total > 0).then(|| (total + system.total_swap()) as f64)
    }
    #[cfg(not(feature = "native"))]
    cfg!(target_arch = "wasm32").then_some(4.0 * GIBIBYTE)
}

/// Rejects a band of `sfts` SFTs that the host cannot hold.
pub(crate) fn check_host_memory(sfts: usize, band: BinRange) -> Result<(), SettingError> {
    let needed = sfts as f64 * band.count as f64 * BIN_BYTES / GIBIBYTE;
    match host_memory().map(|bytes| bytes / GIBIBYTE) {
        Some(available) if needed > available => Err(SettingError::HostMemory {
            needed,
            available,
            band: None,
        }),
        _ => Ok(()),
    }
}

impl Outline {
    /// The bytes of the bins that the search keeps, and of those that it keeps again for the recalculation.
    fn kept_bytes(&self) -> [f64; 2] {
        let kept = self.conditioning.kept;
        let other = self.recalculation_band.filter(|other| *other != kept);
        [kept.count, other.map_or(0, |other| other.count)]
            .map(|bins| self.timeline.sft_count() as f64 * bins as f64 * BIN_BYTES)
    }

    /// About the most bytes that the host needs for this search.
    pub fn host_bytes(&self, on_cpu: bool) -> f64 {
        let [search, recalculation] = self.kept_bytes();
        search * (1.0 + ENGINE_COPIES * f64::from(u8::from(on_cpu))) + recalculation
    }

    /// The band that it names fits on either engine.
    pub fn check_memory(&self, on_cpu: bool, available: f64) -> Result<()> {
        let needed = self.host_bytes(on_cpu);
        if needed <= available {
            return Ok(());
        }
        Err(self.too_wide(needed, available, OVERHEAD))
    }

    /// The same for a limit that no swapping lifts, so that everything else counts too. It may name fewer candidates.
    pub(super) fn check_peak(&self, on_cpu: bool, available: f64) -> Result<()> {
        let (plan, length) = (&self.plan, self.plan.ranking.length as f64);
        // The time series pass through the host on their way to a GPU.
        let data = self.host_bytes(on_cpu) + f64::from(u8::from(!on_cpu)) * self.kept_bytes()[0];
        let (sub_bands, lists) = (plan.sub_bands(), plan.ranking.statistics.len() as f64);
        let kept = (length * sub_bands).min(plan.template_count() as f64);
        let (candidates, room) = (CANDIDATE_BYTES * lists * kept, available - OVERHEAD - data);
        let most = (room / (CANDIDATE_BYTES * lists * sub_bands)).floor();
        if candidates <= room {
            Ok(())
        } else if candidates > data && most >= 1.0 {
            let gibibytes = available / GIBIBYTE;
            let expected =
                format!("at most {most} for this search to fit into {gibibytes} GiB of memory");
            Err(SettingError::invalid("nCand1", expected, length).into())
        } else {
            Err(self.too_wide(
                OVERHEAD + data + candidates,
                available,
                OVERHEAD + candidates,
            ))
        }
    }

    /// `fixed` bytes are needed whatever the band.
    fn too_wide(&self, needed: f64, available: f64, fixed: f64) -> crate::Error {
        let loaded = self.conditioning.kept.count as f64 / self.timeline.sft_duration;
        let fits = |share: f64| share * self.host_bytes(true) + fixed <= available;
        SettingError::HostMemory {
            // Rounded up, so that the message never gives two equal sizes.
            needed: (10.0 * needed / GIBIBYTE).ceil() / 10.0,
            available: available / GIBIBYTE,
            band: narrower_band(loaded, &self.plan.grid, fits),
        }
        .into()
    }
}

/// A band in Hz whose data, as a share of the `loaded` hertz, `fits`. The margins for
/// Doppler shifts and spin-downs do not shrink with the band.
pub fn narrower_band(loaded: f64, grid: &Grid, fits: impl Fn(f64) -> bool) -> Option<f64> {
    let present = grid.counts[0] as f64 * grid.steps[0];
    // Bands of one digit, widest first; 2% to spare covers the rounding to whole bins.
    (-6..4)
        .flat_map(|power| (1..10).map(move |digit| format!("{digit}e{power}")))
        .rev()
        .filter_map(|band| band.parse::<f64>().ok())
        .find(|&band| band < present && fits(1.02 * (1.0 - (present - band) / loaded)))
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;
    use crate::demo::{Scene, SceneSpec};
    use crate::plan::outline;

    #[test]
    fn a_band_that_does_not_fit_is_refused_naming_one_that_does() {
        let scene = Scene::new(&SceneSpec::default()).unwrap();
        let check = |band: f64| {
            let mut spec = scene.spec.clone();
            spec.grid.frequency.width = band;
            let outline = outline(&spec, &scene.files, &mut Vec::new()).unwrap();
            outline.check_memory(true, GIBIBYTE)
        };
        let Err(crate::Error::Setting(SettingError::HostMemory {
            band: Some(band), ..
        })) = check(40.0)
        else {
            panic!("{:?}", check(40.0));
        };
        assert_eq!(check(band), Ok(()));
        assert!(band >= 4.0, "{band}");
    }
}
