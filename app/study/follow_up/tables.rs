//! Candidates from a table, and their outcomes as one.

use super::{FollowUp, Followed, Parameters};
use crate::Result;
use crate::astro::Orbit;
use crate::error::StudyError;
use crate::formats::ResultTable;
use crate::sort::SharedSort;
use crate::study::OrbitParameters;
use crate::study::cluster::Ranked;
use crate::study::csv::{csv_number, write_csv};

impl Parameters {
    /// A result file's candidates, best first.
    pub fn all_of(table: &ResultTable) -> Vec<Self> {
        let ranked = Ranked::new(table);
        Vec::from_iter((0..ranked.count()).map(|place| ranked.template(place).into()))
    }

    /// Each value with the heading that it has in a result file. A binary has five more.
    pub fn named(&self) -> Vec<(&'static str, f64)> {
        let orbit = self
            .orbit
            .map(|own| Orbit::NAMES.into_iter().zip(own.values()));
        let all = [
            ("freq", self.frequency),
            ("alpha", self.alpha),
            ("delta", self.delta),
            ("f1dot", self.f1dot),
            ("f2dot", self.f2dot),
            ("f3dot", self.f3dot),
        ];
        all.into_iter().chain(orbit.into_iter().flatten()).collect()
    }
}

/// As far as a table prints them.
fn is_same_orbit(one: Option<OrbitParameters>, other: Option<OrbitParameters>) -> bool {
    let [one, other] = [one, other].map(|own| own.unwrap_or_default().values());
    std::iter::zip(one, other).all(|(a, b)| (a - b).abs() < 1e-9 + 1e-12 * a.abs())
}

impl FollowUp {
    /// Fails unless every candidate that was followed is a row of `table`.
    pub fn check_belongs_to(&self, table: &ResultTable) -> Result<()> {
        let mut rows = Parameters::all_of(table);
        rows.shared_sort_by(|a, b| a.frequency.total_cmp(&b.frequency));
        let is_row = |Followed { start, .. }: &Followed| {
            let is_same = |a: f64, b: f64| (a - b).abs() < 1e-9;
            let first = rows.partition_point(|row| row.frequency <= start.frequency - 1e-9);
            (rows[first..].iter())
                .take_while(|row| is_same(row.frequency, start.frequency))
                .any(|row| {
                    is_same(row.alpha, start.alpha)
                        && is_same(row.delta, start.delta)
                        && is_same_orbit(row.orbit, start.orbit)
                })
        };
        match self.candidates.iter().position(|own| !is_row(own)) {
            None => Ok(()),
            Some(at) => Err(StudyError::NotInToplist { candidate: at + 1 }.into()),
        }
    }

    /// A row of headings, then the candidates. The provenance fills the first cell of a last column.
    pub fn to_csv(&self) -> String {
        let mut bytes = Vec::new();
        drop(self.write_csv(&mut self.candidates.iter().cloned(), &mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The same, with `candidates` in place of its own.
    pub fn write_csv(
        &self,
        candidates: &mut dyn Iterator<Item = Followed>,
        out: &mut dyn std::io::Write,
    ) -> std::io::Result<()> {
        let rows = &mut candidates.map(|followed| self.cells(&followed));
        write_csv(rows, &self.provenance, out)
    }

    fn cells(&self, followed: &Followed) -> Vec<(String, String)> {
        let mut cells = vec![("verdict".to_owned(), followed.verdict.name().to_owned())];
        let mut add = |name: String, value| cells.push((name, csv_number(value)));
        for (name, value) in [
            ("2F", followed.two_f),
            ("threshold", followed.threshold),
            ("kept", followed.kept),
        ] {
            add(name.to_owned(), Some(value));
        }
        for (at, detector) in self.detectors.iter().enumerate() {
            add(
                format!("2F_{detector}"),
                followed.detector_two_f.get(at).copied().flatten(),
            );
        }
        // A skipped candidate may lack an orbit, or have one that the search has not.
        let named = |mut own: Parameters| {
            own.orbit = self.has_orbits.then(|| own.orbit.unwrap_or_default());
            own.named().into_iter()
        };
        let phase = named(followed.best).zip(named(followed.errors));
        let node = (self.has_orbits).then(|| {
            (
                "ascending_node",
                followed.ascending_node.unwrap_or_default(),
            )
        });
        let amplitude = [
            ("h0", followed.h0),
            ("cosi", followed.cosi),
            ("psi", followed.psi),
        ];
        let measured = (phase.map(|((name, value), (_, error))| (name, value, error))).chain(
            node.into_iter()
                .chain(amplitude)
                .map(|(name, own)| (name, own.value, own.error)),
        );
        for (name, value, error) in measured {
            add(name.to_owned(), Some(value));
            add(format!("{name}_error"), Some(error));
        }
        for (at, name) in ["transient_start", "transient_end"].into_iter().enumerate() {
            add(name.to_owned(), followed.transient.map(|times| times[at]));
        }
        add("refTime".to_owned(), Some(self.reference_time));
        for (name, value) in named(followed.start).chain([("<2F>", followed.start_two_f)]) {
            add(format!("start_{name}"), Some(value));
        }
        cells
    }
}
