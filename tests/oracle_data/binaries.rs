//! Searches for binaries in the data of `Makefakedata_v5`, against `ComputeFstatistic_v2`.

use std::fs;

use chirpless::Orbit;
use chirpless::internal::formats::ResultTable;

use crate::preparing::chirpless;
use crate::{Oracle, words};

const START: u32 = 1_370_000_000;
const SEGMENT: u32 = 43_200;
const SEGMENTS: u32 = 3;

/// The values in one column of the rows that begin with `prefix`.
fn column(oracle: &Oracle, file: &str, prefix: &str, at: usize) -> Vec<f64> {
    let text = fs::read_to_string(oracle.path(file)).unwrap();
    let rows = text.lines().filter(|line| line.starts_with(prefix));
    Vec::from_iter(rows.map(|row| row.split(' ').nth(at).unwrap().parse::<f64>().unwrap()))
}

#[test]
#[ignore = "needs ../shared"]
fn a_binary_is_found_with_the_2f_that_lalsuite_gives_in_each_segment() {
    for (method, source, ranges) in [
        (
            "ResampBest",
            "orbitasini=1.805;orbitPeriod=68023.87;orbitTp=1078153690",
            "--orbitasini=1.8 --orbitasiniBand=0.008 --orbitPeriod=68023.85 --orbitPeriodBand=0.03 --orbitTp=1078153676 --orbitTpBand=30",
        ),
        (
            "DemodBest",
            "orbitasini=2;orbitPeriod=2e5;orbitTp=1370050000;orbitEcc=0.6;orbitArgp=2",
            "--orbitasini=2 --orbitPeriod=2e5 --orbitTp=1370049980 --orbitTpBand=50 --orbitEcc=0.598 --orbitEccBand=0.005 --orbitArgp=1.997 --orbitArgpBand=0.005",
        ),
    ] {
        let oracle = Oracle::new();
        oracle.run(&words(&format!(
            "Makefakedata_v5 --IFOs=H1,L1 --sqrtSX=4e-24,4e-24 --fmin=99.8 --Band=0.4 --Tsft=600 --startTime={START} \
             --duration={} --randSeed=1 --outSFTdir=. \
             --injectionSources={{Alpha=4.2757;Delta=-0.273;Freq=100.001;refTime={START};h0=6e-25;cosi=0.5;{source}}}",
            SEGMENTS * SEGMENT
        )));
        let band = format!(
            "--Freq=100 --FreqBand=0.002 --dFreq=1e-5 --refTime={START} --FstatMethod={method}"
        );
        let search = format!(
            "search --DataFiles1=*.sft -T{SEGMENT} --nStacksMax={SEGMENTS} --skyRegion=(4.2757,-0.273) {band} --device=cpu -o out"
        );
        chirpless(&oracle, &format!("{search} {ranges}"));
        let table = ResultTable::parse(&fs::read_to_string(oracle.path("out")).unwrap()).unwrap();
        let best = table.candidates()[0];
        assert!(
            (best.spin.frequency() - 100.001).abs() < 1.1e-5 && best.score.two_f > 150.0,
            "{best:?}"
        );

        let values = Orbit::NAMES.into_iter().zip(best.orbit.unwrap().values());
        let orbit = String::from_iter(values.map(|(name, value)| format!(" --{name}={value}")));
        chirpless(&oracle, &format!("{search} {orbit} --printFstat1"));
        let mut sum = 0.0;
        for segment in 0..SEGMENTS {
            let start = START + segment * SEGMENT;
            oracle.run(&words(&format!(
                "ComputeFstatistic_v2 --DataFiles=*.sft --Alpha=4.2757 --Delta=-0.273 {band} {orbit} \
                 --minStartTime={start} --maxStartTime={} --outputFstat=theirs",
                start + SEGMENT
            )));
            let theirs = column(&oracle, "theirs", "100", 6);
            // Our rows begin one bin lower.
            let ours = column(
                &oracle,
                "out_fstatVec1.dat",
                &format!("{} ", segment + 1),
                6,
            );
            let errors = theirs
                .iter()
                .zip(&ours[1..])
                .map(|(theirs, ours)| (ours - theirs).abs() / theirs.max(4.0));
            let worst = errors.fold(0.0, f64::max);
            println!("{method}, segment {segment}: 2F differs by at most {worst:.1e}");
            assert!(theirs.len() >= 200 && ours.len() > 200 && worst < 5e-3);
            sum += theirs[((best.spin.frequency() - 100.0) / 1e-5).round() as usize];
        }
        let ratio = f64::from(best.score.two_f) * f64::from(SEGMENTS) / sum;
        assert!((ratio - 1.0).abs() < 1e-3, "{ratio}");
    }
}
