//! What the client writes into a slot before it starts a task.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::boinc::gpu::Card;
use crate::boinc::tags;

pub const NAME: &str = "init_data.xml";
const DEFAULT_CHECKPOINT_PERIOD: Duration = Duration::from_secs(300);

/// It holds the user's account key, so it must never be printed.
pub struct InitData(String);

impl InitData {
    pub fn read() -> Result<Self> {
        (tags::read(NAME).map(Self)).with_context(|| format!("cannot read {NAME}"))
    }

    pub fn project_folder(&self) -> Option<PathBuf> {
        Some(PathBuf::from(tags::text(&self.0, "project_dir"))).filter(|folder| folder.is_dir())
    }

    /// `None` for a CPU task.
    pub(super) fn gpu_number(&self) -> Option<usize> {
        tags::number(&self.0, "gpu_device_num")
    }

    pub(super) fn card(&self, number: usize) -> Card {
        let listing = Path::new(&tags::text(&self.0, "boinc_dir")).join("coproc_info.xml");
        let detected = tags::read(listing).unwrap_or_default();
        Card::new(&tags::text(&self.0, "gpu_type"), number, &self.0, &detected)
    }

    /// The task's share of the processor, in whole cores.
    pub(super) fn cores(&self) -> usize {
        let most = std::thread::available_parallelism().map_or(1, usize::from);
        let granted: f64 = tags::number(&self.0, "ncpus").unwrap_or(1.0);
        (granted.ceil() as usize).clamp(1, most)
    }

    pub(super) fn checkpoint_period(&self) -> Duration {
        let period = self.seconds("checkpoint_period");
        (period.filter(|period| !period.is_zero())).unwrap_or(DEFAULT_CHECKPOINT_PERIOD)
    }

    /// What earlier runs had used by their last checkpoint.
    pub(super) fn earlier_cpu_time(&self) -> Duration {
        self.seconds("wu_cpu_time").unwrap_or_default()
    }

    pub(super) fn client_pid(&self) -> Option<u32> {
        tags::number(&self.0, "client_pid").filter(|pid| *pid > 0)
    }

    /// What Windows calls the shared memory.
    pub(super) fn mapping_name(&self) -> String {
        format!("shm_{}", tags::text(&self.0, "comm_obj_name"))
    }

    fn seconds(&self, tag: &str) -> Option<Duration> {
        Duration::try_from_secs_f64(tags::number(&self.0, tag)?).ok()
    }
}
