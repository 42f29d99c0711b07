//! A set of SFTs, and what can be asked of it.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

use super::lists::Lists;
use crate::bank::Bank;
use crate::data::Catalogue;
use crate::engine::list::FStatistic;
use crate::error::Quantity;
use crate::formats::{Files, MemoryFiles};
use crate::limits::MAX_LISTED_TEMPLATES;
use crate::plan::{self, DataSpec, Resources, SearchSpec, Segments};
use crate::search::{SearchCache, SearchJob};
use crate::study::{self, FollowUp, FollowUpRequest, Parameters, Posterior, PosteriorRequest};
use crate::{
    Candidate, Error, Event, GpsTime, KnownPulsars, Outcome, PulsarRequest, Result, Session,
    Template,
};

/// The name of the list through which SFTs in memory are found, whatever their own names.
const LIST: &str = "the given SFTs";

/// Short Fourier transforms (SFTs) of detector data. It reads only the bands that are needed.
///
/// Threads can share it. The futures are not `Send`; any executor will do. The [crate's example](crate) shows a whole analysis.
pub struct Data {
    /// The device that the methods use. The other resources apply only to searches.
    pub resources: Resources,
    /// How the SFTs are chosen and prepared, in the methods that take no [`SearchSpec`].
    pub settings: DataSpec,
    lists: Mutex<Option<Lists>>,
    files: Box<dyn Files + Send>,
    sfts: String,
}

impl fmt::Debug for Data {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Data").field(&self.sfts).finish()
    }
}

impl Data {
    /// Opens SFT files on disk: names or wildcard patterns, separated by `;`.
    ///
    /// ```
    /// let error = chirpless::Data::open("absent.sft").unwrap_err();
    /// assert_eq!(error.file(), Some("absent.sft"));
    /// ```
    #[cfg(not(target_arch = "wasm32"))]
    pub fn open(pattern: &str) -> Result<Self> {
        Self::in_files(crate::Disk, pattern)
    }

    /// Takes the name and contents of each SFT file.
    pub fn from_bytes(sfts: impl IntoIterator<Item = (String, Vec<u8>)>) -> Result<Self> {
        let (mut files, mut list) = (MemoryFiles::new(), String::new());
        for (name, bytes) in sfts {
            // Names only label the files in messages, so each is made fit for the list, and distinct.
            let mut name = name.replace(|mark: char| mark == '"' || mark.is_control(), "_");
            while name.is_empty() || name == LIST || files.open(&name).is_ok() {
                name.push('+');
            }
            list += &format!("\"{name}\"\n");
            files.insert(name, bytes);
        }
        files.insert(LIST, list);
        Self::in_files(files, &format!("list:{LIST}"))
    }

    /// Opens the SFTs that `pattern` names in any storage. Other files that a spec names are read from there too.
    pub fn in_files(files: impl Files + Send + 'static, pattern: &str) -> Result<Self> {
        Catalogue::read(
            pattern,
            DataSpec::default().start_times,
            &files,
            &mut Vec::new(),
        )?;
        Ok(Self {
            resources: Resources::default(),
            settings: DataSpec::default(),
            lists: Mutex::default(),
            files: Box::new(files),
            sfts: pattern.to_owned(),
        })
    }

    /// Searches a grid, and gives its toplists. [`search_in`](Self::search_in) also reports warnings and progress.
    pub async fn search(&self, spec: &SearchSpec) -> Result<Outcome> {
        let go_on = |_| ControlFlow::Continue(());
        self.search_in(&Session::default(), spec, go_on).await
    }

    /// Searches in a [`Session`] that can pause, save and resume the search.
    ///
    /// Returning [`ControlFlow::Break`] from `on_event` ends it with [`Error::Cancelled`](crate::Error::Cancelled).
    pub async fn search_in(
        &self,
        session: &Session,
        spec: &SearchSpec,
        on_event: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        let spec = self.own(spec);
        (self
            .job(&spec)
            .run(&SearchCache::default(), session, on_event))
        .await
    }

    /// Follows up candidates of the search `spec` with ever longer coherent segments, and judges each.
    pub async fn follow_up(&self, spec: &SearchSpec, candidates: &[Candidate]) -> Result<FollowUp> {
        let request = FollowUpRequest {
            candidates: candidates.iter().map(Parameters::from).collect(),
            ..FollowUpRequest::default()
        };
        study::follow_up(self.job(&self.own(spec)), &request, &mut |_| ()).await
    }

    /// Lays out the templates that a search of these data would try.
    pub fn bank(&self, spec: &SearchSpec) -> Result<Bank> {
        let outline = plan::outline(&self.own(spec), &*self.files, &mut Vec::new())?;
        Ok(Bank::Grid(outline.plan.grid))
    }

    /// The coherent 2F of all the data at each template, whose spins hold at `reference_time`.
    ///
    /// The band stays loaded, on the device too, until a template leaves it. A template's SFTs are weighted by their
    /// noise in the bins that it can reach, so its value depends on no other template and on no earlier call.
    pub async fn two_f(&self, templates: &[Template], reference_time: GpsTime) -> Result<Vec<f64>> {
        let go_on = |_| ControlFlow::Continue(());
        self.two_f_with(templates, reference_time, go_on).await
    }

