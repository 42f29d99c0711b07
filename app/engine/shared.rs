//! One device for all the steps of a command.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::Device;
use super::gpu::device::Background;
use crate::Result;
use crate::plan::DeviceChoice;

/// The first chosen device, which opens while the caller reads its inputs. Clones use it in turn.
#[derive(Clone)]
pub struct SharedDevice(Arc<State>);

struct State {
    choice: DeviceChoice,
    opening: Mutex<Option<Background<Result<Vec<Device>>>>>,
    opened: OnceLock<Result<Vec<Device>>>,
    has_failed: AtomicBool,
}

impl SharedDevice {
    /// Begins to open it.
    #[allow(
        clippy::arc_with_non_send_sync,
        reason = "only in a browser, which has one thread"
    )]
    pub fn open(choice: &DeviceChoice) -> Self {
        let own = choice.clone();
        let opening = Background::start(async move || Device::open(&own).await);
        Self(Arc::new(State {
            choice: choice.clone(),
            opening: Mutex::new(Some(opening)),
            opened: OnceLock::new(),
            has_failed: AtomicBool::new(false),
        }))
    }

    pub(crate) async fn device(&self) -> Result<&Device> {
        let opening = self.0.opening.lock().ok().and_then(|mut own| own.take());
        if let Some(opening) = opening {
            drop(self.0.opened.set(opening.finish().await));
        }
        match self.0.opened.get() {
            Some(Ok(devices)) if !self.0.has_failed.load(Ordering::Relaxed) => Ok(&devices[0]),
            Some(Err(error)) if !self.0.has_failed.load(Ordering::Relaxed) => Err(error.clone()),
            _ => Ok(&Device::Cpu),
        }
    }

    /// Its description.
    pub async fn name(&self) -> Result<String> {
        Ok(self.info().await?.to_string())
    }

    /// Its name and kind.
    pub async fn info(&self) -> Result<crate::DeviceInfo> {
        (self.run(&mut Vec::new(), async |device| Ok(device.info()))).await
    }

    /// Runs `work` on it. If a GPU that was chosen by default fails, the CPU engine takes over for good.
    pub(crate) async fn run<T>(
        &self,
        warnings: &mut Vec<String>,
        mut work: impl AsyncFnMut(&Device) -> Result<T>,
    ) -> Result<T> {
        loop {
            match async { work(self.device().await?).await }.await {
                Err(error)
                    if !error.is_input()
                        && error != crate::Error::Cancelled
                        && self.0.choice == DeviceChoice::Auto
                        && !self.0.has_failed.swap(true, Ordering::Relaxed) =>
                {
                    warnings.push(format!("{error}; the CPU engine was used instead"));
                }
                outcome => return outcome,
            }
        }
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;
    use crate::{DeviceError, Error};

    #[test]
    fn a_failure_is_tried_again_and_a_cancellation_is_not() {
        let device = "a GPU".to_owned();
        for (error, expected) in [
            (Error::Cancelled, 1),
            (DeviceError::Gone { device }.into(), 2),
        ] {
            let (mut tries, shared) = (0, SharedDevice::open(&DeviceChoice::Auto));
            let work = async |_: &Device| -> Result<()> {
                tries += 1;
                Err(error.clone())
            };
            assert_eq!(
                pollster::block_on(shared.run(&mut Vec::new(), work)),
                Err(error)
            );
            assert_eq!(tries, expected);
        }
    }
}
