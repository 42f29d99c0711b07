//! Readers change neither the data nor an error.

use std::io::{self, Read};
use std::sync::atomic::AtomicUsize;

use futures_channel::oneshot;

use super::threads::spare_workers;
use super::*;
use crate::data::Catalogue;
use crate::formats::{Files, SftFile, SftWriter, Source};
use crate::search::readers::{ReaderPool, serve};

/// Two bands, a signal to add, and SFTs beyond the last segment.
fn config(files: &MemoryFiles) -> Config {
    let flags = format!(
        "{WHOLE} --FstatMethod=ResampBest --FstatMethodRecalc=DemodBest --injectionSources={}",
        source(60.01, 0.1)
    );
    Config::of_line(&flags, files).unwrap()
}

struct Counted<'a>(&'a MemoryFiles, AtomicUsize);

impl Files for Counted<'_> {
    fn open(&self, name: &str) -> io::Result<Box<dyn Source + '_>> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.open(name)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.0.list(folder)
    }
}

/// Compares readers with the search's own reading. Gives whether that succeeds, and how often the search itself opened a file.
fn compared(files: &MemoryFiles, size: usize, lifetime: usize) -> (bool, usize) {
    let (config, own, counted) = (config(files), files.clone(), Counted(files, 0.into()));
    let readers = spare_workers(size, lifetime, move |messages, reply| {
        block_on(serve(&self::config(&own).spec, &own, messages, reply));
    });
    let pool = ReaderPool::start(&readers, &config.spec, files).unwrap();
    let (mut warnings, mut plain_warnings) = (Vec::new(), Vec::new());
    let (spec, resources, early) = (&config.spec, &config.resources, oneshot::channel().0);
    let shared = block_on(pool.prepare(spec, resources, &counted, &mut warnings, early));
    let plain = prepare(spec, resources, files, &mut plain_warnings);
    assert_eq!(shared.as_ref().err(), plain.as_ref().err());
    assert!(
        format!("{shared:?}") == format!("{plain:?}"),
        "{size} readers"
    );
    assert_eq!(warnings, plain_warnings);
    (plain.is_ok(), counted.1.into_inner())
}

fn first_file(files: &MemoryFiles) -> (String, Vec<u8>) {
    let name = Catalogue::names_of("*.sft", files).unwrap().remove(0);
    let mut bytes = Vec::new();
    files.open(&name).unwrap().read_to_end(&mut bytes).unwrap();
    (name, bytes)
}

#[test]
fn readers_do_all_the_reading_and_give_the_same_data() {
    for size in [2, 3, 7] {
        assert_eq!(compared(&noise(), size, usize::MAX), (true, 0));
    }
    assert!(compared(&simulated(55, 1, ["", ""]), 3, usize::MAX).0);
}

#[test]
fn the_search_does_what_readers_cannot() {
    let mut files = noise();
    for lifetime in 0..4 {
        assert!(matches!(compared(&files, 3, lifetime), (true, 1..)));
    }
    // Comments of several lengths hide where a block begins.
    let (name, _) = first_file(&files);
    let mut file = SftFile::open(&name, &files).unwrap();
    let (blocks, mut uneven) = (file.blocks().unwrap(), Vec::new());
    let rewrite = |index: usize, bytes: &[u8]| {
        let header = blocks[index].header;
        let mut bins = bytemuck::zeroed_vec(header.bin_count as usize);
        header.read_bins(bytes, header.first_bin.into(), &mut bins);
        let writer = SftWriter {
            detector: header.detector,
            duration: header.duration,
            first_bin: header.first_bin,
            comment: &"x".repeat(index),
        };
        uneven.extend(writer.block(header.start, &bins));
    };
    file.read(&blocks, rewrite).unwrap();
    drop(file);
    files.insert(name, uneven);
    assert_eq!(compared(&files, 5, usize::MAX), (true, 1));
}

#[test]
fn damage_gives_the_same_error() {
    let intact = simulated(55, 1, ["", ""]);
    let (name, bytes) = first_file(&intact);
    let blocks = SftFile::open(&name, &intact).unwrap().blocks().unwrap();
    let block = blocks[1].header.block_bytes() as usize;
    let from_end = |blocks: usize| bytes.len() - blocks * block;
    let places = [(50, 8), (50, 28), (40, 900), (2, 900)].map(|(blocks, at)| from_end(blocks) + at);
    let flipped = [0].into_iter().chain(places).map(|at| {
        let mut bytes = bytes.clone();
        bytes[at] ^= 1;
        bytes
    });
    for damaged in flipped.chain([bytes[..bytes.len() - 5].to_vec(), Vec::new()]) {
        let mut files = intact.clone();
        files.insert(&name, damaged);
        assert!(!compared(&files, 4, usize::MAX).0);
    }
}
