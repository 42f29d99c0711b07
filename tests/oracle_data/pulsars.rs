//! The phase of known pulsars, from their timing files.

use chirpless::Disk;
use chirpless::internal::formats::Pulsar;
use chirpless::internal::study::Wave;

use super::*;

/// Each term after the Keplerian ones moves the phase by over a tenth of a cycle.
const EVOLVING: &str = "PSRJ J0100-2000\nRAJ 01:00:00\nDECJ -20:00:00\nPMRA 80\nPMDEC -120\nF0 200\nF1 -1e-15\n\
    PEPOCH 55000\nPOSEPOCH 54000\nUNITS TCB\nEPHEM DE405\nBINARY BT\nA1 3\nPB 1.5\nT0 55000.3\nECC 0.3\nOM 40\n\
    OMDOT 0.2\nGAMMA 0.002\nPBDOT -3e-11\nXDOT 5e-12\nEDOT 2e-12\n";

#[test]
#[ignore = "needs ../shared"]
fn timing_files_give_lalsuites_phase() {
    let (oracle, ephemeris) = (Oracle::new(), Ephemeris::embedded());
    let evolving = oracle.path("evolving.par");
    fs::write(&evolving, EVOLVING).unwrap();
    let public =
        ["J0534+2200", "J1932+17", "PULSAR16"].map(|name| shared(&format!("data/par/{name}.par")));
    let times = Vec::from_iter((0..40).map(|at| GpsTime::new(1_112_000_000 + 654_321 * at, 0)));
    for path in public.iter().chain([&evolving]) {
        let name = path.to_str().unwrap();
        let mut args = words(&format!(
            "python {ROOT}/tests/oracle_data/pulsar_phase.py {name}"
        ));
        args.extend(times.iter().map(|time| time.seconds().to_string()));
        let theirs = words(&oracle.run(&args));
        assert_eq!(theirs.len(), times.len());

        let model = Pulsar::read(name, &Disk).unwrap().model;
        let (wave, detector) = (
            Wave::new(&model, 2.0, times[20]),
            Detector::named("H1").unwrap(),
        );
        let difference = |(&time, theirs): (&GpsTime, &String)| {
            let state = DetectorState::new(detector, time, SsbPrecision::Relativistic, &ephemeris);
            wave.at(&state.unwrap(), time)[0] + theirs.parse::<f64>().unwrap()
        };
        let differences = Vec::from_iter(times.iter().zip(&theirs).map(difference));
        let strays =
            (differences.iter().map(|own| own - differences[0])).map(|own| own - own.round());
        let worst = strays.fold(0.0, |worst, own| own.abs().max(worst));
        println!("{name}: {worst:.1e} cycles");
        assert!(worst < 0.004, "{name}: {differences:?}");
    }
}
