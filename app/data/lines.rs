//! The known lines of detectors, from lists.

use crate::Result;
use crate::astro::Detector;
pub use crate::formats::KnownLine;
use crate::formats::{Files, read_line_list};
use crate::limits::MAX_LINES;
use crate::sort::SharedSort;

/// The lines of one or more files.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct LineList {
    /// By the lower end of their band.
    lines: Vec<KnownLine>,
    widest: f64,
}

impl LineList {
    /// Reads the named lists. See [`source`] for the detector that each applies to.
    pub fn read(names: &[String], files: &dyn Files) -> Result<Self> {
        let mut lines = Vec::new();
        for name in names {
            let (detector, name) = source(name);
            lines.extend(read_line_list(
                name,
                detector,
                files,
                MAX_LINES - lines.len(),
            )?);
        }
        Ok(lines.into_iter().collect())
    }

    /// Every line, by the lower end of its band.
    pub fn all(&self) -> &[KnownLine] {
        &self.lines
    }

    /// The lines whose band touches `low` to `high` Hz.
    pub fn within(&self, [low, high]: [f64; 2]) -> impl Iterator<Item = &KnownLine> {
        let is_below = |line: &KnownLine| line.band[0] < low - 2.0 * self.widest;
        self.lines[self.lines.partition_point(is_below)..]
            .iter()
            .take_while(move |line| line.band[0] <= high)
            .filter(move |line| line.band[1] >= low)
    }
}

impl FromIterator<KnownLine> for LineList {
    fn from_iter<T: IntoIterator<Item = KnownLine>>(lines: T) -> Self {
        let mut lines: Vec<_> = lines.into_iter().collect();
        lines.shared_sort_by(|a, b| a.band[0].total_cmp(&b.band[0]));
        let widths = lines.iter().map(|line| line.band[1] - line.band[0]);
        Self {
            widest: widths.fold(0.0, f64::max),
            lines,
        }
    }
}

