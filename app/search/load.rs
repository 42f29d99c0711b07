//! The start of a search: its data are read while its devices open.

use std::rc::Rc;

use futures_channel::oneshot;
use futures_util::future::join;

use super::known_answer::KnownAnswer;
use super::readers::ReaderPool;
use super::run::Report;
use super::session::ControlledFiles;
use super::{Event, SearchJob, Session, advice};
use crate::engine::{Device, overlap};
use crate::plan::{self, DeviceChoice, Outline, Prepared};
use crate::{Error, Result};

/// Gives the devices and data that have been kept, or else new ones. A device that does not open may yet be replaced.
pub async fn load(
    job: SearchJob<'_>,
    session: &Session,
    (devices, kept): (Option<Vec<Device>>, Option<Prepared>),
    open: &(impl AsyncFn(&DeviceChoice) -> Result<Vec<Device>> + Sync),
    report: Report<'_>,
) -> Result<(Result<Vec<Device>>, Prepared)> {
    let (spec, resources, files) = (job.spec, job.resources, job.files);
    let (control, readers) = (&session.control, &session.readers);
    control.unpaused().await;
    let (files, mut warnings) = (ControlledFiles { files, control }, Vec::new());
    let open = async || match devices {
        Some(devices) => Ok(devices),
        None => open(&resources.device).await,
    };
    let is_new = kept.is_none();
    let (devices, prepared) = match is_new
        .then(|| ReaderPool::start(readers, spec, &files))
        .flatten()
    {
        Some(pool) => {
            let (early, outline) = oneshot::channel();
            let prepared = pool.prepare(spec, resources, &files, &mut warnings, early);
            join(with_kernels(open(), outline), prepared).await
        }
        None => {
            let prepare = || plan::prepare(spec, resources, &files, &mut warnings);
            overlap(open, || kept.map_or_else(prepare, Ok)).await
        }
    };
    if control.is_stopped() {
        return Err(Error::Cancelled);
    }
    if is_new && let Ok(Prepared { plan, data, .. }) = &prepared {
        warnings.extend(advice::faster_method(plan, data));
    }
    (warnings.into_iter().map(Event::Warning)).try_for_each(report)?;
    Ok((devices, prepared?))
}

/// Has the devices compile while the readers work.
async fn with_kernels(
    opening: impl Future<Output = Result<Vec<Device>>>,
    outline: oneshot::Receiver<Rc<Outline>>,
) -> Result<Vec<Device>> {
    let devices = opening.await?;
    if let ([Device::Gpu(_), ..], Ok(outline)) = (&devices[..], outline.await) {
        // The test itself meets any fault again, and reports it.
        drop(KnownAnswer::compile_ahead(&devices, &outline).await);
    }
    Ok(devices)
}
