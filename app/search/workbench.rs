//! What the units of a campaign pass on to one another.

use std::cell::RefCell;
use std::fmt;

use super::known_answer::KnownAnswer;
use crate::Result;
use crate::engine::Device;
use crate::plan::{Config, DeviceChoice, Prepared};

/// Keeps the devices open from one search to the next, and a band's data from one of its units to the next.
#[derive(Default)]
pub struct Workbench {
    devices: RefCell<Option<(DeviceChoice, Vec<Device>)>>,
    band: RefCell<Option<Band>>,
}

pub(super) struct Band {
    settings: Vec<(&'static str, String)>,
    pub prepared: Prepared,
    pub test: KnownAnswer,
}

impl fmt::Debug for Workbench {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Workbench")
    }
}

impl Workbench {
    pub(super) fn take_devices(&self, config: &Config) -> Option<Vec<Device>> {
        let (choice, devices) = self.devices.take()?;
        (choice == config.resources.device).then_some(devices)
    }

    /// The last unit's band with this one's share, if they are of one band. Another band's is freed.
    pub(super) fn take_band(&self, config: &Config) -> Result<Option<Band>> {
        let kept = self
            .band
            .take()
            .filter(|band| band.settings == band_settings(config));
        let Some(mut band) = kept else {
            return Ok(None);
        };
        config.give_share(&mut band.prepared.plan)?;
        Ok(Some(band))
    }

    pub(super) fn keep(
        &self,
        config: &Config,
        devices: Vec<Device>,
        prepared: Prepared,
        test: KnownAnswer,
    ) {
        self.devices
            .replace(Some((config.resources.device.clone(), devices)));
        // Only a signature says that files of the same names are the same.
        let is_signed = prepared.plan.share.signature.is_some();
        self.band.replace(is_signed.then(|| Band {
            settings: band_settings(config),
            prepared,
            test,
        }));
    }
}

fn band_settings(config: &Config) -> Vec<(&'static str, String)> {
    let is_shared = |name| !["unitPart", "fnameout", "fnameChkPoint"].contains(&name);
    (config
        .options()
        .settings()
        .filter(|(name, _)| is_shared(*name)))
    .collect()
}
