//! The Web Worker that makes SFTs of strain.
//!
//! It is a separate program, so that only those who have strain download the HDF5 reader.

#![expect(dead_code, reason = "it shares modules with the other workers")]

mod protocol;
mod worker {
    pub mod blobs;
    pub mod context;
    pub mod entry;
    pub mod output;
    pub mod step;
    pub mod store;
}

use std::sync::Arc;

use chirpless::internal::data::strain::{Made, Recipe, Sink, TimeLists, make_sfts};
use chirpless::internal::formats::Window;
use chirpless::internal::lalsuite::options::{Flag, Kind};
use chirpless::internal::plot::number;
use chirpless::{Detector, Files, Result, SettingError};
use hdf5_reader::storage::{DynStorage, Storage, StorageBuffer};
use web_sys::Blob;

use protocol::{Failure, Job, Output, StepRequest, StepResult};
use worker::context::{Context, progress};
use worker::output::BlobWriter;
use worker::step::flag;

const FLAGS: &[Flag] = &[
    flag("start-freq", Kind::Real),
    flag("band", Kind::Real),
    flag("sft-duration", Kind::Integer),
    flag("window-param", Kind::Real),
    flag("overlap-fraction", Kind::Real),
    flag("high-pass-freq", Kind::Real),
    flag("gate-threshold", Kind::Real),
    flag("segments", Kind::List),
    flag("gates", Kind::List),
    flag("quality", Kind::List),
    flag("gps-start-time", Kind::Time),
    flag("gps-end-time", Kind::Time),
    flag("channel-name", Kind::List),
    flag("detector", Kind::Text),
    flag("check-band", Kind::Bool),
];

fn main() {
    chirpless::internal::link_everything();
    worker::entry::report_panics();
}

async fn perform(job: Job, context: &Context) -> Result<Output, Failure> {
    let Job::Step(request) = job else {
        unreachable!("jobs.js sends only this step here")
    };
    let strain = context.command.files.clone();
    let names = Vec::from_iter(request.input.lines().map(String::from));
    let open = move |name: &str| {
        let file = strain.iter().find(|file| file.name == name);
        Ok(Arc::new(BlobStorage(file.expect("it is one of these").blob.clone())) as DynStorage)
    };
    let mut sink = BlobSink {
        open: BlobWriter::default(),
        result: StepResult::default(),
        show: progress(),
    };
    let made = make_sfts(
        &recipe(&request, &context.files)?,
        &names,
        &open,
        &context.files,
        &mut sink,
    )?;
    describe(&made, &mut sink.result);
    Ok(sink.result.packed())
}

/// With the defaults of `chirpless make-sfts`.
fn recipe(request: &StepRequest, files: &dyn Files) -> Result<Recipe> {
    let options = request.options(FLAGS)?;
    let real = |name, default| options.real(name).unwrap_or(default);
    let list = |name| options.list(name).map(<[String]>::to_vec);
    let detector = |name: &str| {
        let known = || format!("one of {}", Detector::known_names());
        Detector::named(&name.to_ascii_uppercase())
            .ok_or_else(|| SettingError::invalid("detector", known(), name))
    };
    let share = real("window-param", 0.001);
    let window = Window::exact_tukey(share).ok_or_else(|| {
        SettingError::invalid("window-param", "from 0 to 1 in steps of 0.0002", share)
    });
    let (mut provenance, names) = (request.provenance(&["make-sfts"]), |flag| {
        list(flag).unwrap_or_default()
    });
    Ok(Recipe {
        duration: options.integer("sft-duration").unwrap_or(1800),
        overlap: real("overlap-fraction", 0.0),
        lowest: real("start-freq", 48.0),
        band: options.real("band"),
        checks_band: options.boolean("check-band").unwrap_or(true),
        high_pass: real("high-pass-freq", 7.0),
        window: window?,
        threshold: real("gate-threshold", 25.0),
        flags: list("quality"),
        channels: list("channel-name"),
        detector: options.text("detector").map(detector).transpose()?,
        start_time: real("gps-start-time", 0.0),
        end_time: real("gps-end-time", f64::MAX),
        lists: TimeLists::read(names("segments"), names("gates"), files, &mut provenance)?,
        label: "GWOSC".into(),
        merge: true,
        provenance,
    })
}

fn describe(made: &Made, result: &mut StepResult) {
    let headings = [
        "Detector",
        "SFTs",
        "Band (Hz)",
        "Good time (s)",
        "Gates",
        "Quality flags",
    ];
    result.listing.push(headings.map(String::from).into());
    for own in &made.detectors {
        let [low, high] = own.band.map(|edge| number(edge, 1e-3));
        result.warn(&own.warnings());
        result.listing.push(vec![
            own.name.clone(),
            own.sfts.to_string(),
            format!("{low} to {high}"),
            format!("{} of {}", own.good_seconds, own.seconds),
            own.gates.len().to_string(),
            own.flags_in_words(),
        ]);
    }
}

struct BlobStorage(Blob);

impl Storage for BlobStorage {
    fn len(&self) -> u64 {
        self.0.size() as u64
    }

    fn read_range(&self, offset: u64, length: usize) -> hdf5_reader::error::Result<StorageBuffer> {
        let end = offset.saturating_add(length as u64);
        if end > self.len() {
            Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof))?;
        }
        let bytes = worker::blobs::fetch(&self.0, &(offset..end))?;
        Ok(StorageBuffer::from_vec(bytes.to_vec()))
    }
}

struct BlobSink<F> {
    open: BlobWriter,
    result: StepResult,
    show: F,
}

impl<F: FnMut(f64)> Sink for BlobSink<F> {
    fn append(&mut self, block: &[u8]) -> Result<()> {
        self.open.append(block);
        Ok(())
    }

    fn close(&mut self, name: &str) -> Result<()> {
        (self.result.files).push(std::mem::take(&mut self.open).finish(name));
        Ok(())
    }

    fn progress(&mut self, share: f64) {
        (self.show)(share);
    }
}
