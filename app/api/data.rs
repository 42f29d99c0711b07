//! A set of SFTs, and what can be asked of it.

use std::fmt;
use std::ops::ControlFlow;

use crate::bank::{Bank, check_position};
use crate::data::Catalogue;
use crate::engine::list::{Evaluator, FStatistic};
use crate::engine::{Device, SharedDevice};
use crate::error::Quantity;
use crate::formats::{Files, MemoryFiles};
use crate::limits::MAX_LISTED_TEMPLATES;
use crate::plan::{self, Coherent, DataSpec, Resources, SearchSpec, Segments};
use crate::search::{SearchCache, SearchJob};
use crate::study::{self, FollowUp, FollowUpRequest, Parameters};
use crate::{Candidate, Event, GpsTime, Outcome, Result, Session, Template};

/// The name of the list through which SFTs in memory are found, whatever their own names.
const LIST: &str = "the given SFTs";

/// Short Fourier transforms (SFTs) of detector data. Each call reads the band that it needs.
///
/// The futures are not `Send`; any executor will do. The [crate's example](crate) shows a whole analysis.
pub struct Data {
    /// The device that the methods use. The other resources apply only to searches.
    pub resources: Resources,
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
        let start = |candidate: &Candidate| Parameters::new(candidate.sky, candidate.spin);
        let request = FollowUpRequest {
            candidates: candidates.iter().map(start).collect(),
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
    pub async fn two_f(&self, templates: &[Template], reference_time: GpsTime) -> Result<Vec<f64>> {
        let bank = Bank::List {
            templates: templates.to_vec(),
            reference_time,
        };
        let whole = Segments::Fixed {
            length: f64::INFINITY,
            most: 1,
        };
        let values = self.f_statistic(&bank, &whole).await?;
        Ok(values.iter().map(|own| own.coherent().two_f()).collect())
    }

    /// Fa, Fb and 2F in each segment and detector, for each of at most ten million templates.
    ///
    /// It loads the whole band from the lowest template to the highest, and demodulates.
    pub async fn f_statistic(&self, bank: &Bank, segments: &Segments) -> Result<Vec<FStatistic>> {
        Quantity::Templates.at_most(bank.count() as f64, MAX_LISTED_TEMPLATES as f64)?;
        let (templates, method) = (Vec::from_iter(bank.templates()), Coherent::DEMODULATION);
        templates
            .iter()
            .try_for_each(|template| check_position(template.sky))?;
        if templates.is_empty() {
            return Ok(Vec::new());
        }
        let spec = DataSpec {
            sfts: self.sfts.clone(),
            ..DataSpec::default()
        };
        let data = plan::load_for(bank, (&spec, segments), method, &*self.files)?;
        let evaluate = async |device: &Device| {
            let evaluator =
                Evaluator::new(device, &data, bank.reference_time(), method.terms).await?;
            evaluator.evaluate(&templates).await
        };
        let device = SharedDevice::open(&self.resources.device);
        device.run(&mut Vec::new(), evaluate).await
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
