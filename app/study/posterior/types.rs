//! What a posterior takes and gives, and its file of samples.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::formats::Provenance;

const SUMMARY_MARK: &str = "# summary: ";

/// The priors of a posterior, and how it is sampled.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct PosteriorRequest {
    /// Half-widths of the uniform priors around the candidate, by name: `frequency`, `f1dot`, `f2dot`, `f3dot`, `sky`,
    /// `orbitasini`, `orbitPeriod`, `orbitTp`, `orbitEcc` or `orbitArgp`. 0 fixes a parameter.
    ///
    /// `None` takes the extent of the metric's ellipse of mismatch 1. That is the default, except that higher
    /// spin-downs of 0 and a circular orbit's shape are fixed.
    pub widths: Vec<(String, Option<f64>)>,
    /// The range of the uniform prior on h0; by default, all above 0.
    pub h0: Option<[f64; 2]>,
    /// The number of chains: by default 256 on a GPU, and 32 on the CPU.
    pub walkers: Option<usize>,
    /// The steps after which it gives up; 4,000 by default.
    pub most_steps: Option<usize>,
    /// For the random numbers.
    pub seed: u64,
}

/// Samples from the posterior of one source's parameters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Posterior {
    /// The version of this layout: 1.
    pub format: u32,
    /// The command and its inputs, where a shell has added them.
    pub provenance: Provenance,
    /// The GPS time at which the spin and the initial phase hold.
    pub reference_time: f64,
    /// Those that were sampled, in the order of the samples' columns.
    pub parameters: Vec<Marginal>,
    /// The names and values of the others.
    pub fixed: Vec<(String, f64)>,
    /// The largest coherent 2F that was met.
    pub two_f: f64,
    /// Whether every split R-hat is at most 1.02, with at least 1,000 effective samples.
    pub is_converged: bool,
    /// The number of chains.
    pub walkers: usize,
    /// Each one's steps, with its burn-in.
    pub steps: usize,
    /// What is doubtful, such as a lack of convergence.
    pub warnings: Vec<String>,
    /// Equally weighted rows, with a value for each parameter.
    #[serde(default)]
    pub samples: Vec<Vec<f64>>,
}

/// The posterior of one parameter.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Marginal {
    /// Its column's name.
    pub name: String,
    /// Its prior, in words.
    pub prior: String,
    /// Those of psi and phi0 are taken around their circular means.
    pub median: f64,
    /// The 5% and 95% quantiles.
    pub interval: [f64; 2],
    /// The split R-hat of Gelman and Rubin, which falls to 1 as the chains come to agree.
    pub r_hat: f64,
    /// The number of independent samples that would give as precise a mean.
    pub effective_samples: f64,
}

impl Posterior {
    /// One sentence on the convergence.
    pub fn convergence(&self) -> String {
        let all = || self.parameters.iter();
        format!(
            "{} after {} steps of {} walkers: split R-hat is at most {:.3}, with at least {:.0} effective samples.",
            if self.is_converged {
                "Converged"
            } else {
                "NOT converged"
            },
            self.steps,
            self.walkers,
            all().map(|own| own.r_hat).fold(1.0, f64::max),
            all()
                .map(|own| own.effective_samples)
                .fold(f64::MAX, f64::min),
        )
    }

    /// The samples as a table for `numpy.loadtxt`. Its first line names the columns, and a comment holds all else as JSON.
    pub fn to_text(&self) -> String {
        let names = Vec::from_iter(self.parameters.iter().map(|own| &*own.name));
        let mut text = format!("# {}\n", names.join(" "));
        for line in self
            .provenance
            .lines()
            .into_iter()
            .chain([self.convergence()])
        {
            _ = writeln!(text, "# {line}");
        }
        let summary = Self {
            samples: Vec::new(),
            ..self.clone()
        };
        _ = writeln!(
            text,
            "{SUMMARY_MARK}{}",
            serde_json::to_string(&summary).unwrap_or_default()
        );
        for row in &self.samples {
            text += &Vec::from_iter(row.iter().map(|value| format!("{value:?}"))).join(" ");
            text.push('\n');
        }
        text
    }

    /// Reads such a table, or the JSON of a posterior.
    pub fn from_text(text: &str) -> Option<Self> {
        let summary = text
            .lines()
            .find_map(|line| line.strip_prefix(SUMMARY_MARK));
        let mut own: Self = serde_json::from_str(summary.unwrap_or(text)).ok()?;
        if summary.is_some() {
            let rows = text
                .lines()
                .filter(|line| !line.starts_with('#') && !line.trim().is_empty());
            let row = |line: &str| {
                line.split_whitespace()
                    .map(|word| word.parse().ok())
                    .collect()
            };
            own.samples = rows.map(row).collect::<Option<_>>()?;
        }
        let count = own.parameters.len();
        let is_whole =
            |row: &Vec<f64>| row.len() == count && row.iter().all(|value| value.is_finite());
        let is_valid = own.format == 1 && (1..=15).contains(&count) && !own.samples.is_empty();
        (is_valid && own.samples.iter().all(is_whole)).then_some(own)
    }
}
