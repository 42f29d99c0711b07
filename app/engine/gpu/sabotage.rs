//! Faults that unit tests inflict on a GPU. No other build has this module.

use std::sync::Mutex;

use super::device::{Failure, Gpu};

#[derive(Default)]
pub struct Sabotage {
    /// Text to replace in each kernel that is made from now on.
    pub patch: Mutex<Option<[&'static str; 2]>>,
    /// The bytes that the device's allocator may hold.
    pub memory: Mutex<Option<u64>>,
}

impl Gpu {
    pub(super) fn patched(&self, source: &str) -> String {
        let patch = *self.sabotage.patch.lock().unwrap();
        patch.map_or(source.to_owned(), |[old, new]| source.replace(old, new))
    }

    /// Takes a buffer away if the device is past the limit.
    pub(super) fn ration(&self, buffer: &wgpu::Buffer) {
        let Some(limit) = *self.sabotage.memory.lock().unwrap() else {
            return;
        };
        let report = self.device.generate_allocator_report();
        if report.map_or(buffer.size(), |report| report.total_allocated_bytes) > limit {
            self.failure.get_or_init(|| Failure::OutOfMemory);
            buffer.destroy();
        }
    }
}
