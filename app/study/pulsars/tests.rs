use num_complex::Complex64;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::*;
use crate::signal::{AntennaMatrix, complex_amplitudes};
use crate::{DeviceChoice, Measured, MemoryFiles, Simulation};

/// MJD 60100 of TDB.
const EPOCH: &str = "1369958348.816";
const POSITION: &str = "RAJ 04:00:00\nDECJ 30:00:00\nPEPOCH 60100\nUNITS TDB\n";

/// Four days of SFTs with a wave from [`POSITION`].
fn data(detectors: &str, source: &str) -> MemoryFiles {
    let (alpha, delta) = (60f64.to_radians(), 30f64.to_radians());
    let flags = format!(
        "--IFOs={detectors} --sqrtSX=1e-23 --fmin=99.9 --Band=0.2 --startTime=1370000000 --duration=345600 \
         --randSeed=3 --injectionSources={{Alpha={alpha};Delta={delta};refTime={EPOCH};psi=0.3;phi0=1;{source}}}"
    );
    Simulation::in_memory(&flags).unwrap()
}

fn search(
    files: &mut MemoryFiles,
    pulsars: &[&str],
    change: impl FnOnce(&mut PulsarRequest),
) -> Result<KnownPulsars> {
    let names = Vec::from_iter((0..pulsars.len()).map(|at| format!("{at}.par")));
    for (name, text) in names.iter().zip(pulsars) {
        files.insert(name.clone(), format!("{POSITION}{text}"));
    }
    let (mut request, mut resources) = (PulsarRequest::new(names), Resources::default());
    change(&mut request);
    resources.device = DeviceChoice::Cpu;
    let inputs = (&DataSpec::default(), &resources, &*files as &dyn Files);
    pollster::block_on(known_pulsars(&request, inputs, &mut |_| {
        ControlFlow::Continue(())
    }))
}

fn assert_measures(found: &PulsarResult, truths: [f64; 3]) {
    assert_eq!(found.verdict, PulsarVerdict::Detected, "{found:?}");
    for (measured, truth) in [found.amplitude, found.cosi, found.psi]
        .into_iter()
        .zip(truths)
    {
        let Measured { value, error } = measured.unwrap();
        assert!(
            (value - truth).abs() < 3.0 * error && error < 0.1 * truth,
            "{found:?}"
        );
    }
}

#[test]
fn high_derivatives_are_followed_and_other_pulsars_get_limits_or_are_skipped() {
    let source = "h0=3e-24;cosi=0.4;Freq=100;f1dot=-2e-10;f4dot=4e-26;f5dot=2e-31";
    let files = &mut data("H1,L1", source);
    let pulsars = [
        "F0 50\nF1 -1e-10\nF4 2e-26\nF5 1e-31\nDIST 2",
        "F0 50\nF1 -1e-10",
        "PSRJ @A1\nF0 50.01 1 1e-6\nF1 -1e-10\nPX 0.5\nGLEP_1 60200\nGLF0_1 1e-4",
        "F0 60",
        "F0 50\nGLEP_1 60102\nGLF0_1 1e-5",
        "F0 50\nWAVE_OM 0.1\nWAVE1 0.01 0",
    ];
    let found = search(files, &pulsars, |_| ()).unwrap();
    let [whole, shortened, absent] = &found.pulsars[..] else {
        panic!("{found:?}")
    };
    assert_measures(whole, [3e-24, 0.4, 0.3]);
    assert!(shortened.two_f < 0.9 * whole.two_f, "{shortened:?}");

    // The usual 95% limit is 10.8 √(S/T), within a factor of two (Dupuis and Woan 2005, PRD 72, 102002).
    let limit = absent.upper_limit.unwrap();
    assert!(
        (0.5..2.0).contains(&(limit / (10.8e-23 / 691_200f64.sqrt()))),
        "{limit:e}"
    );
    assert_eq!(
        (absent.verdict, absent.distance),
        (PulsarVerdict::NotDetected, Some(2.0))
    );
    assert!((absent.spin_down_ratio.unwrap() * 5.70e-25 / limit - 1.0).abs() < 0.01);
    assert!(
        absent
            .caveat
            .as_ref()
            .unwrap()
            .contains("uncertainty of F0")
    );
    assert!(found.csv().contains("\n'@A1,2.par,not-detected,"));
    for (skipped, cause) in found.skipped.iter().zip(["3.par: ", "GLEP_1.", "WAVE1."]) {
        assert!(skipped.reason.contains(cause), "{skipped:?}");
    }
    assert_eq!(found.skipped.len(), 3);
    (search(files, &pulsars[4..5], |_| ()).unwrap_err()).assert_says("0.par: not modelled: GLEP_1");

    let error = search(files, &["F0 50\nF1 -1e-3", pulsars[5]], |_| ()).unwrap_err();
    assert!(
        ["does not reach", "WAVE1"]
            .iter()
            .all(|own| error.to_string().contains(own))
    );

    // At the rotation frequency, A× / A₊ is 1 / cos ι, so this wave has the same ratio with ψ turned by 45°.
    let first = "F0 100\nF1 -2e-10\nF4 4e-26\nF5 2e-31";
    let first = search(files, &[first], |own| own.harmonic = Harmonic::First).unwrap();
    let (plus, cosi) = (3e-24 * 0.58, 0.4 / 0.58f64);
    let found = &first.pulsars[0];
    let c21 = 2.0 * plus / (1.0 - cosi * cosi).sqrt();
    assert!(
        (found.amplitude.unwrap().value / c21 - 1.0).abs() < 0.1,
        "{found:?}"
    );
    assert!(
        (found.cosi.unwrap().value.abs() - cosi).abs() < 0.07,
        "{found:?}"
    );
}

