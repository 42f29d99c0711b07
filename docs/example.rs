//! Simulates a pulsar, searches for it and prints the best candidate: `cargo run --example search`.

use std::ops::ControlFlow;

use chirpless::{Config, Event, MemoryFiles, Result, Search, Simulation};

const DATA: &str = "--IFOs=H1,L1 --sqrtSX=4e-24 --fmin=99.9 --Band=0.2 --Tsft=1800 \
    --startTime=1370000000 --duration=432000 --randSeed=1 \
    --injectionSources={Alpha=1;Delta=0.5;Freq=100.005;refTime=1370000000;h0=3e-25;cosi=0}";
const SEARCH: &str = "--DataFiles1=*.sft --tStack=86400 --nStacksMax=5 --skyRegion=(1,0.5) \
    --Freq=100 --FreqBand=0.01 --dFreq=5e-6 --FstatMethod=ResampBest";

fn main() -> Result<()> {
    let words = |line: &str| -> Vec<String> { line.split(' ').map(String::from).collect() };

    let mut files = MemoryFiles::new();
    let simulation = Simulation::from_args(&words(DATA), &files, &mut Vec::new())?;
    for (name, bytes) in simulation.sft_files()? {
        files.insert(name, bytes);
    }

    let config = Config::from_args(&words(SEARCH), &files)?;
    let outcome = pollster::block_on(Search::run(&config, &files, |event| {
        if let Event::Started(setup) = event {
            println!("{} templates on the {}", setup.templates, setup.device);
        }
        ControlFlow::Continue(())
    }))?;

    let best = outcome.toplists[0].candidates[0];
    println!(
        "{:.6} Hz, mean 2F {:.1}",
        best.spin.frequency(),
        best.score.two_f
    );
    assert!((best.spin.frequency() - 100.005).abs() < 1e-5);
    Ok(())
}
