use super::*;
use crate::MemoryFiles;

const PLAIN: &str = "PSRJ J0600+3000\nRAJ 06:00:00\nDECJ +30:00:00\nF0 100 1 2e-9\nF1 -1e-12\nPEPOCH 60000\nUNITS TDB\n";

fn read(text: &str) -> Result<Pulsar> {
    let mut files = MemoryFiles::new();
    files.insert("a.par", text);
    Pulsar::read("a.par", &files)
}

fn day(mjd: f64) -> GpsTime {
    GpsTime::from_secs_f64((mjd - 44244.0) * 86400.0).after(-51.184)
}

#[test]
fn a_file_as_programs_and_editors_leave_it_gives_the_same_pulsar() {
    let plain = read(PLAIN).unwrap();
    assert_eq!(plain.model.rotation.epoch, day(60000.0));
    for (parallax, distance) in [("PX 0.5 1 0.1", Some(2.0)), ("PX 0.05 1 0.9", None)] {
        assert_eq!(
            read(&format!("{PLAIN}{parallax}")).unwrap().distance,
            distance
        );
    }
    let extras = "C a comment\n# another\nDM 56.7 1 0.1\nJUMP -f L 0.1 1\nJUMP -f S 0.2 1\nS1400 14\nTNRedAmp -13\nGLF0_3 0\n";
    for text in [
        format!("\u{feff}{}", PLAIN.replace('\n', "\r\n").replace(' ', "\t")),
        PLAIN
            .replace("e-", "D-")
            .replace("F1 ", "f1   ")
            .replace("RAJ", "RA"),
        PLAIN
            .replace("UNITS TDB", "EPHVER 2")
            .replace(" 1 2e", " 2e"),
        format!("{extras}{PLAIN}"),
    ] {
        assert_eq!(read(&text).unwrap(), plain, "{text}");
    }
    let periods = read(&PLAIN.replace("F0 100 1 2e-9\nF1 -1e-12", "P0 0.01\nP1 0.1")).unwrap();
    let derivatives = periods.model.rotation.derivatives;
    assert!(derivatives[0] == 100.0 && (derivatives[1] / -1e-12 - 1.0).abs() < 1e-12);
}

#[test]
fn ecliptic_coordinates_give_the_equatorial_position_and_motion() {
    let equatorial = read(&format!("{PLAIN}PMRA 300\nPMDEC -400")).unwrap();
    let text = PLAIN.replace(
        "RAJ 06:00:00\nDECJ +30:00:00",
        "ELONG 90\nELAT 6.5607205556",
    );
    let ecliptic = read(&format!("{text}PMELONG 300\nPMELAT -400")).unwrap();
    let [one, other] = [equatorial, ecliptic].map(|own| own.model.position.at(day(63652.5)));
    assert!((one.alpha - other.alpha).hypot(one.delta - other.delta) < 1e-10);
    assert!(((one.delta.to_degrees() - 30.0) * 3600.0 + 4.0).abs() < 1e-3);
}

#[test]
fn a_mistake_is_named() {
    let orbit = "BINARY BT\nA1 1\nPB 2\nT0 60000\n";
    for (text, cause) in [
        (String::new(), "has no F0"),
        (PLAIN.replace("UNITS TDB", ""), "add 'UNITS TCB'"),
        (
            PLAIN.replace("TDB", "UTC"),
            "line 7: UNITS must be TDB or TCB",
        ),
        (PLAIN.replace("F0 100", "F0 100,5"), "decimal point"),
        (PLAIN.replace("F0 100", "F0 -100"), "F0 must be from"),
        (PLAIN.replace("06:00:00", "90.0"), "RAJ must be hh:mm:ss.s"),
        (PLAIN.replace("+30", "+91"), "DECJ must be"),
        (
            PLAIN.replace("60000", "1370000000"),
            "PEPOCH must be an MJD",
        ),
        (format!("{PLAIN}F1 0"), "F1 is also given on line 5"),
        (format!("{PLAIN}F4000000000 1"), "highest order"),
        (format!("{PLAIN}PB 3"), "PB is not modelled"),
        (
            format!("{PLAIN}{orbit}A1_2 4"),
            "line 12: A1_2 is not modelled",
        ),
        (format!("{PLAIN}{orbit}ECC 1"), "ECC must be"),
        (format!("{PLAIN}{orbit}ECC 0.1"), "has no OM"),
        (
            format!("{PLAIN}{orbit}EPS1 0.01\nOMDOT 5"),
            "OMDOT must be 0",
        ),
        (
            format!("{PLAIN}{}", orbit.replace("BT", "DDGR")),
            "not 'DDGR'",
        ),
        (format!("{PLAIN}{}", orbit.replace("T0", "#")), "T0 or TASC"),
    ] {
        read(&text).unwrap_err().assert_says(cause);
    }
}

#[test]
fn uncertainties_give_the_phase_that_they_can_add() {
    let text =
        PLAIN.replace("+30:00:00", "+30:00:00 1 2") + "A1 10 1e-4\nPB 20 1 2e-4\nTASC 56000 1 1e-3";
    let span = day(60000.0)..day(60400.0);
    let terms = read(&text).unwrap().uncertainties;
    let expected = [
        ("F0", 0.03456),
        ("DECJ", 0.4838),
        ("A1", 0.01),
        ("PB", 13.82),
        ("TASC", 0.3142),
    ];
    assert_eq!(terms.len(), expected.len());
    for (term, (name, rotations)) in terms.iter().zip(expected) {
        let found = term.rotations(100.0, &span);
        assert!(
            term.name == name && (found / rotations - 1.0).abs() < 1e-3,
            "{name}: {found}"
        );
    }
}

#[test]
fn a_glitch_counts_by_what_it_does_during_the_data() {
    let rotations = |glitch: &str| {
        let terms = read(&format!("{PLAIN}{glitch}")).unwrap().unmodelled;
        terms[0].rotations(100.0, &(day(60100.0)..day(60110.0)))
    };
    for (glitch, expected) in [
        ("GLEP_1 60111\nGLF0_1 1e-5", 0.0),
        ("GLEP_1 60000\nGLPH_1 0.4", 0.0),
        ("GLEP_1 60105\nGLPH_1 0.4", 0.2),
        ("GLEP_1 60000\nGLF0_1 1e-6", 0.432),
        ("GLEP_1 60000\nGLF0D_1 1e-6\nGLTD_1 2", 0.0),
        ("GLEP_1 60100\nGLF0D_1 1e-5\nGLTD_1 0.5", 0.216),
    ] {
        assert!((rotations(glitch) - expected).abs() < 1e-6, "{glitch}");
    }
}
