//! A list of candidates by stretches. Each candidate is first followed by itself, anywhere and in any order.
//! The loud ones of a stretch are then judged together, with their neighbours across its borders.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{FollowUpRequest, Followed, Follower, Parameters, Verdict, loud};
use crate::engine::list::SftSequence;
use crate::engine::{Device, DeviceKind};
use crate::error::StudyError;
use crate::plan::Stretch;
use crate::sort::SharedSort;
use crate::study::{Searched, Trace, WholeSearch};
use crate::{GpsTime, Result, Template};

/// The first so many candidates of a list are traced, as is every detection.
const TRACED: usize = 20;
/// Candidates between two checkpoints: on a GPU, and for each thread of a processor.
const BATCH: [usize; 2] = [6144, 24];

/// The candidates of one stretch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Portion {
    /// Whose data they need.
    pub stretch: Stretch,
    /// How far in Hz beyond it a source can disturb them.
    reach: f64,
    /// Their places in the whole list, ascending from 0.
    pub numbers: Vec<usize>,
    /// They themselves, at the search's reference time.
    pub request: FollowUpRequest,
}

/// One candidate's outcome.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reached {
    /// Its place in the whole list.
    pub number: usize,
    /// Whether the vetoes apply to it.
    pub is_loud: bool,
    /// Its verdict is provisional until they have.
    pub followed: Followed,
}

impl Reached {
    /// A candidate that could not be followed.
    pub fn skipped(number: usize, start: Parameters, reason: String) -> Self {
        let followed = Followed {
            start,
            best: start,
            reason,
            ..Followed::default()
        };
        Self {
            number,
            is_loud: false,
            followed,
        }
    }

    /// One line of JSON. That has no word for a number that is not finite, so an outcome that has one costs its candidate.
    pub fn to_line(&self) -> String {
        let json = |own: &Self| serde_json::to_string(own).expect("it is plain data");
        let line = json(self);
        if !line.contains("null") || Self::of_line(&line).is_some() {
            return line;
        }
        let mut start = self.followed.start;
        if !start.named().iter().all(|(_, value)| value.is_finite()) {
            start = Parameters::default();
        }
        let reason = "its estimates are not finite numbers; check its parameters".to_owned();
        json(&Self::skipped(self.number, start, reason))
    }

    /// Reads that line.
    pub fn of_line(line: &str) -> Option<Self> {
        serde_json::from_str(line).ok()
    }

    /// The frequency of its peak, if it is loud.
    pub fn loud_at(&self) -> Option<f64> {
        self.is_loud.then_some(self.followed.best.frequency)
    }
}

