//! The F-statistic of all the data together: on a grid or a list, in transient windows, and as it is expected.

mod amplitudes;
mod layout;
mod prediction;
mod request;
mod selection;
mod transient;

use std::f64::consts::TAU;

use num_complex::Complex64;

pub use self::amplitudes::Amplitudes;
use self::layout::Layout;
pub use self::prediction::{Observing, PlannedDetector, Prediction, PredictionRequest};
pub(crate) use self::request::check_angles;
pub use self::request::{FstatRequest, Selection, Templates};
use self::selection::{Scored, Selector};
use self::transient::Mapper;
pub use self::transient::{TransientMap, TransientSpec, WindowShape};
use crate::Result;
use crate::astro::GpsTime;
use crate::bank::{Axis, GridSpec, Sky};
use crate::data::Data;
use crate::engine::list::{Evaluator, FStatistic, FaFb};
use crate::engine::scoring::Scorer;
use crate::engine::{Device, DeviceKind, SharedDevice};
use crate::formats::{Files, Input, Recorder, check_not_unix};
use crate::plan::{self, Coherent, DataSpec, Method, Outline, Prepared, Resources};
use crate::plan::{SearchSpec, Segments};
use crate::search::{Scanned, faster_method, scan};
use crate::signal::Template;
use crate::stats::{LinePrior, MAX_DETECTORS};

/// With fewer frequencies in a row, demodulating each template alone is faster.
const DENSE_BINS: usize = 16;
/// On a GPU so it is with fewer templates at a sky point and orbit, because the host prepares each of those.
const DENSE_TEMPLATES: usize = 256;
/// Pairs of a template and an SFT between two reports: on the CPU, and on a GPU.
const LIST_WORK: [usize; 2] = [1 << 23, 1 << 27];
/// The same, where each SFT's values are kept.
const ATOM_WORK: usize = 1 << 18;
/// With this transition scale, the engines give each detector's 2F and screen by the joint one alone.
const NO_LINES: f64 = 100.0;

/// A template and its statistics.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row {
    /// Its spin holds at [`Fstat::reference_time`].
    pub template: Template,
    /// Of all detectors together.
    pub two_f: f32,
    /// Of each detector in alphabetical order, if they were asked for.
    pub detector_two_f: [f32; MAX_DETECTORS],
    /// log10 B_S/GL, if it was asked for.
    pub log10_bsgl: f32,
}

/// The template with the highest ranked statistic, whatever the thresholds.
#[derive(Debug, Clone, Copy)]
pub struct Loudest {
    /// Its statistics.
    pub row: Row,
    /// Its Fa and Fb, by demodulation. As in LALSuite, their phases count from the middle of the data.
    pub filters: FaFb,
    /// The SFTs' length over the harmonic mean of their noise power spectral densities, in s Hz.
    pub noise_weight: f64,
    /// The signal of maximum likelihood.
    pub amplitudes: Amplitudes,
}

/// What [`Fstat::run`] tells its caller.
#[derive(Debug, Clone, Copy)]
pub enum Report<'a> {
    /// Something that the user should know.
    Warning(&'a str),
    /// The share of the templates that is done.
    Progress(f64),
    /// The next rows: in LALSuite's order of templates, or best first if only the best are kept.
    Rows(&'a [Row]),
    /// The next template's transient windows. Thresholds do not apply to these.
    Transient(&'a Template, &'a TransientMap),
}

type Reporter<'a> = &'a mut dyn FnMut(Report) -> Result<()>;

/// A request that has been checked against the SFTs' headers.
pub struct Fstat<'a> {
    request: &'a FstatRequest,
    outline: Outline,
    layout: Layout,
}

