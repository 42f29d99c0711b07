//! What the units of a campaign pass on to one another.

use std::cell::RefCell;

use super::SearchJob;
use super::known_answer::KnownAnswer;
use crate::Result;
use crate::engine::Device;
use crate::plan::{DeviceChoice, Prepared, Resources, SearchSpec};

/// Keeps the devices open from one search to the next, and a band's data from one of its units to the next.
#[derive(Default)]
pub struct SearchCache {
    devices: RefCell<Option<(DeviceChoice, Vec<Device>)>>,
    band: RefCell<Option<(SearchSpec, Band)>>,
}

/// A band's data, and the test for its kernels once that is made.
type Band = (Prepared, Option<KnownAnswer>);

impl std::fmt::Debug for SearchCache {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("SearchCache")
    }
}

impl SearchCache {
    pub(super) fn take_devices(&self, resources: &Resources) -> Option<Vec<Device>> {
        let (choice, devices) = self.devices.take()?;
        (choice == resources.device).then_some(devices)
    }

    /// The last unit's band with this one's share, if they are of one band. Another band's is freed.
    pub(super) fn take_band(&self, spec: &SearchSpec) -> Result<Option<Band>> {
        let kept = self.band.take().filter(|(own, _)| *own == whole_band(spec));
        let Some((_, mut band)) = kept else {
            return Ok(None);
        };
        let plan = &mut band.0.plan;
        (plan.share, plan.ranking.length) = (spec.share.clone(), spec.ranking.length);
        plan.share.check(plan)?;
        Ok(Some(band))
    }

    pub(super) fn keep_devices(&self, resources: &Resources, devices: Vec<Device>) {
        *self.devices.borrow_mut() = Some((resources.device.clone(), devices));
    }

    pub(super) fn keep(&self, job: SearchJob, devices: Vec<Device>, band: Band) {
        self.keep_devices(job.resources, devices);
        // Only a signature says that files of the same names are the same.
        let is_signed = band.0.plan.share.signature.expected.is_some();
        *self.band.borrow_mut() = is_signed.then(|| (whole_band(job.spec), band));
    }
}

/// Without what differs between the units of a band.
fn whole_band(spec: &SearchSpec) -> SearchSpec {
    let mut spec = spec.clone();
    (spec.share.points, spec.share.subgrid, spec.ranking.length) = (None, None, 0);
    spec
}