impl WholeSearch<'_> {
    /// The candidates of each stretch that has any.
    pub fn portions(&self, request: &FollowUpRequest) -> Result<Vec<Portion>> {
        request.check()?;
        let outline = &self.outline;
        if let Some(epoch) = request.epoch.map(GpsTime::from_secs_f64) {
            let data = [outline.timeline.start, outline.timeline.end];
            crate::formats::check_not_unix("the candidates' reference time", epoch, data)?;
        }
        let later = (request.epoch).map_or(0.0, |epoch| self.reference_time() - epoch);
        let empty = |&stretch: &Stretch| Portion {
            stretch,
            reach: outline.reach(stretch.high),
            numbers: Vec::new(),
            request: FollowUpRequest {
                candidates: Vec::new(),
                epoch: None,
                ..*request
            },
        };
        let mut portions = Vec::from_iter(self.stretches.iter().map(empty));
        for (number, own) in request.candidates.iter().enumerate() {
            let start = Parameters::from(own.template().moved(later));
            let portion = &mut portions[self.stretch_of(start.frequency)];
            portion.numbers.push(number);
            portion.request.candidates.push(start);
        }
        portions.retain(|portion| !portion.numbers.is_empty());
        Ok(portions)
    }

    /// The device, the seconds that it takes to load a stretch, and those for each candidate in a batch of noise.
    pub(crate) async fn time_follow_up(&self) -> Result<(String, [f64; 2])> {
        let batch = async |device: &Device| Ok(Following::batch(device));
        let (grid, count) = (
            &self.outline.plan.grid,
            self.device.run(&mut Vec::new(), batch).await?,
        );
        let bins = ((self.stretches[0].high - self.stretches[0].low) / grid.steps[0]) as usize;
        let template = |at: usize| {
            let spin = grid.template_spin(at % grid.coarse_count(), 0, at * bins / count);
            let sky = grid.sky.get(at % grid.sky.len().max(1));
            let orbit = grid.orbits.map(|own| own.orbit(at % own.count()));
            Template::new(
                sky.copied().unwrap_or_default(),
                grid.at_reference_time(spin),
            )
            .with_orbit(orbit)
            .into()
        };
        let request = FollowUpRequest {
            candidates: (0..count).map(template).collect(),
            ..FollowUpRequest::default()
        };
        let (mut following, mut seconds) = (Following::new(self), [0.0; 2]);
        let mut portions = self.portions(&request)?;
        portions.shared_sort_by_key(|own| std::cmp::Reverse(own.numbers.len()));
        for (seconds, places) in seconds.iter_mut().zip([1, portions[0].numbers.len()]) {
            let started = web_time::Instant::now();
            following
                .follow(&portions[0], 0..places, &mut |_| Ok(()), &mut |_| ())
                .await?;
            *seconds = started.elapsed().as_secs_f64() / places as f64;
        }
        Ok((self.device.name().await?, seconds))
    }
}

impl Portion {
    /// The numbers of its own candidates that [`Following::judge`] revises, and of all that it must see for that.
    /// `loud` has [`Reached::loud_at`] of the whole list.
    pub fn to_judge(&self, all: &[&Self], loud: &[Option<f64>]) -> [Vec<usize>; 2] {
        let mut own = self.numbers.clone();
        own.retain(|&number| number < TRACED || loud[number].is_some());
        let (Stretch { low, high }, mut seen) = (self.stretch, own.clone());
        if own.iter().any(|&number| loud[number].is_some()) {
            let near = low - self.reach..high + self.reach;
            let others = all.iter().filter(|other| {
                let Stretch { low, high } = other.stretch;
                other.stretch != self.stretch
                    && low - other.reach < near.end
                    && near.start < high + other.reach
            });
            let is_near = |number: &&usize| loud[**number].is_some_and(|at| near.contains(&at));
            seen.extend(others.flat_map(|other| &other.numbers).filter(is_near));
            seen.shared_sort_by(usize::cmp);
        }
        [own, seen]
    }
}

/// Follows the portions of one search. It keeps the last stretch's data.
pub struct Following<'a> {
    whole: &'a WholeSearch<'a>,
    loaded: Option<(Stretch, Searched)>,
    /// Why the first candidate that was skipped could not be followed.
    pub(super) problem: Option<StudyError>,
    /// What has gone wrong with the device.
    pub warnings: Vec<String>,
}

fn load<'s>(
    whole: &WholeSearch,
    loaded: &'s mut Option<(Stretch, Searched)>,
    stretch: Stretch,
) -> Result<&'s Searched> {
    let searched = match loaded.take().filter(|(own, _)| *own == stretch) {
        Some((_, searched)) => searched,
        None => whole.load(stretch)?,
    };
    Ok(&loaded.insert((stretch, searched)).1)
}

impl<'a> Following<'a> {
    /// Loads nothing yet.
    pub fn new(whole: &'a WholeSearch<'a>) -> Self {
        Self {
            whole,
            loaded: None,
            problem: None,
            warnings: Vec::new(),
        }
    }

    /// The candidates that keep the device busy for a few seconds.
    fn batch(device: &Device) -> usize {
        match device.info().kind {
            DeviceKind::Gpu => BATCH[0],
            _ => BATCH[1] * crate::parallel::current_num_threads(),
        }
    }

