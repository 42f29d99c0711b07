//! `chirpless demo`.

use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use chirpless::internal::demo::{LARGEST_SIZE, Preset, Scene, SceneSpec};
use chirpless::internal::lalsuite::parse_device;
use chirpless::{Config, DeviceChoice, Search};

use super::values::number;
use crate::gpu::assigned;
use crate::terminal::progress::Reporter;
use crate::terminal::summary;

/// Hide a faint pulsar in simulated noise, and find it with a blind search
#[derive(clap::Args)]
#[command(after_help = "It reads and writes no files.")]
pub struct Args {
    /// auto, gpu, cpu or a GPU number, as for a search
    #[arg(long, default_value = "auto", value_parser = parse_device)]
    device: DeviceChoice,
    /// Random seed for the pulsar and the noise
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: i64,
    /// demo, all-sky, directed or line
    #[arg(long, default_value = "demo")]
    preset: Preset,
    /// The signal's amplitude, from 0 to 2 times the preset's [default: 1]
    #[arg(long, value_name = "FACTOR")]
    strength: Option<f64>,
    /// Tens of millions of templates, from 1 to 50000
    #[arg(long, default_value_t = 1.0, value_parser = number(1.0, LARGEST_SIZE))]
    size: f64,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let demo = Scene::new(&SceneSpec {
            preset: self.preset,
            seed: self.seed.cast_unsigned(),
            strength: self.strength,
            size: self.size,
            ..SceneSpec::default()
        })?;
        let mut config = Config::from_args(&demo.args, &demo.files)?;
        config.resources.device = self.device;
        assigned::apply(&mut config.resources.device)?;
        let (about, strain) = (self.preset.about(), demo.strain);
        let days = about.segments as f64 * about.segment_length / 86_400.0;
        note!(
            "A pulsar with a strain of {strain:.1e} is hidden in {days} days of simulated LIGO noise."
        );
        if let Some(line) = demo.line {
            note!("H1 also has a line at {line:.4} Hz.");
        }
        let mut reporter = Reporter::default();
        let outcome = pollster::block_on(Search::run(&config, &demo.files, move |event| {
            reporter.show(&event);
            ControlFlow::Continue(())
        }))?;
        summary::print(&outcome);
        let ([frequency, f1dot, ..], alpha, delta) = (demo.spin.0, demo.sky.alpha, demo.sky.delta);
        outln!(
            "\nThe hidden pulsar: freq {frequency:.9}, alpha {alpha:.6}, delta {delta:.6}, f1dot {f1dot:.4e}"
        );
        let best = match demo.line {
            Some(_) => "the best candidate by the line-robust statistic",
            None => "the loudest candidate",
        };
        ensure!(
            demo.found(&outcome),
            "{best} is not the hidden pulsar, or is no louder than noise can be"
        );
        outln!(
            "Found: {best} is that pulsar, as seen from a sky point of the grid. Noise alone gives a mean 2F of 4 on average."
        );
        Ok(())
    }
}
