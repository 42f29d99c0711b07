//! A finished search of any width, whose data are loaded one stretch at a time.

use super::Searched;
use crate::Result;
use crate::bank::{Sky, SkySpacing};
use crate::data::{BinRange, Conditioning, Data, Loader};
use crate::engine::SharedDevice;
use crate::formats::Provenance;
use crate::plan::{self, Outline, Stretch};
use crate::search::SearchJob;

/// The SFTs' headers are read once, and each SFT is verified when it is first used.
pub struct WholeSearch<'a> {
    pub(crate) job: SearchJob<'a>,
    pub(crate) outline: Outline,
    /// In ascending order. They depend on the search, its data and `--gpuMemory` alone.
    pub(crate) stretches: Vec<Stretch>,
    pub(crate) device: SharedDevice,
}

impl<'a> WholeSearch<'a> {
    /// Reads no bins.
    pub fn open(job: SearchJob<'a>, warnings: &mut Vec<String>) -> Result<Self> {
        let device = job.shared_device();
        let mut outline = plan::outline_of_any_width(job.spec, job.files, warnings)?;
        outline.catalogue.verify_once();
        let (band, gpu_memory) = (job.spec.grid.frequency, job.resources.gpu_memory);
        Ok(Self {
            stretches: outline.stretches(band, sky_bands(job), gpu_memory)?,
            job,
            outline,
            device,
        })
    }

    /// The number of the stretch for a frequency at the reference time. The outer two have all beyond them.
    pub fn stretch_of(&self, frequency: f64) -> usize {
        self.stretches[1..].partition_point(|stretch| stretch.low <= frequency)
    }

    /// The data for any `stretch` of the band, be it none of its own, with margins for all that can disturb a
    /// template in it or that a follow-up can reach. The grid is the whole search's.
    pub(crate) fn load(&self, stretch: Stretch) -> Result<Searched> {
        let (outline, spec) = (&self.outline, self.job.spec);
        let kept = outline.bins_of(stretch, spec.grid.frequency);
        let data = self.read(kept, outline.conditioning.assumed_noise.clone())?;
        let mut searched = Searched::new(outline, data, self.device.clone(), self.job.resources);
        if let Some(width) = sky_bands(self.job) {
            let (lowest, highest) = (self.stretches[0].low, spec.grid.highest_frequency());
            let bands = ((stretch.high - lowest) / width - 1e-6).ceil().max(1.0);
            let top = highest.min(lowest + bands * width);
            searched.plan.grid.sky = outline.sky_at(spec, top, self.job.files)?;
            searched.plan.grid.orbits = outline.orbits_at(spec, top)?;
        }
        Ok(searched)
    }

    /// The same bins as `searched` has, divided only by the amplitude `noise`.
    pub(crate) fn load_plain(&self, searched: &Searched, noise: f64) -> Result<Data> {
        self.read(searched.data.kept, Some(vec![noise]))
    }

    fn read(&self, kept: BinRange, assumed_noise: Option<Vec<f64>>) -> Result<Data> {
        let (outline, files) = (&self.outline, self.job.files);
        plan::check_host_memory(outline.timeline.sft_count(), kept)?;
        let conditioning = Conditioning {
            kept,
            assumed_noise,
            ..outline.conditioning.clone()
        };
        let (sfts, timeline) = (&outline.catalogue, &outline.timeline);
        let loader = Loader::new(
            sfts,
            timeline,
            conditioning,
            None,
            &outline.ephemeris,
            files,
        )?;
        Ok(loader.load()?.0)
    }

    /// A digest of its settings and inputs.
    pub fn signature(&self) -> String {
        self.outline.plan.signature()
    }

    pub(crate) fn reference_time(&self) -> f64 {
        self.outline.plan.grid.reference_time.as_secs_f64()
    }

    /// The record of its inputs.
    pub fn provenance(&self) -> Provenance {
        Provenance {
            inputs: self.outline.plan.inputs.clone(),
            ..Provenance::new(&[])
        }
    }

    pub(crate) fn detector_names(&self) -> Vec<String> {
        let detectors = self.outline.timeline.detectors.iter();
        detectors.map(ToString::to_string).collect()
    }
}

/// The width of a campaign's bands, if each has a grid of sky points or orbits of its own.
fn sky_bands(job: SearchJob) -> Option<f64> {
    let is_metric = matches!(job.spec.grid.sky, Sky::Region(_, SkySpacing::Metric(_)));
    job.band_width
        .filter(|_| is_metric || job.spec.grid.orbit.is_some())
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;
    use crate::signal::Template;
    use crate::{Config, Simulation, SkyPosition, Spin};

    #[test]
    fn a_template_at_a_border_has_one_2f_in_either_stretch() {
        compare_stretches(crate::DeviceChoice::Cpu);
    }

    #[test]
    #[ignore = "needs a GPU adapter"]
    fn a_gpu_passes_its_test_in_each_stretch() {
        compare_stretches(crate::DeviceChoice::Gpu);
    }

    fn compare_stretches(device: crate::DeviceChoice) {
        let data =
            "--IFOs=H1 --sqrtSX=1e-23 --fmin=99 --Band=52 --startTime=1300000000 --duration=14400";
        let files = Simulation::in_memory(data).unwrap();
        let flags = "--DataFiles1=*.sft --tStack=7200 --nStacksMax=2 --skyRegion=(1,1) --Freq=100 \
            --FreqBand=50 --dFreq=1e-6 --f1dot=-1e-8 --f1dotBand=1e-8 --df1dot=5e-9 --refTime=1290000000";
        let mut config = Config::of_line(flags, &files).unwrap();
        config.resources.device = device;
        let whole = WholeSearch::open(SearchJob::of(&config, &files), &mut Vec::new()).unwrap();
        assert!(whole.outline.plan.grid.fine_frequencies >= 50_000_000);
        assert_eq!(whole.stretches.len(), 50);
        let numbers = [1.0, 120.999, 121.0, 500.0].map(|at| whole.stretch_of(at));
        assert_eq!(numbers, [0, 20, 21, 49]);
        let template =
            |f1dot| Template::new(SkyPosition::new(1.0, 1.0), Spin([121.0, f1dot, 0.0, 0.0]));
        let [below, above] = [20, 21].map(|number| {
            let searched = whole.load(whole.stretches[number]).unwrap();
            assert!(searched.data.kept.count < 3000);
            let (templates, warnings) = ([0.0, -1e-8].map(template), &mut Vec::new());
            pollster::block_on(searched.traces(&templates, false, warnings)).unwrap()
        });
        for (below, above) in below.iter().zip(above) {
            assert!((below.mean_two_f() / above.mean_two_f() - 1.0).abs() < 0.05);
        }
    }
}
