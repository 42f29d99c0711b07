use std::ops::ControlFlow;

use pollster::block_on;

use crate::*;

const START: GpsTime = GpsTime::new(1_370_000_000, 0);
const SKY: SkyPosition = SkyPosition {
    alpha: 1.0,
    delta: 0.5,
};

fn sfts() -> Vec<(String, Vec<u8>)> {
    let simulation = Simulation::new(99.9, 0.2, 1800.0).unwrap();
    let simulation = simulation.with_detectors(&Detector::LIGO, 1.0, START, 172_800.0);
    simulation.unwrap().sft_files().unwrap()
}

fn spec() -> SearchSpec {
    let sky = Sky::Points(vec![SKY, SkyPosition::default()]);
    let mut grid = GridSpec::new(sky, Axis::new(100.0, 1e-3, 1e-5));
    (grid.spin_downs[0], grid.reference_time) = (Axis::new(-1e-9, 1e-9, 5e-10), Some(START));
    let mut spec = SearchSpec::new(
        Segments::Fixed {
            length: 43_200.0,
            most: 4,
        },
        grid,
    );
    spec.recalculation = Some(Coherent::DEMODULATION);
    spec
}

#[test]
fn a_grid_s_templates_give_the_recalculated_values_of_its_search() {
    let (data, spec) = (Data::from_bytes(sfts()).unwrap(), spec());
    let bank = data.bank(&spec).unwrap();
    let values = block_on(data.f_statistic(&bank, &spec.segments)).unwrap();
    let outcome = block_on(data.search(&spec)).unwrap();
    assert_eq!(values.len() as u64, outcome.setup.templates);
    assert_eq!(outcome.toplists[0].candidates.len(), 10);
    for found in &outcome.toplists[0].candidates {
        let own = Template::new(found.sky, found.spin);
        let at = bank
            .templates()
            .position(|template| template == own)
            .unwrap();
        let ratio = values[at].mean_two_f() / f64::from(found.recalculated.unwrap().score.two_f);
        // The two bands differ by a few bins, and with them the SFTs' noise weights.
        assert!((ratio - 1.0).abs() < 0.01, "{ratio}");
    }
}

