//! The text of ComputeFstatistic_v2's result files.

use super::FstatCommand;
use crate::Result;
use crate::astro::{GpsTime, Orbit, Spin};
use crate::formats::{LAST_LINE, Provenance, general, orbit_line, push_general, reference_line};
use crate::fstat::{Fstat, Loudest, Report, Row, TransientMap};
use crate::parallel::*;
use crate::signal::Template;

const ROWS_PER_THREAD: usize = 4096;
const ORBIT_HEADINGS: &str = " asini period tp argp ecc";
const TRANSIENT_HEADINGS: &str =
    "Freq[Hz]            Alpha[rad]          Delta[rad]          fkdot[1]  fkdot[2]  fkdot[3] ";

/// A result file of `chirpless fstat`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FstatFile {
    /// A row for each template.
    Rows,
    /// The loudest template.
    Loudest,
    /// Each template's loudest transient window.
    Transients,
    /// Each template's every window.
    Maps,
}

impl FstatFile {
    pub(super) const ALL: [Self; 4] = [Self::Rows, Self::Loudest, Self::Transients, Self::Maps];

    pub(super) fn flag(self) -> &'static str {
        match self {
            Self::Rows => "outputFstat",
            Self::Loudest => "outputLoudest",
            Self::Transients => "outputTransientStats",
            Self::Maps => "outputTransientStatsAll",
        }
    }
}

/// Turns the reports of an [`Fstat`] into text. A file is its head, what the reports add, and its tail.
pub struct FstatWriter {
    provenance: Provenance,
    reference_time: GpsTime,
    has_bsgl: bool,
    detectors: Vec<&'static str>,
    has_orbits: bool,
    common_orbit: Option<Orbit>,
}

impl FstatWriter {
    /// For the `fstat` that `command` asks for.
    pub fn new(command: &FstatCommand, fstat: &Fstat) -> Self {
        let mut provenance = command.provenance.clone();
        provenance.inputs.extend_from_slice(fstat.inputs());
        Self {
            provenance,
            reference_time: fstat.reference_time(),
            has_bsgl: command.request.lines.is_some(),
            detectors: fstat.single_detectors(),
            has_orbits: fstat.has_many_orbits(),
            common_orbit: fstat.common_orbit(),
        }
    }

    /// The comments with which `file` begins.
    pub fn head(&self, file: FstatFile) -> String {
        let mut lines = self.provenance.lines();
        lines.extend(self.common_orbit.as_ref().map(orbit_line));
        let orbit = if self.has_orbits { ORBIT_HEADINGS } else { "" };
        lines.push(reference_line(self.reference_time.as_secs_f64()));
        match file {
            FstatFile::Rows => lines.extend(["columns:".to_owned(), self.headings()]),
            FstatFile::Loudest => {}
            FstatFile::Transients => lines.push(format!(
                "{TRANSIENT_HEADINGS} t0_ML[s]    tau_ML[s]  maxTwoF     logBstat   t0_MP[s]        tau_MP[s]{orbit}"
            )),
            FstatFile::Maps => lines.push(format!("{TRANSIENT_HEADINGS} t0[s]      tau[s]      twoF{orbit}")),
        }
        lines.iter().map(|line| format!("%% {line}\n")).collect()
    }

    /// Gives `append` what `report` adds to `file`, in pieces.
    pub fn body(
        &self,
        file: FstatFile,
        report: Report,
        append: &mut dyn FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        match (file, report) {
            (FstatFile::Rows, Report::Rows(rows)) => {
                let texts = rows.par_chunks(ROWS_PER_THREAD).map(|rows| self.rows(rows));
                texts
                    .collect::<Vec<_>>()
                    .iter()
                    .try_for_each(|text| append(text))
            }
            (FstatFile::Transients, Report::Transient(template, map)) => {
                let ([start, duration], [likely_start, likely_duration]) =
                    (map.loudest, map.most_probable);
                append(&format!(
                    "{}{start} {duration:10}  {:<11} {:<10} {likely_start:15.4} {likely_duration:15.4}{}\n",
                    transient_prefix(template),
                    general(map.two_f.into(), 8),
                    general(map.log_bayes_factor, 8),
                    self.orbit_columns(template),
                ))
            }
            (FstatFile::Maps, Report::Transient(template, map)) => {
                cells(template, map, &self.orbit_columns(template), append)
            }
            _ => Ok(()),
        }
    }

    /// What ends `file`.
    pub fn tail(&self, file: FstatFile, loudest: &Loudest) -> String {
        match file {
            FstatFile::Rows => format!("{LAST_LINE}\n"),
            FstatFile::Loudest => self.loudest(loudest),
            _ => String::new(),
        }
    }

    /// The names of a row's columns.
    pub fn headings(&self) -> String {
        let mut text = "freq alpha delta f1dot f2dot f3dot 2F".to_owned();
        text.extend(self.has_bsgl.then_some(" log10BSGL"));
        text.extend(self.detectors.iter().map(|name| format!(" 2F_{name}")));
        text.extend(self.has_orbits.then_some(ORBIT_HEADINGS));
        text
    }

