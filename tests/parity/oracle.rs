//! LALSuite, and the data that it makes for a case.

use std::f64::consts::TAU;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use chirpless::formats::{SftHeader, SftWriter};
use rustfft::num_complex::Complex32;

use crate::case::{Case, NOISE};
use crate::common::{report, succeed};

/// Bins from one line to the next: few enough that every search meets one.
const LINE_SPACING: usize = 13;

pub fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../shared")
        .join(path)
}

pub struct Lalsuite {
    /// A script that runs a program by its short name; otherwise the programs are on the `PATH`.
    wrapper: Option<PathBuf>,
}

impl Lalsuite {
    pub fn find() -> Option<Self> {
        let wrapper = Some(shared("tools/lal")).filter(|path| path.exists());
        let path = env::var_os("PATH").unwrap_or_default();
        if wrapper.is_some()
            || env::split_paths(&path)
                .any(|folder| folder.join("lalpulsar_HierarchSearchGCT").exists())
        {
            return Some(Self { wrapper });
        }
        report("skipped: the comparison with LALSuite, which is not installed");
        None
    }

    pub fn run(&self, program: &str, folder: &Path, args: &[String]) {
        let mut command = match &self.wrapper {
            Some(wrapper) => Command::new(wrapper),
            None => Command::new(format!("lalpulsar_{program}")),
        };
        command
            .args(self.wrapper.as_ref().map(|_| program))
            .args(args);
        succeed(
            command
                .current_dir(folder)
                .env("LAL_FSTAT_FFT_PLAN_MODE", "ESTIMATE"),
        );
    }

    /// Writes the case's inputs, its flags as `args.txt`, and LALSuite's results as `lalsuite*`.
    pub fn play(&self, case: &Case, folder: &Path) {
        for (name, text) in &case.files {
            fs::write(folder.join(name), text).unwrap();
        }
        fs::write(folder.join("args.txt"), case.search.join("\n") + "\n").unwrap();
        self.run("Makefakedata_v5", folder, &case.simulation);
        if case.has("lines") {
            let paths = fs::read_dir(folder)
                .unwrap()
                .map(|entry| entry.unwrap().path());
            add_lines(
                &paths
                    .filter(|path| path.extension() == Some("sft".as_ref()))
                    .min()
                    .unwrap(),
            );
        }
        let args = [case.search.as_slice(), &["--fnameout=lalsuite".into()]].concat();
        self.run("HierarchSearchGCT", folder, &args);
    }
}

/// Adds a comb of steady sinusoids to one detector's file.
fn add_lines(path: &Path) {
    let bytes = fs::read(path).unwrap();
    let (mut rest, mut rewritten) = (bytes.as_slice(), Vec::new());
    while let Some(header) = rest.first_chunk() {
        let header = SftHeader::parse(header).unwrap();
        let block = rest.split_off(..header.block_bytes() as usize).unwrap();
        let mut bins = vec![Complex32::ZERO; header.bin_count as usize];
        header.read_bins(block, header.first_bin.into(), &mut bins);
        let amplitude = 1.5 * NOISE * header.duration.sqrt();
        for (bin, index) in bins.iter_mut().zip(header.bins()).step_by(LINE_SPACING) {
            let cycles =
                (index * header.start.seconds() % header.duration as i64) as f64 / header.duration;
            *bin += Complex32::from_polar(amplitude as f32, (TAU * cycles) as f32);
        }
        let writer = SftWriter {
            detector: header.detector,
            duration: header.duration,
            first_bin: header.first_bin,
            comment: "",
        };
        rewritten.extend(writer.block(header.start, &bins));
    }
    fs::write(path, rewritten).unwrap();
}
