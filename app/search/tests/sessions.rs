//! Stopping, resuming, pausing and watching change no result.

use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::Error;
use crate::search::schedule::Schedule;
use crate::search::{checkpoint, search};

/// The events of a search that is stopped once `enough` holds.
fn stopped(search: (&str, &MemoryFiles), enough: impl Fn(&Event) -> bool) -> Vec<Event> {
    let session = Session::default();
    let (outcome, events) = searched(&session, search, real, |event| {
        if enough(event) {
            session.control.stop();
        }
    });
    assert_eq!(outcome.err(), Some(Error::Cancelled));
    events
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_search_resumes_in_each_phase_with_other_tiles_and_more_gpus() {
    let files = noise();
    let flags = format!("{FLAGS} --loudestTwoFPerSeg --device=0");
    let expected = uninterrupted((&flags, &files));
    let stops: [fn(&Event) -> bool; 5] = [
        |event| is_past(event, 0.2),
        |event| is_past(event, 0.55),
        |event| matches!(event, Event::Recalculating { done: 1.., .. }),
        |event| matches!(event, Event::CoarseRows { done: 5, .. }),
        |_| false,
    ];
    let mut session = Session::default();
    for (leg, stop) in stops.into_iter().enumerate() {
        let open = |_: &DeviceChoice| {
            let mut devices = gpus(1 + leg % 2);
            if let Some(Device::Gpu(gpu)) = devices.last_mut().filter(|_| leg % 3 != 0) {
                gpu.largest_buffer = 1 << 20;
            }
            Ok(devices)
        };
        let (outcome, events) = searched(&session, (&flags, &files), open, |event| {
            if stop(event) {
                session.control.stop();
            }
        });
        assert_eq!(resumed_at(&events).is_some_and(|done| done > 0), leg > 0);
        if leg < 4 {
            assert_eq!(outcome.err(), Some(Error::Cancelled));
        } else {
            assert!(events.iter().all(|event| !matches!(
                event,
                Event::Progress(_)
                    | Event::Recalculating { .. }
                    | Event::CoarseRows { done: ..=5, .. }
            )));
            assert_eq!(outcome.unwrap().files, expected.files);
        }
        session = resuming(&events);
    }
}

#[test]
fn what_is_left_is_handed_out_once_whatever_the_tiles_and_devices() {
    let flags = "--tStack=86400 --FreqBand=0.02 --dFreq=1e-5 --f1dotBand=1e-9 --df1dot=2e-10 --gammaRefine=3";
    let Prepared { plan, data, .. } = planned(24, 1, ["", ""], flags);
    let (grid, stage) = (&plan.grid, Stage::search(&plan, &data, 1).unwrap());
    let (mut random, mut schedule) = (ChaCha8Rng::seed_from_u64(1), Schedule::new(grid));
    let mut seen = std::collections::HashSet::new();
    while schedule.left() > 0 {
        let tiles = [(); 3].map(|()| random.random_range(300..2500));
        for _ in 0..6 {
            let device = random.random_range(0..3);
            let limits = crate::engine::batch::Limits {
                tile: tiles[device],
                entries: 4,
                fines: 2,
                row_bins: 1,
            };
            let size = random.random_range(1..9000);
            let Some(part) = schedule.take(&stage, device, size, limits) else {
                continue;
            };
            let focus = part.focus(&stage, limits.tile).bins;
            assert!(focus.start <= part.bins.start && part.bins.end + stage.reach <= focus.end);
            match random.random_range(0..5) {
                0 => schedule.put_back(device, part),
                1 => {}
                _ => {
                    schedule.finish(&part);
                    for coarse in part.coarse {
                        for fine in part.fines.clone() {
                            let is_new = |bin| seen.insert([part.sky, coarse, fine, bin]);
                            assert!(part.bins.clone().all(is_new));
                        }
                    }
                }
            }
        }
        schedule = Schedule::resumed(grid, schedule.remainder()).unwrap();
    }
    assert_eq!(seen.len() as u64, grid.template_count());
}

#[test]
fn a_checkpoint_of_another_search_is_refused() {
    let (files, flags) = (noise(), format!("{FLAGS} --device=cpu"));
    let session = resuming(&stopped((&flags, &files), |event| is_past(event, 0.3)));
    for (more, files, reason) in [
        ("--oLGX=0.1,0.1", &files, "another search"),
        ("--blocksRngMed=51", &files, "other data"),
        ("", &simulated(48, 2, ["", ""]), "other data"),
    ] {
        let search = (&format!("{flags} {more}")[..], files);
        let (outcome, events) = searched(&session, search, real, |_| {});
        assert_warns(&events, reason);
        assert_eq!(outcome.unwrap().toplists, uninterrupted(search).toplists);
    }
    let elsewhere = format!("{flags} --gpuMemory=1G --fnameout=other --checkpointPeriod=3");
    let (_, events) = searched(&session, (&elsewhere, &files), real, |_| {});
    assert!(resumed_at(&events) > Some(0));
}

#[test]
fn a_search_of_orbits_resumes_only_with_the_same_ones_and_maps_each_sky_point_once() {
    let files = noise();
    let flags = |radius: f64| {
        format!(
            "{FLAGS} --device=cpu --numSkyPartitions=3 --orbitasini={radius} --orbitasiniBand=0.005 --dorbitasini=0.005 \
             --orbitPeriod=7e4 --orbitTp=1e9"
        )
    };
    let search = (&flags(0.1)[..], &files);
    let mut session = resuming(&stopped(search, |event| is_past(event, 0.3)));
    session.watch = true;
    let (outcome, events) = searched(&session, search, real, |_| {});
    assert!(resumed_at(&events) > Some(0));
    assert_eq!(outcome.unwrap().files, uninterrupted(search).files);
    let mapped = events.iter().rev().find_map(|event| match event {
        Event::Snapshot(snapshot) => {
            Some(Vec::from_iter(snapshot.sky.iter().map(|own| own.0.alpha)))
        }
        _ => None,
    });
    assert_eq!(mapped.unwrap(), [1.0, 1.05]);
    let (_, events) = searched(&session, (&flags(0.2), &files), real, |_| {});
    assert_warns(&events, "another search");
}

#[test]
fn a_checkpoint_of_another_release_resumes_if_its_values_agree() {
    let search = (&format!("{FLAGS} --device=cpu")[..], &noise());
    let mut bytes = last_checkpoint(&stopped(search, |event| is_past(event, 0.3))).unwrap();
    // The release follows the first line and its own length.
    assert!(bytes[24..].starts_with(env!("CARGO_PKG_VERSION").as_bytes()));
    bytes[24] = b'x';
    bytes.truncate(bytes.len() - 4);
    let session = session_from(Some(checkpoint::sealed(bytes)));
    let (outcome, events) = searched(&session, search, real, |_| {});
    assert!(resumed_at(&events) > Some(0));
    assert_eq!(outcome.unwrap().files, uninterrupted(search).files);

    // The same checkpoint, where this release finds values that are 10% higher.
    let mut prepared = prepared(&format!("{WHOLE} {}", search.0), search.1);
    let streams = (prepared.data.segments.iter_mut()).flat_map(|segment| &mut segment.streams);
    streams
        .flat_map(|stream| &mut stream.bins)
        .for_each(|bin| *bin *= 1.05);
    let fingerprint = checkpoint::fingerprint(&prepared);
    let refusal = checkpoint::read(&session.resume.unwrap(), &fingerprint, &prepared).err();
    assert!(refusal.unwrap().contains("computes other values"));
}

#[test]
fn damage_to_a_checkpoint_is_always_seen_and_never_panics() {
    let files = noise();
    let flags = "--FstatMethod=ResampBest --nCand1=2 --device=cpu";
    let bytes = last_checkpoint(&stopped((flags, &files), |event| is_past(event, 0.3))).unwrap();
    let prepared = prepared(&format!("{WHOLE} {flags}"), &files);
    let fingerprint = checkpoint::fingerprint(&prepared);
    let read = |bytes: &[u8]| checkpoint::read(bytes, &fingerprint, &prepared);
    assert!(read(&bytes).is_ok());
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for place in (0..bytes.len()).cycle().take(8 * bytes.len()) {
        let mut changed = bytes.clone();
        changed[place] ^= random.random_range(1..=255u8);
        assert!(read(&changed).is_err() && read(&bytes[..place]).is_err());
        // With a fitting checksum it may pass, but then holds nothing outside the search.
        changed.truncate(bytes.len() - 4);
        if let Ok(mut state) = read(&checkpoint::sealed(changed)) {
            let lists = state.toplists.finish();
            assert_eq!(state.results(&lists).len(), 3);
        }
    }
    let newer = [b"chirpless checkpoint 3", &bytes[22..bytes.len() - 4]].concat();
    let reason = read(&checkpoint::sealed(newer)).err().unwrap();
    assert!(reason.contains("another release"));
}

#[test]
fn a_paused_search_does_nothing_but_checkpoint_and_a_slowed_one_ends_alike() {
    let (files, flags) = (noise(), format!("{FLAGS} --device=cpu"));
    let (session, mut phase) = (Session::default(), 0);
    let control = &session.control;
    let (outcome, _) = searched(&session, (&flags, &files), real, |event| match phase {
        0 if is_past(event, 0.5) => {
            control.pause();
            let control = control.clone();
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(200));
                control.checkpoint();
            });
            phase = 1;
        }
        1 => {
            assert!(matches!(event, Event::Checkpoint(_)), "{event:?}");
            control.set_load(30);
            control.resume();
            phase = 2;
        }
        _ => {}
    });
    assert_eq!(phase, 2);
    assert_eq!(
        outcome.unwrap().files,
        uninterrupted((&flags, &files)).files
    );
}