#[test]
fn a_band_finds_a_binary_whose_solution_is_off() {
    let orbit = "orbitasini=2;orbitPeriod=864000;orbitTp=1369958348.816;orbitEcc=0.2;orbitArgp=1.5707963267949";
    let source = format!("h0=3e-24;cosi=0.4;Freq=100.0007;f1dot=-1e-10;f4dot=4e-26;{orbit}");
    let files = &mut data("H1,L1", &source);
    let pulsar = "F0 50\nF4 2e-26\nBINARY DD\nA1 2\nPB 10\nT0 60100\nECC 0.2\nOM 90";
    let in_band = |own: &mut PulsarRequest| own.band = [0.002, 4e-10];
    let found = search(
        files,
        &[pulsar, &pulsar.replace("F0 50", "F0 49.99")],
        in_band,
    )
    .unwrap();
    let exact = pulsar.replace("F0 50", "F0 50.00035\nF1 -5e-11");
    let exact = &search(files, &[&exact], |_| ()).unwrap().pulsars[0];
    assert_measures(exact, [3e-24, 0.4, 0.3]);
    let [near, far] = &found.pulsars[..] else {
        panic!("{found:?}")
    };
    assert!(
        near.two_f > 0.75 * exact.two_f && near.templates > 30_000,
        "{near:?}"
    );
    assert!(
        (near.frequency - exact.frequency).abs() < 1.5e-6,
        "{near:?}"
    );
    // So many templates cost a factor of two or three.
    let limit = far.upper_limit.unwrap() / (10.8e-23 / 691_200f64.sqrt());
    assert!((2.0..4.0).contains(&limit), "{far:?}");
    let fast = pulsar.replace("PB 10", "PB 0.2");
    search(files, &[&fast], |_| ())
        .unwrap_err()
        .assert_says("SFTs");
}

#[test]
fn a_signal_in_one_detector_is_vetoed() {
    let mut files = data("H1", "h0=1e-24;cosi=1;Freq=100");
    let quiet = data("L1", "h0=0;cosi=1;Freq=100");
    for name in quiet.list("").unwrap() {
        let mut bytes = Vec::new();
        quiet.open(&name).unwrap().read_to_end(&mut bytes).unwrap();
        files.insert(name, bytes);
    }
    let found = &search(&mut files, &["F0 50"], |_| ()).unwrap().pulsars[0];
    assert_eq!(found.verdict, PulsarVerdict::Vetoed, "{found:?}");
}

#[test]
fn limits_cover_their_share_of_waves() {
    let (a, b) = (3f64, 5f64);
    let matrix = AntennaMatrix { a, b, c: 0.0 };
    let with = |fa, fb| Observed {
        values: FaFb { fa, fb, matrix },
        calibration: Calibration {
            strain: 1.0,
            noise: 1.0,
        },
        harmonic: Harmonic::Second,
    };
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut observed = |h0: f64| {
        let [cosi, psi, phase] = [1.0, 0.8, 3.2].map(|most| random.random_range(-most..most));
        let [alpha, beta] = complex_amplitudes(cosi, psi, phase);
        let [fa, fb] = [(alpha, a), (beta, b)].map(|(own, weight)| {
            let noise =
                Complex64::new(random.sample(StandardNormal), random.sample(StandardNormal));
            own * h0 * weight + noise * (0.5 * weight).sqrt()
        });
        with(fa, fb)
    };
    let loudest = with(Complex64::from((15.0 * a).sqrt()), Complex64::ZERO);
    let h0 = detectable_amplitude(&loudest, &[1.0], 0.9);
    let louder = (0..4000).filter(|_| observed(h0).two_f() > 30.0).count();
    assert!((3540..3660).contains(&louder), "{louder}");

    // With amplitudes drawn from the prior, a posterior's median is below the truth half the time.
    let truths = (0..100).map(|at| 0.1 * (f64::from(at) + 0.5));
    let (mut below_median, mut below_limit) = (0, 0);
    for h0 in truths {
        let posterior = AmplitudePosterior::new(&observed(h0));
        below_median += usize::from(h0 < posterior.quantile(0.5));
        below_limit += usize::from(h0 < posterior.quantile(0.9));
    }
    assert!((38..=62).contains(&below_median) && (83..=96).contains(&below_limit));
}