#[test]
fn files_on_disk_and_bytes_of_any_name_give_the_same_2f() {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in sfts() {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let renamed = (sfts().into_iter()).map(|(_, bytes)| ("a b/[*;#]\"\n".to_owned(), bytes));
    let templates = [Template::new(SKY, Spin([100.0, -1e-9, 0.0, 0.0]))];
    let [on_disk, in_memory] = [
        Data::open(&format!("{}/*.sft", folder.path().display())),
        Data::from_bytes(renamed),
    ]
    .map(|data| block_on(data.unwrap().two_f(&templates, START)).unwrap());
    assert!(on_disk[0] > 0.0);
    assert_eq!(on_disk, in_memory);
}

#[test]
fn bad_templates_and_settings_are_errors() {
    let data = Data::from_bytes(sfts()).unwrap();
    assert_eq!(block_on(data.two_f(&[], START)), Ok(Vec::new()));
    for frequency in [f64::NAN, f64::INFINITY, -100.0, 0.0, 101.0, 1e300] {
        let templates =
            [100.0, frequency].map(|own| Template::new(SKY, Spin([own, 0.0, 0.0, 0.0])));
        assert!(
            block_on(data.two_f(&templates, START))
                .unwrap_err()
                .is_input(),
            "{frequency}"
        );
    }
    let degrees = SkyPosition {
        alpha: 1.0,
        delta: 58.8,
    };
    assert!(
        block_on(data.two_f(
            &[Template::new(degrees, Spin([100.0, 0.0, 0.0, 0.0]))],
            START
        ))
        .is_err()
    );
    let source = Injection {
        sky: degrees,
        spins: [100.0; 7],
        ..Injection::default()
    };
    let refusal = Simulation::new(99.9, 0.2, 1800.0)
        .unwrap()
        .with_injections([source])
        .unwrap_err();
    assert!(refusal.to_string().contains("Delta"), "{refusal}");
    type Change = fn(&mut SearchSpec);
    let changes: [(&str, Change); 8] = [
        ("Freq", |spec| spec.grid.frequency.start = f64::NAN),
        ("df1dot", |spec| spec.grid.spin_downs[0].step = -1.0),
        ("skyRegion", |spec| spec.grid.sky = Sky::Points(Vec::new())),
        ("partitionIndex", |spec| {
            spec.grid.sky_partition = Some((2, 2))
        }),
        ("segmentList", |spec| {
            spec.segments = Segments::List(Vec::new())
        }),
        ("SortToplist", |spec| spec.ranking.statistics.clear()),
        ("SortToplist", |spec| {
            spec.ranking.statistics = vec![Statistic::Bsgl]
        }),
        ("Dterms", |spec| spec.coherent.terms = 0),
    ];
    for (flag, change) in changes {
        let mut spec = spec();
        change(&mut spec);
        assert_eq!(block_on(data.search(&spec)).unwrap_err().flags()[0], flag);
    }
}

#[test]
fn a_template_has_one_2f_in_any_list_and_after_any_call() {
    compare_lists(DeviceChoice::Cpu, 1e-6);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_gpu_gives_a_list_the_2f_that_the_cpu_gives_each_template() {
    compare_lists(DeviceChoice::Gpu, 2e-3);
}

/// The band is three times as wide as what a test may load at once.
fn compare_lists(device: DeviceChoice, tolerance: f64) {
    let simulation = Simulation::new(98.0, 10.0, 1800.0).unwrap();
    let simulation = simulation.with_detectors(&Detector::LIGO, 1.0, START, 43_200.0);
    let files = simulation.unwrap().sft_files().unwrap();
    let [mut whole, mut single] = [(); 2].map(|()| Data::from_bytes(files.clone()).unwrap());
    (whole.resources.device, single.resources.device) = (device, DeviceChoice::Cpu);
    let orbit = Orbit {
        radius: 20.0,
        period: 2e6,
        eccentricity: 0.3,
        argument: 1.0,
        periapsis: START,
    };
    let templates = Vec::from_iter((0..45).map(|at| {
        let spin = Spin([
            98.1 + f64::from(at * 7 % 45) * 0.22,
            -1e-8 * f64::from(at % 4),
            0.0,
            0.0,
        ]);
        Template::new(SkyPosition::new(0.1 * f64::from(at), 0.5), spin)
            .with_orbit((at % 3 == 0).then_some(orbit))
    }));
    let mut shares = Vec::new();
    let record = |share| {
        shares.push(share);
        ControlFlow::Continue(())
    };
    let together = block_on(whole.two_f_with(&templates, START, record)).unwrap();
    assert!(shares.is_sorted() && shares.len() == 45 && shares[44] == 1.0);
    let stopped = block_on(whole.two_f_with(&templates, START, |_| ControlFlow::Break(())));
    assert_eq!(stopped, Err(Error::Cancelled));
    for (at, (template, expected)) in templates.iter().zip(together).enumerate().take(14) {
        let later = 1e6 * (at % 2) as f64;
        let alone =
            || block_on(single.two_f(&[template.moved(later)], START.after(later))).unwrap()[0];
        let own = std::thread::scope(|scope| scope.spawn(alone).join().unwrap());
        assert!(
            (own - expected).abs() < (tolerance + 1e-11 * later) * (4.0 + own),
            "{own} {expected}"
        );
    }
    // The weights have a mean of 1, so A + B is about 2/5 for each SFT.
    let bank = Bank::List {
        templates: templates.clone(),
        reference_time: START,
    };
    let values = block_on(whole.f_statistic(&bank, &spec().segments)).unwrap();
    let sizes = values
        .iter()
        .map(|own| own.coherent().matrix)
        .map(|own| (own.a + own.b) / 48.0);
    assert!((sizes.sum::<f64>() / 45.0 - 0.4).abs() < 0.05);
    // A circular orbit of this size and period would allow SFTs of 7,000 s.
    let eccentric = templates[0].with_orbit(Orbit {
        eccentricity: 0.8,
        ..orbit
    });
    let refusal = block_on(whole.two_f(&[eccentric], START)).unwrap_err();
    assert!(
        refusal.to_string().contains("shorter than 1404 s"),
        "{refusal}"
    );
    let unbound = templates[0].with_orbit(Orbit {
        eccentricity: 1.0,
        ..orbit
    });
    assert_eq!(
        block_on(whole.two_f(&[unbound], START))
            .unwrap_err()
            .flags(),
        ["orbitEcc"]
    );
}