on_each_engine!(watching_maps_the_whole_sky_though_a_signal_fills_the_toplist);
fn watching_maps_the_whole_sky_though_a_signal_fills_the_toplist(device: Device) {
    let signal = source(60.01, 1.0);
    let files = simulated(48, 1, [&signal, &signal]);
    let device = match device {
        Device::Cpu => "cpu",
        _ => "0,0",
    };
    let flags = format!("--FstatMethod=ResampBest --nCand1=5 --device={device}");
    let session = Session {
        watch: true,
        ..Session::default()
    };
    let (outcome, events) = searched(&session, (&flags, &files), real, |_| {});
    let outcome = outcome.unwrap();
    assert_eq!(outcome.files, uninterrupted((&flags, &files)).files);
    let mut snapshots = events.iter().filter_map(|event| match event {
        Event::Snapshot(snapshot) => Some(snapshot),
        _ => None,
    });
    let last = snapshots.next_back().unwrap();
    let (sky, sample) = (&last.sky, &last.sample);
    let top = &outcome.toplists[0].candidates;
    assert!((last.best.iter().map(|it| it.score)).eq(top.iter().map(|it| it.score)));
    assert!(top.iter().all(|found| found.sky.alpha < 1.1));
    assert_eq!(sky.len(), 6);
    for (index, &(position, value)) in sky.iter().enumerate() {
        let alone = uninterrupted((&format!("{flags} --skyPointIndex={index}"), &files));
        let loudest = alone.toplists[0].candidates[0];
        assert_eq!((position, value), (loudest.sky, Some(loudest.score.two_f)));
    }
    let total: u32 = sample.iter().sum();
    let below = |two_f: f32| {
        sample[..(two_f / last.sample_step) as usize]
            .iter()
            .sum::<u32>()
    };
    assert!(
        total >= 200 && below(3.0) < total / 2 && below(6.0) > total / 2,
        "{sample:?}"
    );
}

#[test]
fn units_with_one_cache_open_their_device_once() {
    let (files, cache, session) = (noise(), SearchCache::default(), Session::default());
    let openings = std::sync::Mutex::new(0);
    let open = async |choice: &DeviceChoice| {
        *openings.lock().unwrap() += 1;
        Device::open(choice).await
    };
    for part in ["0,1", "1,2"] {
        let line = format!("{WHOLE} {FLAGS} --device=cpu --unitPart={part}");
        let config = Config::of_line(&line, &files).unwrap();
        let job = SearchJob::of(&config, &files);
        block_on(search(&cache, &session, job, &open, &|_| Ok(()))).unwrap();
    }
    assert_eq!(*openings.lock().unwrap(), 1);
}