impl<'a> Fstat<'a> {
    /// Lays out the templates. It reads no bins.
    pub fn new(
        request: &'a FstatRequest,
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        request.validate()?;
        let texts = Recorder::new(files);
        let listed = request.templates.listed(&texts)?;
        let (sky, frequency) = match &request.templates {
            Templates::Grid(sky, [Axis { start, width, .. }, ..]) => {
                (sky.clone(), start + width.min(0.0))
            }
            _ => (
                Sky::Points(listed.iter().map(|(own, _)| own.sky).collect()),
                listed[0].0.spin.frequency(),
            ),
        };
        let mut spec = one_segment(&request.data, sky, frequency);
        spec.coherent = request.coherent;
        spec.ranking.statistics = vec![request.selection.statistic];
        (spec.ranking.count_threshold, spec.ranking.lines) =
            (Some(f32::MAX), request.lines.clone());
        let mut outline = plan::outline(&spec, files, warnings)?;
        let detectors = outline.timeline.detectors.len();
        if request.by_detector && detectors > 1 {
            let no_lines = LinePrior::new(NO_LINES, vec![1.0; detectors]);
            outline.plan.ranking.lines.get_or_insert(no_lines);
        }
        let span = [outline.timeline.start, outline.timeline.end];
        (request.times()).try_for_each(|(flag, time)| check_not_unix(flag, time, span))?;
        if let Some(transients) = &request.transients {
            transients.check(span, outline.timeline.sft_duration)?;
        }
        let layout = Layout::new(request, listed, &mut outline)?;
        outline.plan.inputs.extend(texts.inputs());
        Ok(Self {
            request,
            outline,
            layout,
        })
    }

    /// When the templates' spins hold.
    pub fn reference_time(&self) -> GpsTime {
        self.layout.grid.reference_time
    }

    /// The number of templates.
    pub fn count(&self) -> u64 {
        self.layout.grid.template_count()
    }

