//! The inputs of the running job, and its channel back to the caller.

use std::io;

use chirpless::internal::lalsuite::{SEARCH_FLAGS, options};
use chirpless::{Config, DeviceChoice, DeviceInfo, Files, Source};
use wasm_bindgen::JsCast;
use web_sys::DedicatedWorkerGlobalScope;

use super::blobs::BlobFiles;
use super::store::BrowserStore;
use crate::protocol::adapter::adapter;
use crate::protocol::js::to_js;
use crate::protocol::{Command, Device, DeviceKind, Failure, FailureKind, Message};

const MAX_WORKERS: usize = 32;

pub struct Context {
    pub command: Command,
    pub files: BlobFiles,
    pub adapter: Option<Device>,
}

impl Context {
    /// Looking for an adapter takes a while, so it is done only if the job `may_use_gpu`.
    pub async fn new(mut command: Command, may_use_gpu: bool) -> Result<Self, Failure> {
        if command.args.first().is_some_and(|word| word == "search") {
            command.args.remove(0);
        }
        if options::wants_help(&command.args) {
            let list = options::help(SEARCH_FLAGS);
            let text =
                format!("--help starts no search. The flags, with defaults in brackets:\n\n{list}");
            return Err(Failure::new(FailureKind::Input, text));
        }
        let (mut found, mut store) = (None, None);
        if may_use_gpu {
            found = adapter().await;
            let name = found.as_ref().map_or("", |adapter| &adapter.name);
            store = BrowserStore::open(name).await.ok();
        }
        Ok(Self {
            files: BlobFiles::new(&command.files, store),
            command,
            adapter: found,
        })
    }

    pub fn config(&self) -> chirpless::Result<Config> {
        Config::from_args(&self.command.args, &self.files).map(|it| self.on_this_device(it))
    }

    /// The CPU engine needs more memory than a GPU, and the library checks that before it has looked for one.
    pub fn on_this_device(&self, mut config: Config) -> Config {
        let has_gpu = (self.adapter.as_ref()).is_some_and(|it| it.kind == DeviceKind::Gpu);
        if config.resources.device == DeviceChoice::Auto && !has_gpu {
            config.resources.device = DeviceChoice::Cpu;
        }
        config
    }

    /// The library cannot name a browser's adapter.
    pub fn device(&self, device: &DeviceInfo) -> Device {
        match (device.kind, &self.adapter) {
            (chirpless::DeviceKind::Cpu, _) | (_, None) => Device {
                name: device.name.clone(),
                kind: DeviceKind::Cpu,
            },
            (_, Some(adapter)) => adapter.clone(),
        }
    }
}

/// For reading a result's header, which names its config file by a path on another machine. A path that is not among
/// the job's files stands for the only one with its last component.
pub struct ByName<'a>(pub &'a Context);

impl Files for ByName<'_> {
    fn open(&self, path: &str) -> io::Result<Box<dyn Source + '_>> {
        let (files, last) = (&self.0.files, |it| str::rsplit(it, ['/', '\\']).next());
        let mut alike = (self.0.command.files.iter()).filter(|it| last(&it.name) == last(path));
        match (alike.next(), alike.next()) {
            (Some(only), None) => files.open(&only.name),
            _ => files.open(path),
        }
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.0.files.list(folder)
    }
}

pub fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

/// The most workers that a search gets. With more than four cores, one is left to the page.
pub fn worker_count(threads: Option<usize>) -> usize {
    let cores = scope().navigator().hardware_concurrency() as usize;
    (threads.unwrap_or(cores - usize::from(cores > 4))).min(MAX_WORKERS)
}

pub fn post(message: Message) {
    let posted = scope().post_message(&to_js(&message));
    posted.expect("plain data can be posted");
}

/// Posts the fraction done, in steps of at least 1%.
pub fn progress() -> impl FnMut(f64) {
    let mut reported = 0.0;
    move |fraction| {
        if fraction >= reported + 0.01 {
            reported = fraction;
            post(Message::Fraction(fraction));
        }
    }
}
