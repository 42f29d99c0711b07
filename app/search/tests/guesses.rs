//! Guessing the final floors changes no result, whether a guess holds or not.

use std::time::Duration;

use super::*;
use crate::search::checkpoint;

const LONG_LISTS: &str = "--FstatMethod=ResampBest --nCand1=1500";

/// Compares a search with a watched one, which does not guess, and also resumes it while guesses are in doubt.
/// Gives the templates that it searched twice.
fn repeated_templates(flags: &str, files: &MemoryFiles) -> u64 {
    let flags = format!("{LONG_LISTS} --device=cpu {flags}");
    let search = |session: Session| {
        let (outcome, events) = searched_by(&session, (&flags, files), real, |_| {});
        (outcome.unwrap().toplists, events)
    };
    let (expected, _) = search(Session {
        watch: true,
        ..Session::default()
    });
    let (found, events) = search(Session {
        checkpoint_period: Some(Duration::ZERO),
        ..Session::default()
    });
    assert!(found == expected, "{flags}");
    let done = Vec::from_iter(events.iter().filter_map(|event| match event {
        Event::Progress(progress) => Some(progress.done),
        _ => None,
    }));
    assert!(done.is_sorted(), "{done:?}");

    let prepared = prepared(&flags, files);
    let fingerprint = checkpoint::fingerprint(&prepared);
    let (mut last_left, mut repeated, mut in_doubt) = (u64::MAX, 0, Vec::new());
    for event in &events {
        if let Event::Checkpoint(bytes) = event {
            let state = checkpoint::read(bytes, &fingerprint, &prepared).unwrap();
            let left = state.schedule.left();
            let is_repeating = left > std::mem::replace(&mut last_left, left);
            repeated += left * u64::from(is_repeating);
            if is_repeating || !state.guesses.is_empty() {
                in_doubt.push(bytes.clone());
            }
        }
    }
    assert!(in_doubt.len() > 2, "it did not guess: {flags}");
    let (middle, last) = (in_doubt.len() / 2, in_doubt.len() - 1);
    for at in [0, middle, last] {
        let (found, events) = search(session_from(Some(in_doubt[at].clone())));
        assert!(resumed_at(&events).is_some());
        assert!(found == expected, "from checkpoint {at} of {flags}");
    }
    repeated
}

#[test]
fn guesses_hold_in_noise_and_after_a_loud_signal() {
    let signal = source(60.003, 1.0);
    for sources in [["", ""], [&signal, &signal]] {
        let files = simulated(48, 1, sources);
        assert_eq!(repeated_templates(WHOLE, &files), 0);
        assert_eq!(
            repeated_templates(&format!("{WHOLE} --toplistBand=0.011"), &files),
            0
        );
    }
}

#[test]
fn what_was_searched_against_too_high_a_guess_is_searched_again() {
    // The data are far quieter than the noise that limits a guess, but for a signal in the first batch.
    let signal = source(60.003, 30.0);
    let files = simulated(48, 1, [&signal, &signal]);
    let search = "--DataFiles1=*.sft --skyRegion=(1,0.5) --Freq=60 --FreqBand=0.2 --dFreq=1.5e-5 --tStack=43200 \
        --nStacksMax=4 --computeBSGL --getMaxFperSeg --Fstar0sc=20 --SortToplist=7 --assumeSqrtSX=30,30";
    for bands in ["", "--toplistBand=0.1"] {
        assert!(
            repeated_templates(&format!("{search} {bands}"), &files) > 0,
            "{bands}"
        );
    }
}