    /// The names of the detectors that have values of their own in a [`Row`].
    pub fn single_detectors(&self) -> Vec<&'static str> {
        let detectors = self.outline.timeline.detectors.iter();
        let has_values = self.outline.plan.ranking.lines.is_some();
        Vec::from_iter(detectors.filter(|_| has_values).map(|own| own.name()))
    }

    /// Whether the templates differ in their orbits.
    pub fn has_many_orbits(&self) -> bool {
        self.layout.has_many_orbits()
    }

    /// The orbit of all templates, if they have the same one.
    pub fn common_orbit(&self) -> Option<crate::Orbit> {
        self.layout
            .template(0)
            .orbit
            .filter(|_| !self.has_many_orbits())
    }

    /// The files that it reads.
    pub fn inputs(&self) -> &[Input] {
        &self.outline.plan.inputs
    }

    /// Reads the data and computes every template. An error of `report` ends it.
    pub async fn run(
        &self,
        (device, resources): (&SharedDevice, &Resources),
        files: &dyn Files,
        report: Reporter<'_>,
    ) -> Result<Loudest> {
        let (outline, mut warnings) = (&self.outline, Vec::new());
        outline.check_room(resources)?;
        let prepared = outline.checked(outline.load(files)?, &mut warnings)?;
        let Prepared { plan, data, .. } = &prepared;
        let is_dense = |kind: DeviceKind| {
            let (bins, rows) = (plan.grid.counts[0], plan.grid.coarse_count());
            let fills_device =
                kind != DeviceKind::Gpu || bins.saturating_mul(rows) >= DENSE_TEMPLATES;
            self.request.transients.is_none()
                && (plan.coherent.method == Method::Resamp || bins >= DENSE_BINS && fills_device)
        };
        warnings.extend(faster_method(plan, data).filter(|_| is_dense(DeviceKind::Cpu)));
        (warnings.drain(..)).try_for_each(|text| report(Report::Warning(&text)))?;
        let mut selector = Selector::new(self.request.selection, &self.layout);
        // If the GPU fails, the CPU engine takes over. The selector then reports nothing twice.
        let attempt = async |device: &Device| {
            selector.restart();
            match is_dense(device.info().kind) {
                true => {
                    let mut receive = |found: Scanned| self.receive(&found, &mut selector, report);
                    scan(device, &prepared, resources.gpu_memory, &mut receive).await?;
                }
                false => self.list(device, &prepared, &mut selector, report).await?,
            }
            Ok(())
        };
        device.run(&mut warnings, attempt).await?;
        (warnings.iter()).try_for_each(|text| report(Report::Warning(text)))?;
        self.loudest(selector.finish(report)?, data).await
    }

    fn receive(&self, found: &Scanned, selector: &mut Selector, report: Reporter) -> Result<f32> {
        for record in found.records {
            let coarse = found.first_coarse + record.entry as usize;
            selector.add(Scored {
                row: (self.layout).row_of(found.target, coarse, record.bin as usize),
                two_f: record.two_f,
                detector_two_f: record.detector_two_f,
                log10_bsgl: record.bayes_factors[0],
            });
        }
        selector.settle(self.layout.rows_before(found.unfinished), report)?;
        report(Report::Progress(found.done as f64 / self.count() as f64))?;
        Ok(selector.floor())
    }

    /// Demodulates the templates one by one, from the first that the selector lacks.
    async fn list(
        &self,
        device: &Device,
        Prepared { plan, data, .. }: &Prepared,
        selector: &mut Selector<'_>,
        report: Reporter<'_>,
    ) -> Result<()> {
        let terms = plan.coherent.terms;
        let evaluator = Evaluator::new(device, data, self.reference_time(), terms).await?;
        let (scorer, sequence) = (Scorer::new(&plan.ranking, data), &evaluator.sequence);
        let mapper = (self.request.transients.as_ref()).map(|spec| Mapper::new(spec, sequence));
        let segments = mapper.as_ref().map_or(&sequence.segments, |own| &own.atoms);
        let sfts = sequence.sfts.len();
        let together = match &mapper {
            Some(mapper) => {
                (ATOM_WORK / sfts.max(mapper.atoms.len())).min(mapper.together()) as u64
            }
            None => (LIST_WORK[usize::from(device.info().kind == DeviceKind::Gpu)] / sfts) as u64,
        };
        while selector.settled() < self.count() {
            let first = selector.settled();
            let rows = first..self.count().min(first + together.clamp(1, 1 << 18));
            let templates = Vec::from_iter(rows.clone().map(|row| self.layout.template(row)));
            let values = evaluator.evaluate_in(segments, &templates).await?;
            (values.iter().zip(&templates)).try_for_each(|(own, at)| own.check_band(at))?;
            if let Some(mapper) = &mapper {
                let maps = mapper.maps(device, &values).await?;
                (templates.iter().zip(&maps))
                    .try_for_each(|(template, map)| report(Report::Transient(template, map)))?;
            }
            for (row, values) in rows.clone().zip(&values) {
                selector.add(scored(row, values, &scorer));
            }
            selector.settle(rows.end, report)?;
            report(Report::Progress(rows.end as f64 / self.count() as f64))?;
        }
        Ok(())
    }

    async fn loudest(&self, row: Row, data: &Data) -> Result<Loudest> {
        let terms = match self.request.coherent.method {
            Method::Demod => self.request.coherent.terms,
            Method::Resamp => Coherent::DEMODULATION.terms,
        };
        let evaluator = Evaluator::new(&Device::Cpu, data, self.reference_time(), terms).await?;
        let filters = evaluator.evaluate(&[row.template]).await?[0].coherent();
        let middle = data.segments[0].centre.since(self.reference_time());
        let turn = Complex64::cis(TAU * row.template.spin.cycles(middle).fract());
        let [fa, fb] = [filters.fa, filters.fb].map(|own| own * turn);
        Ok(Loudest {
            row,
            filters: FaFb { fa, fb, ..filters },
            noise_weight: data.sft_duration / evaluator.sequence.noise().powi(2),
            amplitudes: Amplitudes::new(&filters, evaluator.sequence.unit_strain),
        })
    }
}

/// A search of one frequency, with all the data in one segment.
fn one_segment(data: &DataSpec, sky: Sky, frequency: f64) -> SearchSpec {
    let grid = GridSpec::new(sky, Axis::fixed(frequency));
    SearchSpec {
        data: data.clone(),
        ..SearchSpec::new(Segments::ALL, grid)
    }
}

fn scored(row: u64, values: &FStatistic, scorer: &Scorer) -> Scored {
    let (detectors, mut alone) = (values.coherent_by_detector(), [0.0; MAX_DETECTORS]);
    for (two_f, own) in alone.iter_mut().zip(&detectors) {
        *two_f = own.two_f() as f32;
    }
    let two_f = detectors.into_iter().sum::<FaFb>().two_f() as f32;
    Scored {
        row,
        two_f,
        detector_two_f: alone,
        log10_bsgl: scorer.bayes_factors(two_f, two_f, alone, alone)[0],
    }
}
