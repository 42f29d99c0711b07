//! `Data::two_f` against ComputeFstatistic_v2.

use chirpless::{Data, Orbit, Spin, Template};

use super::*;

#[test]
#[ignore = "needs ../shared"]
fn binaries_have_the_2f_of_compute_fstatistic() {
    let (oracle, start) = (Oracle::new(), GpsTime::new(1_238_166_018, 0));
    let orbits = [(1.44, 68_023.7, 0.0, 0.0), (70.0, 3.5e6, 0.85, 2.0)];
    let orbits = orbits.map(|(radius, period, eccentricity, argument)| Orbit {
        radius,
        period,
        eccentricity,
        argument,
        periapsis: start.after(100_000.0),
    });
    let settings = orbits.map(|own| {
        format!(
            "Alpha=1;Delta=0.5;Freq=500;refTime=1238166018;orbitasini={};orbitPeriod={};orbitEcc={};orbitArgp={};\
             orbitTp=1238266018",
            own.radius, own.period, own.eccentricity, own.argument
        )
    });
    let [first, second] = settings
        .each_ref()
        .map(|own| format!("{{{own};h0=0.05;cosi=0.5}}"));
    oracle.run(&words(&format!(
        "Makefakedata_v5 --IFOs=H1,L1 --sqrtSX=1,1 --startTime=1238166018 --duration=172800 --fmin=499 --Band=2 \
         --Tsft=240 --outSFTdir=. --randSeed=1 --injectionSources={first},{second}"
    )));
    let data = Data::open(oracle.path("*.sft").to_str().unwrap()).unwrap();
    for (orbit, settings) in orbits.iter().zip(settings) {
        oracle.run(&words(&format!(
            "ComputeFstatistic_v2 --DataFiles=*.sft --{} --FreqBand=1e-4 --dFreq=2e-6 --outputFstat=rows",
            settings.replace(';', " --")
        )));
        let text = fs::read_to_string(oracle.path("rows")).unwrap();
        let (mut templates, mut expected) = (Vec::new(), Vec::new());
        for line in text.lines().filter(|line| !line.starts_with('%')) {
            let row = Vec::from_iter(
                line.split_whitespace()
                    .map(|own| own.parse::<f64>().unwrap()),
            );
            let template = Template::new(SkyPosition::new(1.0, 0.5), Spin([row[0], 0.0, 0.0, 0.0]));
            templates.push(template.with_orbit(*orbit));
            expected.push(row[6]);
        }
        let found = pollster::block_on(data.two_f(&templates, start)).unwrap();
        let errors = found
            .iter()
            .zip(&expected)
            .map(|(own, lal)| (2.0 * (own - lal) / (own + lal)).powi(2));
        let rms = (errors.sum::<f64>() / found.len() as f64).sqrt();
        eprintln!("2F = {} against {}; {rms:.1e} rms", found[0], expected[0]);
        assert!(expected[0] > 50.0 && found.len() >= 50 && rms < 0.01);

        let fast = templates[0].with_orbit(Orbit {
            period: orbit.period / 30.0,
            ..*orbit
        });
        let refusal = pollster::block_on(data.two_f(&[fast], start)).unwrap_err();
        assert!(
            refusal.to_string().contains("240 s are too long"),
            "{refusal}"
        );
    }
}
