//! What a reviewer looks at in one candidate: its 2F through time and around its peak, and the spectrum beside it.

use super::{Searched, Trace, WholeSearch};
use crate::Result;
use crate::engine::list::{Evaluator, FStatistic, FaFb, SftSequence};
use crate::plot::Heat;
use crate::signal::Template;
use crate::sort::SharedSort;

const TIMES: usize = 100;
/// Points on each side of the peak, along the frequency and on the map.
const CUT_POINTS: i32 = 60;
const MAP_POINTS: i32 = 15;
/// How far they reach, in 1/T along the frequency, and in 1/T and 1/T² on the map.
const CUT_REACH: f64 = 6.0;
const MAP_REACH: [f64; 2] = [2.5, 16.0];
/// Bins of the spectrum on each side of the candidate's track.
const SIDE_BINS: i64 = 60;

/// A candidate at the search's reference time.
pub struct Subject {
    pub template: Template,
    /// The GPS times over which it is coherent, if it is at a peak.
    pub coherent: Option<[f64; 2]>,
}

pub struct Profile {
    pub trace: Trace,
    /// For each detector, GPS times with the coherent 2F of its data up to then.
    pub growth: Vec<Vec<[f64; 2]>>,
    pub peak: Option<Peak>,
    /// For each detector, Hz and 1/√Hz: the mean power, with each SFT weighted as in the search.
    pub spectra: Vec<Vec<[f64; 2]>>,
    /// The lowest and highest frequency at which the detectors see it.
    pub track: [f64; 2],
}

/// The coherent 2F against offsets from a candidate, at the middle of its time.
pub struct Peak {
    /// Against the frequency, for all detectors and then for each.
    pub cuts: Vec<Vec<[f64; 2]>>,
    /// Against the frequency and the spin-down.
    pub map: Heat,
}

impl WholeSearch<'_> {
    /// One for each of `subjects`, unless it leaves the data.
    pub(crate) async fn profiles(&self, subjects: &[Subject]) -> Result<Vec<Option<Profile>>> {
        let stretch = |at: &usize| self.stretch_of(subjects[*at].template.spin.frequency());
        let mut order = Vec::from_iter(0..subjects.len());
        order.shared_sort_by_key(stretch);
        let mut profiles = Vec::from_iter(subjects.iter().map(|_| None));
        for together in order.chunk_by(|a, b| stretch(a) == stretch(b)) {
            let searched = self.load(self.stretches[stretch(&together[0])])?;
            let mid_time = searched.plan.grid.mid_time;
            let noise = SftSequence::new(&searched.data, mid_time).noise();
            let plain = self.load_plain(&searched, noise)?;
            let plain = SftSequence::new(&plain, mid_time);
            let work = async |device: &_| {
                let evaluator = searched.evaluator(device).await?;
                for &at in together {
                    profiles[at] = profile(&searched, &evaluator, &plain, &subjects[at]).await?;
                }
                Ok(())
            };
            searched.on_device(&mut Vec::new(), work).await?;
        }
        Ok(profiles)
    }
}

async fn profile(
    searched: &Searched,
    evaluator: &Evaluator<'_>,
    plain: &SftSequence<'_>,
    subject: &Subject,
) -> Result<Option<Profile>> {
    let (template, sequence) = (
        subject.template.moved(searched.to_mid_time()),
        &evaluator.sequence,
    );
    let values = evaluator
        .evaluate_in(&sequence.segments, &[template])
        .await?;
    if !values[0].is_in_band {
        return Ok(None);
    }
    let mut trace = Trace::new(evaluator, &values[0]);
    trace.add_growth(evaluator, template).await?;
    let duration = searched.data.sft_duration;
    let views = sequence.views(template);
    let positions = views
        .iter()
        .map(|view| view.bin_position(template.spin, duration));
    let bins = [f64::min, f64::max].map(|pick| positions.clone().reduce(pick).unwrap_or(0.0));
    Ok(Some(Profile {
        trace,
        growth: growth(evaluator, template).await?,
        peak: match subject.coherent {
            Some(times) => peak(evaluator, template, times).await?,
            None => None,
        },
        spectra: spectra(sequence, plain, bins),
        track: bins.map(|bin| bin / duration),
    }))
}