    /// Follows those `places` of `portion`, and passes their outcomes to `keep` in batches.
    /// `progress` gets the place that has been reached.
    pub async fn follow(
        &mut self,
        portion: &Portion,
        mut places: Range<usize>,
        keep: &mut dyn FnMut(Vec<Reached>) -> Result<()>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<()> {
        let searched = load(self.whole, &mut self.loaded, portion.stretch)?;
        let (starts, first_problem) = (&portion.request.candidates, &mut self.problem);
        let follow = async |device: &Device| {
            let evaluator = searched.evaluator(device).await?;
            let follower = Follower::new(searched, &evaluator, &portion.request);
            while !places.is_empty() {
                let batch = places.start..places.end.min(places.start + Self::batch(device));
                let templates =
                    Vec::from_iter(starts[batch.clone()].iter().map(Parameters::template));
                let show = &mut |share| progress(batch.start as f64 + share * batch.len() as f64);
                let outcomes = follower.follow_all(&templates, show).await?;
                let reached = |(place, outcome): (usize, Result<Followed, StudyError>)| {
                    let (number, start) = (portion.numbers[place], starts[place]);
                    let candidate = number + 1;
                    let problem = match outcome {
                        Ok(followed) => {
                            return Reached {
                                number,
                                is_loud: follower.needs_vetoes(&followed),
                                followed,
                            };
                        }
                        Err(_) if start == Parameters::default() => StudyError::BadRow,
                        Err(StudyError::NotOnSky { .. }) => StudyError::NotOnSky { candidate },
                        Err(problem) => problem,
                    };
                    let reason = problem.to_string();
                    first_problem.get_or_insert(problem);
                    Reached::skipped(number, start, reason)
                };
                keep(batch.clone().zip(outcomes).map(reached).collect())?;
                places.start = batch.end;
            }
            Ok(())
        };
        searched.on_device(&mut self.warnings, follow).await
    }

    /// The final outcomes of the portion's own candidates among `seen`, which are those of [`Portion::to_judge`].
    pub async fn judge(&mut self, portion: &Portion, seen: Vec<Reached>) -> Result<Vec<Reached>> {
        let searched = load(self.whole, &mut self.loaded, portion.stretch)?;
        // The vetoes run on the host, so the data need not go to a GPU again.
        let evaluator = searched.evaluator(&Device::Cpu).await?;
        let follower = Follower::new(searched, &evaluator, &portion.request);
        // Thresholds vary a little with the stretch, and only a candidate's own decides whether it is loud.
        let (mut judged, mut candidates) = (Vec::new(), Vec::new());
        candidates.extend(
            seen.iter()
                .filter(|own| own.is_loud)
                .map(|own| own.followed.clone()),
        );
        follower.veto(&mut candidates);
        let (mut vetoed, mut plain) = (candidates.into_iter(), None);
        for mut own in seen {
            if let Some(followed) = own.is_loud.then(|| vetoed.next()).flatten() {
                own.followed = followed;
            }
            if portion.numbers.binary_search(&own.number).is_err() {
                continue;
            }
            let followed = &mut own.followed;
            if loud::is_loud(followed) {
                let data = match plain.take() {
                    Some(data) => data,
                    None => self
                        .whole
                        .load_plain(searched, evaluator.sequence.noise())?,
                };
                let sequence = SftSequence::new(plain.insert(data), searched.plan.grid.mid_time);
                follower.refit(followed, &sequence);
            }
            let is_first = own.number < TRACED && followed.verdict != Verdict::Skipped;
            if is_first || followed.verdict < Verdict::Inconclusive {
                let top = followed.best.template().moved(searched.to_mid_time());
                let values = evaluator
                    .evaluate_in(&evaluator.sequence.segments, &[top])
                    .await?;
                let trace = followed.trace.insert(Trace::new(&evaluator, &values[0]));
                trace.add_growth(&evaluator, top).await?;
            }
            judged.push(own);
        }
        Ok(judged)
    }
}