    /// One line for each row.
    pub fn rows(&self, rows: &[Row]) -> String {
        let (mut text, mut shared, mut previous) = (Vec::new(), Vec::new(), None);
        let push = |text: &mut Vec<u8>, values: &[f64], digits| {
            for &value in values {
                text.push(b' ');
                push_general(text, value, digits);
            }
        };
        for row in rows {
            let (Spin([frequency, f1, f2, f3]), sky) = (row.template.spin, row.template.sky);
            // These seldom change from one row to the next.
            let others = [sky.alpha, sky.delta, f1, f2, f3];
            if previous.replace(others) != Some(others) {
                shared.clear();
                push(&mut shared, &others, 16);
            }
            push_general(&mut text, frequency, 16);
            text.extend_from_slice(&shared);
            let joint = [row.two_f, row.log10_bsgl].map(f64::from);
            push(&mut text, &joint[..1 + usize::from(self.has_bsgl)], 9);
            push(
                &mut text,
                &row.detector_two_f.map(f64::from)[..self.detectors.len()],
                9,
            );
            text.extend_from_slice(self.orbit_columns(&row.template).as_bytes());
            text.push(b'\n');
        }
        String::from_utf8(text).expect("numbers are ASCII")
    }

    fn orbit_columns(&self, template: &Template) -> String {
        if !self.has_orbits {
            return String::new();
        }
        let orbit = template.orbit.map(|orbit| orbit.values());
        let [asini, period, tp, ecc, argp] = orbit.unwrap_or_default();
        let columns =
            [asini, period, tp, argp, ecc].map(|value| format!(" {}", general(value, 16)));
        columns.concat()
    }

    fn loudest(&self, loudest: &Loudest) -> String {
        let Loudest {
            row,
            filters,
            amplitudes: own,
            ..
        } = loudest;
        let line =
            |name: &str, value: f64, digits| format!("{name:<8} = {};\n", signed(value, digits));
        let (time, mut text) = (self.reference_time, "\n".to_owned());
        let fraction = format!(".{:09}", time.subsec_nanos());
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        text += &format!("refTime  = {}{fraction};\n\n", time.seconds());
        let names = ["aPlus", "aCross", "phi0", "psi", "h0", "cosi"];
        for (name, own) in names
            .iter()
            .zip([own.plus, own.cross, own.phi0, own.psi, own.h0, own.cosi])
        {
            text.extend([
                line(name, own.value, 6),
                line(&format!("d{name}"), own.error, 6),
            ]);
        }
        let mut group = |names: &str, values: &[f64], digits| {
            text.push('\n');
            text.extend((names.split(' ').zip(values)).map(|(name, &own)| line(name, own, digits)));
        };
        let (Spin([frequency, f1, f2, f3]), sky) = (row.template.spin, row.template.sky);
        let doppler = [sky.alpha, sky.delta, frequency, f1, f2, f3];
        group("Alpha Delta Freq f1dot f2dot f3dot", &doppler, 16);
        if let Some([asini, period, tp, ecc, argp]) = row.template.orbit.map(|own| own.values()) {
            let names = "orbitPeriod orbitasini orbitTp orbitArgp orbitEcc";
            group(names, &[period, asini, tp, argp, ecc], 16);
        }
        let matrix = filters.matrix;
        let sums = [matrix.a, matrix.b, matrix.c, 0.0, loudest.noise_weight];
        group("Ad Bd Cd Ed Sinv_Tsft", &sums, 6);
        text.push('\n');
        for (name, value) in [("Fa", filters.fa), ("Fb", filters.fb)] {
            let [re, im] = [value.re, value.im].map(|part| signed(part, 6));
            text += &format!("{name:<8} = {re}  {}i;\n", im.replace(' ', "+"));
        }
        text += &line("twoF", row.two_f.into(), 6);
        for (at, two_f) in (0..self.detectors.len()).zip(row.detector_two_f) {
            text += &line(&format!("twoF{at}"), two_f.into(), 6);
        }
        text.extend((self.has_bsgl).then(|| line("log10BSGL", row.log10_bsgl.into(), 6)));
        text
    }
}

/// As `% .<digits>g`.
fn signed(value: f64, digits: usize) -> String {
    let gap = if value.is_sign_negative() { "" } else { " " };
    format!("{gap}{}", general(value, digits))
}

fn transient_prefix(&Template { sky, spin, .. }: &Template) -> String {
    let [f1, f2, f3] = [1, 2, 3].map(|order| signed(spin.0[order], 6));
    let (frequency, alpha, delta) = (spin.frequency(), sky.alpha, sky.delta);
    format!("   {frequency:.16} {alpha:19.16} {delta:19.16} {f1:<9} {f2:<9} {f3:<9} ")
}

fn cells(
    template: &Template,
    map: &TransientMap,
    orbit: &str,
    append: &mut dyn FnMut(&str) -> Result<()>,
) -> Result<()> {
    let ([starts, durations], prefix) = (&map.axes, transient_prefix(template));
    let durations = Vec::from_iter(durations.iter().map(|own| format!(" {own:10}  ")));
    for (start, row) in starts.iter().zip(map.cells.chunks(durations.len())) {
        let (prefix, mut text) = (format!("{prefix}{start}"), Vec::new());
        for (duration, &two_f) in durations.iter().zip(row) {
            text.extend_from_slice(prefix.as_bytes());
            text.extend_from_slice(duration.as_bytes());
            push_general(&mut text, two_f.into(), 8);
            text.extend_from_slice(orbit.as_bytes());
            text.push(b'\n');
        }
        append(str::from_utf8(&text).expect("numbers are ASCII"))?;
    }
    Ok(())
}