async fn growth(evaluator: &Evaluator<'_>, template: Template) -> Result<Vec<Vec<[f64; 2]>>> {
    let SftSequence { sfts, data, .. } = &evaluator.sequence;
    let step = sfts.len().div_ceil(TIMES);
    let runs = (0..sfts.len())
        .step_by(step)
        .map(|first| first..sfts.len().min(first + step));
    let runs = Vec::from_iter(runs);
    let values = evaluator.evaluate_in(&runs, &[template]).await?;
    let curve = |detector: usize| {
        let mut sum = FaFb::default();
        let points = runs
            .iter()
            .zip(values[0].segments())
            .filter_map(|(run, parts)| {
                sum = sum + parts[detector];
                let end = sfts[run.end - 1].sft.start.as_secs_f64() + data.sft_duration;
                Some([end, sum.two_f_if_any()?])
            });
        points.collect()
    };
    Ok((0..data.detectors.len()).map(curve).collect())
}

async fn peak(
    evaluator: &Evaluator<'_>,
    template: Template,
    times: [f64; 2],
) -> Result<Option<Peak>> {
    let SftSequence { sfts, data, .. } = &evaluator.sequence;
    let [first, end] =
        times.map(|time| sfts.partition_point(|own| own.sft.start.as_secs_f64() < time));
    if first >= end {
        return Ok(None);
    }
    let (from, to) = (sfts[first].time, sfts[end - 1].time);
    let (length, middle) = (to - from + data.sft_duration, from.midpoint(to));
    let moved = |[frequency, f1dot]: [f64; 2]| {
        let mut spin = template.spin;
        spin.0[0] += frequency - f1dot * middle;
        spin.0[1] += f1dot;
        Template { spin, ..template }
    };
    let shares = |points: i32| (-points..=points).map(move |at| f64::from(at) / f64::from(points));
    let reach = [MAP_REACH[0] / length, MAP_REACH[1] / length.powi(2)];
    let cut = Vec::from_iter(shares(CUT_POINTS).map(|share| [share * CUT_REACH / length, 0.0]));
    let map = shares(MAP_POINTS)
        .flat_map(|y| shares(MAP_POINTS).map(move |x| [x * reach[0], y * reach[1]]));
    let templates = Vec::from_iter(cut.iter().copied().chain(map).map(moved));
    let values = evaluator
        .evaluate_in(std::slice::from_ref(&(first..end)), &templates)
        .await?;
    let (along, around) = values.split_at(cut.len());
    let two_f = |own: &FStatistic, channel: usize| match channel {
        _ if !own.is_in_band => f64::NAN,
        0 => own.coherent().two_f(),
        _ => own.coherent_by_detector()[channel - 1]
            .two_f_if_any()
            .unwrap_or(f64::NAN),
    };
    let curve = |channel| {
        Vec::from_iter(
            cut.iter()
                .zip(along)
                .map(|(at, own)| [at[0], two_f(own, channel)]),
        )
    };
    let [x, y] = reach
        .map(|reach| [-1.0, 1.0].map(|side| side * reach * (1.0 + 0.5 / f64::from(MAP_POINTS))));
    Ok(Some(Peak {
        cuts: (0..=data.detectors.len()).map(curve).collect(),
        map: Heat {
            x,
            y,
            columns: 2 * MAP_POINTS as usize + 1,
            values: around.iter().map(|own| two_f(own, 0)).collect(),
        },
    }))
}

/// Around the bins from `low` to `high`. `plain` has the bins of `white`, divided by their mean noise alone.
fn spectra(white: &SftSequence, plain: &SftSequence, [low, high]: [f64; 2]) -> Vec<Vec<[f64; 2]>> {
    let data = white.data;
    let bins = data.kept.around(&(low as i64..high as i64 + 1), SIDE_BINS);
    let skipped = (bins.first - data.kept.first) as usize;
    let spectrum = |detector: usize| {
        let (mut sums, mut weights) = (vec![0.0; bins.count], 0.0);
        for (at, own) in white
            .sfts
            .iter()
            .enumerate()
            .filter(|(_, own)| own.stream.detector == detector)
        {
            let weight = own.weight.powi(2);
            for (sum, bin) in sums.iter_mut().zip(&plain.bins(at)[skipped..]) {
                *sum += weight * f64::from(bin.norm_sqr());
            }
            weights += weight;
        }
        let point = |(bin, sum): (i64, f64)| {
            [
                bin as f64 / data.sft_duration,
                plain.noise() * (sum / weights).sqrt(),
            ]
        };
        bins.indices().zip(sums).map(point).collect()
    };
    (0..data.detectors.len()).map(spectrum).collect()
}