    /// The same, where `progress` gets the fraction done after each template.
    ///
    /// Returning [`ControlFlow::Break`] ends it with [`Error::Cancelled`](crate::Error::Cancelled).
    pub async fn two_f_with(
        &self,
        templates: &[Template],
        reference_time: GpsTime,
        mut progress: impl FnMut(f64) -> ControlFlow<()>,
    ) -> Result<Vec<f64>> {
        let (list, two_f) = ((templates, reference_time), |own: FStatistic| {
            own.coherent().two_f()
        });
        self.evaluate(list, &Segments::ALL, two_f, &mut progress)
            .await
    }

    /// Fa, Fb and 2F in each segment and detector, for each of at most ten million templates.
    ///
    /// It demodulates, and keeps the data as [`two_f`](Self::two_f) does.
    pub async fn f_statistic(&self, bank: &Bank, segments: &Segments) -> Result<Vec<FStatistic>> {
        (self.f_statistic_with(bank, segments, |_| ControlFlow::Continue(()))).await
    }

    /// The same, with `progress` as in [`two_f_with`](Self::two_f_with).
    pub async fn f_statistic_with(
        &self,
        bank: &Bank,
        segments: &Segments,
        mut progress: impl FnMut(f64) -> ControlFlow<()>,
    ) -> Result<Vec<FStatistic>> {
        Quantity::Templates.at_most(bank.count() as f64, MAX_LISTED_TEMPLATES as f64)?;
        let list = (&Vec::from_iter(bank.templates())[..], bank.reference_time());
        self.evaluate(list, segments, |own| own, &mut progress)
            .await
    }

    async fn evaluate<T: Clone>(
        &self,
        list: (&[Template], GpsTime),
        segments: &Segments,
        reduce: fn(FStatistic) -> T,
        progress: &mut dyn FnMut(f64) -> ControlFlow<()>,
    ) -> Result<Vec<T>> {
        Quantity::Templates.at_most(list.0.len() as f64, MAX_LISTED_TEMPLATES as f64)?;
        let work =
            async |lists: &mut Lists| lists.evaluate(list, &*self.files, reduce, progress).await;
        self.with_lists(segments, work).await
    }

    /// Samples the posterior of a source near `candidate`, whose spin holds at `reference_time`, with all the data
    /// coherent. The candidate must lie at or near the peak of 2F, as a follow-up's best parameters do.
    ///
    /// `progress` is as in [`two_f_with`](Self::two_f_with), but its fraction is a guess.
    pub async fn posterior(
        &self,
        candidate: Template,
        reference_time: GpsTime,
        request: &PosteriorRequest,
        mut progress: impl FnMut(f64) -> ControlFlow<()>,
    ) -> Result<Posterior> {
        let work = async |Lists { sfts, device, .. }: &mut Lists| {
            let (data, candidate) = (
                (&*sfts, &*self.files as &dyn Files),
                (candidate, reference_time),
            );
            study::posterior(data, device, candidate, request, &mut progress).await
        };
        self.with_lists(&Segments::ALL, work).await
    }

    /// Searches for the pulsars of timing files, and gives each a detection or an upper limit.
    ///
    /// `progress` is as in [`two_f_with`](Self::two_f_with).
    pub async fn known_pulsars(
        &self,
        request: &PulsarRequest,
        mut progress: impl FnMut(f64) -> ControlFlow<()>,
    ) -> Result<KnownPulsars> {
        let inputs = (
            &self.own_settings(),
            &self.resources,
            &*self.files as &dyn Files,
        );
        study::known_pulsars(request, inputs, &mut progress).await
    }

    fn own_settings(&self) -> DataSpec {
        DataSpec {
            sfts: self.sfts.clone(),
            ..self.settings.clone()
        }
    }

    async fn with_lists<T>(
        &self,
        segments: &Segments,
        work: impl AsyncFnOnce(&mut Lists) -> Result<T>,
    ) -> Result<T> {
        let settings = (
            self.own_settings(),
            segments.clone(),
            self.resources.device.clone(),
        );
        // A call that overlaps another loads a band of its own.
        let kept = || self.lists.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = kept().take();
        let mut lists = Lists::reusing(earlier, settings, &*self.files)?;
        let outcome = work(&mut lists).await;
        // After a device's failure, the next call opens it again.
        if !matches!(outcome, Err(Error::Device(_) | Error::OutOfDeviceMemory(_))) {
            *kept() = Some(lists);
        }
        outcome
    }

    fn own(&self, spec: &SearchSpec) -> SearchSpec {
        let mut spec = spec.clone();
        spec.data.sfts.clone_from(&self.sfts);
        spec
    }

    fn job<'a>(&'a self, spec: &'a SearchSpec) -> SearchJob<'a> {
        SearchJob {
            spec,
            resources: &self.resources,
            files: &*self.files,
            device: None,
            band_width: None,
            writer: None,
        }
    }
}