/// The detector and the file that a list's name stands for.
///
/// `H1:FILE` is for H1, and so is a file with H1 and no other detector in its name, as GWOSC's have.
/// `all:FILE`, or any other file, is for every detector.
pub fn source(name: &str) -> (Option<Detector>, &str) {
    match name.split_once(':') {
        Some(("all", file)) => return (None, file),
        Some((prefix, file)) if Detector::named(prefix).is_some() => {
            return (Detector::named(prefix), file);
        }
        _ => {}
    }
    (Detector::in_file_name(name), name)
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::formats::MemoryFiles;

    const PLAIN: &str = "% A note\n35.5\t\t0\t0.0\t1\t1\t0.25\t0.5\t% Tone, 5% wide\n\
        60 2 0 1 2 0.125 0.125 % Mains; 60 Hz\n1.5 1 100 0 1 0 0\n";

    fn read(text: &str) -> Result<LineList> {
        LineList::read(&["list".to_owned()], &MemoryFiles::with("list", text))
    }

    #[test]
    fn combs_are_written_out() {
        let list = read(PLAIN).unwrap();
        let found: Vec<_> = list.all().iter().map(|l| (l.band, &*l.label)).collect();
        let expected = [
            ([35.25, 36.0], "Tone, 5% wide"),
            ([59.875, 60.125], "Mains; 60 Hz"),
            ([100.0, 100.0], ""),
            ([101.5, 101.5], ""),
            ([119.75, 120.25], "Mains; 60 Hz"),
        ];
        assert_eq!(found, expected);
        let within: Vec<_> = list.within([36.0, 100.0]).map(|l| l.frequency).collect();
        assert_eq!(within, [35.5, 60.0, 100.0]);
    }

    #[test]
    fn a_spreadsheet_gives_the_same_lines() {
        let saved = "\u{feff}# tag: 1,,\r\nSpacing [Hz],Type (0:line; 1:comb), Offset\r\n,,,\r\n\
            35.5, 0.25, 0.5,\"Tone, 5% wide\",,\r\n60,2,0,1,2,0.125,\"0.125\",Mains; 60 Hz\r\n100,\r\n101.5";
        assert_eq!(read(saved), read(PLAIN));
        let semicolons = "f;left;right\n;;\n35.5;0.25;0.5;Tone, 5% wide;;\n60;2;0;1;2;0.125;0.125;\"Mains; 60 Hz\"\n100;\n101.5";
        assert_eq!(read(semicolons), read(PLAIN));
    }

    #[test]
    fn headings_say_what_the_columns_are() {
        for (text, band, label) in [
            (
                "5.975e+01  ,  6.025e+01  ,  60 Hz mains\n",
                [59.75, 60.25],
                "60 Hz mains",
            ),
            ("note,fmax,fmin\nHum,60.25,59.75", [59.75, 60.25], "Hum"),
            ("freq,amplitude,snr\n60,0.1,0.2", [60.0, 60.0], ""),
            ("freq,type,snr\n60,0,9", [60.0, 60.0], ""),
            ("f,start,end,snr\n60,1.3e9,1.4e9,9", [60.0, 60.0], ""),
            ("# freq amplitude snr\n60 0.1 0.2", [60.0, 60.0], ""),
            ("# Frequency of lines\n60 0.25 0.5", [59.75, 60.5], ""),
            (
                "Frequency [Hz], Comments\n60,Unidentified line",
                [60.0, 60.0],
                "Unidentified line",
            ),
            (",snr,Frequency,Width (mHz)\n0,9,60,500", [59.75, 60.25], ""),
            (
                "Right width\tLeft width\tFrequency\n0.5\t0.25\t60",
                [59.75, 60.5],
                "",
            ),
            ("type,f,offset,last,first\n1,30,0,2,2", [60.0, 60.0], ""),
        ] {
            let list = read(text).expect(text);
            let found = Vec::from_iter(list.all().iter().map(|l| (l.band, &*l.label)));
            assert_eq!(found, [(band, label)], "{text}");
        }
        for text in ["7\n60, 0.25, 0.5", "f left right\n7 Fan\n60 0.25 0.5"] {
            assert_eq!(read(text).expect(text).all()[1].band, [59.75, 60.5]);
        }
        let list = read("ifo,freq\nL1,60").unwrap();
        assert_eq!(list.all()[0].detector, Detector::named("L1"));
    }

    #[test]
    fn a_bad_row_is_named() {
        for row in [
            "35,9;0;0;1;1;0,1;0,1",
            "35,9\t0\t0,0\t1\t1\t0,1\t0,1\tTone",
            "35.9,0,0,,1,0.1,0.1",
            "35.9,,0,1,1,0.1,0.1",
            "35.9 0.1",
            "35,95",
            "0.1 Hz,1,0,1,9,0.001,0.001",
            "1 3 0 1 1 0 0",
            "1 1 0 2 1 0 0",
            "1 1 0 1 2000000 0 0",
            "60 -1 1",
            "nan",
            "#N/A,0.1,0.1",
            "35;0,1;0,1",
            "35.9;;0;1;1;0.1;0.1",
            "sixty",
        ] {
            read(&format!("60\n{row}"))
                .expect_err(row)
                .assert_says("list, line 2: ");
        }
        for (text, cause) in [
            ("% nothing\n", "has no lines"),
            ("freq,a,b\n60,1,2", "widths"),
            ("100.05 250", "far apart"),
            ("frequency,notch size\n60,0.1", "may not be a width"),
            ("frequency,wl,wr,amplitude\n60,0.1,0.2,5", "be a width"),
        ] {
            read(text).expect_err(text).assert_says(cause);
        }
    }

    #[test]
    fn the_name_gives_the_detector() {
        for (name, detector, file) in [
            ("L1/O3H1lines.csv", "H1", "L1/O3H1lines.csv"),
            ("lines_L1_V1.txt", "L1", "lines_L1_V1.txt"),
            ("lines_V1.txt", "V1", "lines_V1.txt"),
            ("H1L1.csv", "", "H1L1.csv"),
            ("o3_h1_lines_v1.csv", "H1", "o3_h1_lines_v1.csv"),
            ("final1.csv", "", "final1.csv"),
            ("L1:H1.csv", "L1", "H1.csv"),
            ("all:H1.csv", "", "H1.csv"),
            ("C:\\lines.csv", "", "C:\\lines.csv"),
        ] {
            assert_eq!(source(name), (Detector::named(detector), file));
        }
    }

    #[test]
    fn mangled_lists_are_rejected_or_ordered() {
        let chars: Vec<char> = "019.,;-e \t\n%\"é".chars().collect();
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..2000 {
            let mut text: Vec<char> = PLAIN.chars().collect();
            for _ in 0..3 {
                let at = random.random_range(0..text.len());
                text[at] = chars[random.random_range(0..chars.len())];
            }
            let list = read(&String::from_iter(text)).unwrap_or_default();
            let is_ordered = |l: &KnownLine| (l.band[0]..=l.band[1]).contains(&l.frequency);
            assert!(list.all().iter().all(is_ordered));
        }
    }
}
