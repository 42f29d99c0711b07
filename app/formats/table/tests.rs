//! The reader's rules, on a sky grid.

use crate::Result;
use crate::formats::{MemoryFiles, TableKind, read_sky_points, table_kinds};

fn read(text: &str) -> Result<Vec<[f64; 2]>> {
    let points = read_sky_points("grid", &MemoryFiles::with("grid", text))?;
    Ok(points.iter().map(|own| [own.alpha, own.delta]).collect())
}

#[test]
fn the_way_a_table_is_saved_does_not_matter() {
    for text in [
        // LALSuite's rules.
        "1.25 0.5; 2 -0.25;",
        "  1.25\t\t0.5 A # it's \"one\n\n2 \\\n-0.25%two",
        "# delta fixed, alpha varies\n# alpha and delta\n1.25 0.5 7\n2 -0.25 7",
        // Spreadsheets.
        "sep=,\nra,dec\n1.25,0.5\n,,\n2,−0.25,\n",
        "\"# a note, quoted\",\nRA;Dec\n1,25;0,5\n2;-0,25",
        "1.25;0.5\n2;-0.25",
        "Sky grid of ra and dec\n\ndec,ra\n(rad),(rad)\n0.5,1.25\n-0.25,2",
        "Exported,2024-01-05\nname,dec,ra\n\"A, \"\"#1\"\"\nof two\",0.5,1.25\nB,-0.25,2\nTotal,0.25,3.25",
        "name,ra,dec\nA,1.25,0.5\nB,2,-0.25\nTotal (2),3.25,0.25",
        "Source name\tDec (rad)\tRight ascension (rad)\nPSR 1\t0.5\t1.25\n\t-0.25\t2",
        // numpy, pandas, R and astropy.
        "# dec ra\n5.000e-01 1.250e+00\n-2.500e-01 2.000e+00",
        ",0,1\n0,1.25,0.5\n1,2.0,-0.25",
        ",ra_err,ra,dec\n4,0.1,1.25,0.5\n9,0.1,2.0,-0.25",
        "\"ra\" \"dec\"\n\"1\" 1.25 0.5\n\"2\" 2 -0.25",
        "     ra   dec\n0  1.25  0.50\n1  2.00 -0.25",
        " ra   dec\n---- -----\n1.25   0.5\n 2.0 -0.25",
        // Joined, or added to by hand.
        "ra,dec\n1.25,0.5\nra,dec\n2 -0.25",
        "alpha\tdelta\n1.25\t0.5\n2 \\\n-0.25;",
        "alpha\tdelta\n1.25\t0.5\n2\t\t-0.25",
        "Right ascension Declination\n1.25 0.5\n2,-0.25",
    ] {
        assert_eq!(read(text), Ok(vec![[1.25, 0.5], [2.0, -0.25]]), "{text}");
        let kinds = table_kinds("table", &MemoryFiles::with("table", text));
        assert!(kinds.contains(&TableKind::SkyGrid), "{text}");
    }
}

#[test]
fn headings_give_units() {
    for text in [
        "# RA (deg)  Dec [deg]\n3 -1",
        "ra,dec\nh,deg\n0.2,-1",
        "RAJD DECJD\n3 -1",
        "Right ascension (°)  Declination (°)\n3 -1",
        "ra,dec\n00 12 00,-01 00 00",
    ] {
        let [alpha, delta] = read(text).expect(text)[0].map(f64::to_degrees);
        assert!((alpha - 3.0).abs() + (delta + 1.0).abs() < 1e-12, "{text}");
    }
}

#[test]
fn a_doubtful_table_is_rejected_with_its_line_and_cause() {
    for (text, cause) in [
        ("1,25;0,5", "line 1: '25;0' in column 2"),
        ("ra,dec\n1.25,0.5\n\n2,5,0,25", "line 4: 4 cells"),
        (
            "ra,dec\n1.25,0.5\n# note\n,0.5",
            "line 4: the column 'ra' is empty",
        ),
        ("ra,dec\nn/a,n/a\n1,1", "line 2: 'n/a'"),
        ("ra,dec\n1,1\n#N/A,1", "line 3: '#N/A'"),
        (
            "ra,dec,name\n1,1,\"A\n2,1,\"B\"\n",
            "line 2: a quotation mark",
        ),
        (
            "n,ra,dec\nA,1,1\nB,2,1\nAverage,1.5,1",
            "line 4: the row 'Average'",
        ),
        ("1 1\n2 1; 3 x\n", "line 2: 'x'"),
        ("ra,dec\n", "no points"),
        ("ra (arcmin),dec\n1.25,0.5", "unit that is not read"),
        ("ra [mas],dec\n1.25,0.5", "unit that is not read"),
        ("ra (min),dec\n1.25,0.5", "unit that is not read"),
    ] {
        read(text).expect_err(text).assert_says(cause);
    }
}
