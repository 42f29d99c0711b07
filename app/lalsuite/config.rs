//! HierarchSearchGCT's command line, as a [`SearchSpec`] and the result files to write.

use super::options::Options;
use super::{Outputs, SEARCH_FLAGS, grid, ranking, unit};
use crate::Result;
use crate::astro::{GpsTime, SsbPrecision};
use crate::error::SettingError;
use crate::formats::{Files, Recorder};
use crate::limits::{MAX_MEDIAN_WINDOW, MAX_SEGMENTS, MAX_TERMS};
use crate::plan::{Coherent, DataSpec, Method, Resources, SearchSpec, Segments, TextInput};
use crate::search::SearchJob;

/// LALSuite's method names. Its variants compute the same, but count as different methods when it
/// decides whether `--DtermsRecalc` applies.
pub(super) const METHODS: [(&str, (Method, u8)); 6] = [
    ("DemodBest", (Method::Demod, 0)),
    ("DemodSSE", (Method::Demod, 0)),
    ("DemodOptC", (Method::Demod, 1)),
    ("DemodGeneric", (Method::Demod, 2)),
    ("ResampBest", (Method::Resamp, 0)),
    ("ResampGeneric", (Method::Resamp, 0)),
];

pub(super) const PRECISIONS: [(&str, SsbPrecision); 4] = [
    ("relativisticopt", SsbPrecision::Relativistic),
    ("relativistic", SsbPrecision::Relativistic),
    ("newtonian", SsbPrecision::Newtonian),
    ("DMoff", SsbPrecision::None),
];

/// A search and its result files, as HierarchSearchGCT's flags describe them.
#[derive(Debug, Clone)]
pub struct Config {
    /// What the search may use of the machine.
    pub resources: Resources,
    pub(crate) spec: SearchSpec,
    pub(crate) outputs: Outputs,
    options: Options,
}

impl Config {
    /// Reads a command line, without the program's name. Only an `@file` is read from `files`.
    ///
    /// Warnings are reported when the search runs.
    pub fn from_args(args: &[String], files: &dyn Files) -> Result<Self> {
        let mut warnings = Vec::new();
        let recorder = Recorder::new(files);
        let options = Options::parse(SEARCH_FLAGS, args, &recorder, &mut warnings)?;
        let outputs = Outputs::new(&options, args, recorder.inputs());
        let ignored = warnings.first().cloned();
        let read = || {
            let mut resources = options.resources()?;
            resources.profile = outputs.timing.iter().any(Option::is_some);
            Ok((resources, spec(&options, outputs.added_two_f, warnings)?))
        };
        let (resources, spec) = read().map_err(|cause| match ignored {
            Some(warning) => {
                let cause = Box::new(cause);
                SettingError::AfterWarning { cause, warning }.into()
            }
            None => cause,
        })?;
        Ok(Self {
            resources,
            spec,
            outputs,
            options,
        })
    }

    /// The search that the flags describe.
    pub fn spec(&self) -> &SearchSpec {
        &self.spec
    }

    /// The name of every file that this search writes, the first toplist's first.
    pub fn output_names(&self) -> Vec<String> {
        self.outputs.names(&self.spec)
    }

    /// Those of the outputs whose rows belong at the end of any existing file of that name.
    pub fn appended_names(&self) -> impl Iterator<Item = &str> {
        self.outputs.timing.iter().flatten().map(String::as_str)
    }

    /// Whether it is a unit of a campaign, whose one result file is for a merge.
    pub fn is_unit(&self) -> bool {
        self.spec.share.points.is_some()
    }
}

#[cfg(test)]
impl Config {
    /// A test's command line, which needs no quoting.
    pub(crate) fn of_line(line: &str, files: &dyn Files) -> Result<Self> {
        Self::from_args(&super::options::words(line), files)
    }

    pub(crate) fn outline(&self, files: &dyn Files) -> crate::plan::Outline {
        crate::plan::outline(&self.spec, files, &mut Vec::new()).unwrap()
    }
}

impl Options {
    /// The flags of a search as they were given.
    pub fn of(config: &Config) -> &Self {
        &config.options
    }
}

impl<'a> SearchJob<'a> {
    /// The search that `config` describes, with its result files.
    pub fn of(config: &'a Config, files: &'a dyn Files) -> Self {
        Self {
            spec: &config.spec,
            resources: &config.resources,
            files,
            device: None,
            band_width: None,
            writer: Some(&config.outputs),
        }
    }
}

fn spec(options: &Options, added_two_f: f32, mut warnings: Vec<String>) -> Result<SearchSpec> {
    let (coherent, recalculation) = methods(options, &mut warnings)?;
    let spec = SearchSpec {
        grid: grid::grid(options, &mut warnings)?,
        share: unit::share(options)?,
        ranking: ranking::ranking(options, added_two_f, &mut warnings)?,
        data: data(
            options,
            options.text("DataFiles1").ok_or(SettingError::NoData)?,
        )?,
        segments: segments(options)?,
        coherent,
        recalculation,
        dump_rows: options.is_on("printFstat1"),
        segment_maxima: options.is_on("loudestTwoFPerSeg"),
        text_input: TextInput {
            warnings,
            bare_times: bare_times(options),
        },
    };
    spec.validate().map(|()| spec)
}

pub(crate) fn data(options: &Options, sfts: &str) -> Result<DataSpec> {
    let text = |flag| options.text(flag).map(str::to_owned);
    let default = DataSpec::default();
    let injections = options.list("injectionSources").unwrap_or_default();
    let window = options.count("blocksRngMed", 3..=MAX_MEDIAN_WINDOW)?;
    Ok(DataSpec {
        sfts: sfts.to_owned(),
        start_times: (options.real("minStartTime1")).unwrap_or(default.start_times.start)
            ..(options.real("maxStartTime1")).unwrap_or(default.start_times.end),
        median_window: window.unwrap_or(default.median_window),
        assumed_noise: assumed_noise(options)?,
        ephemeris: ["ephemEarth", "ephemSun"].map(text),
        timing: choice(options, "SSBprecision", &PRECISIONS)?,
        injections: Vec::new(),
        injection_files: injections.to_vec(),
    })
}

fn bare_times(options: &Options) -> Vec<(&'static str, GpsTime)> {
    let bare = options.pairs().filter(|(_, text)| !text.ends_with("GPS"));
    let time = |(flag, _)| match flag {
        "refTime" | "orbitTp" | "maxStartTime1" => {
            // A round number stands for no limit.
            let time =
                (options.real(flag)).filter(|time| flag != "maxStartTime1" || time % 1e6 != 0.0);
            Some((flag, GpsTime::from_secs_f64(time?)))
        }
        _ => None,
    };
    bare.filter_map(time).collect()
}

/// The value whose name the flag gives, in any case; the first by default.
pub(super) fn choice<T: Copy>(
    options: &Options,
    flag: &'static str,
    choices: &[(&str, T)],
) -> Result<T> {
    let given = options.text(flag).unwrap_or(choices[0].0);
    let chosen = (choices.iter()).find(|(name, _)| name.eq_ignore_ascii_case(given));
    chosen.map(|(_, value)| *value).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        SettingError::invalid(flag, format!("one of {}", names.join(", ")), given).into()
    })
}

/// The methods of the search and of the recalculation.
fn methods(options: &Options, warnings: &mut Vec<String>) -> Result<(Coherent, Option<Coherent>)> {
    let read = |method_flag, terms_flag| -> Result<(Coherent, u8)> {
        let (method, variant) = choice(options, method_flag, &METHODS)?;
        let terms = options.count(terms_flag, 1..=MAX_TERMS)?;
        let terms = terms.unwrap_or(Coherent::DEMODULATION.terms);
        Ok((Coherent { method, terms }, variant))
    };
    let (search, search_variant) = read("FstatMethod", "Dterms")?;
    let (again, again_variant) = read("FstatMethodRecalc", "DtermsRecalc")?;
    if !options.is_on("recalcToplistStats") {
        if options.is_on("loudestSegOutput") {
            warnings.push("--loudestSegOutput is ignored without --recalcToplistStats".to_owned());
        }
        return Ok((search, None));
    }
    if (again.method, again_variant) != (search.method, search_variant) {
        return Ok((search, Some(again)));
    }
    if options.given("DtermsRecalc") && again.terms != search.terms {
        let text = "--DtermsRecalc is ignored, as --FstatMethodRecalc is the search's own method";
        warnings.push(text.to_owned());
    }
    Ok((search, Some(search)))
}

fn assumed_noise(options: &Options) -> Result<Option<Vec<f64>>> {
    if !options.is_on("SignalOnly") {
        return options.amounts("assumeSqrtSX");
    }
    if options.given("assumeSqrtSX") || options.is_on("computeBSGL") {
        return Err(SettingError::excludes("SignalOnly", &["assumeSqrtSX", "computeBSGL"]).into());
    }
    Ok(Some(vec![1.0]))
}

fn segments(options: &Options) -> Result<Segments> {
    let most = options.count("nStacksMax", 1..=MAX_SEGMENTS)?;
    match (options.text("segmentList"), options.real("tStack"), most) {
        (Some(file), None, None) => Ok(Segments::File(file.to_owned())),
        (Some(_), ..) => {
            Err(SettingError::excludes("segmentList", &["tStack", "nStacksMax"]).into())
        }
        (None, Some(length), _) => Ok(Segments::Fixed {
            length,
            most: most.unwrap_or(1),
        }),
        (None, None, _) => Err(SettingError::NoSegments.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::MemoryFiles;

    fn config(flags: &str) -> Result<Config> {
        Config::of_line(&format!("--DataFiles1=a.sft {flags}"), &MemoryFiles::new())
    }

    #[test]
    fn the_recalculation_has_its_own_terms_only_with_its_own_method() {
        let terms = |method| {
            let flags = format!("-T9 --recalc --Dterms=4 --DtermsRecalc=6 --FstatMethod={method}");
            config(&flags).unwrap().spec.recalculation.unwrap().terms
        };
        assert_eq!(
            ["demodsse", "DemodOptC", "ResampBest"].map(terms),
            [4, 6, 6]
        );
    }

    #[test]
    fn flags_that_cannot_work_are_refused_by_name() {
        for (flags, message) in [
            ("", "--segmentList, or --tStack"),
            ("@{tstack=9}", "unknown name 'tstack'"),
            ("-T9 --segmentList=a", "excludes"),
            ("-T0", "--tStack"),
            ("-T9 --nStacksMax=65536", "--nStacksMax"),
            ("-T9 --checkpointPeriod=-1", "--checkpointPeriod"),
            ("-T9 --gpuLoad=0", "--gpuLoad"),
            ("-T9 --FstatMethod=fast", "ResampBest"),
            (
                "-T9 --Dterms=65",
                "--Dterms takes a whole number from 1 to 64",
            ),
            ("-T9 --blocksRngMed=2", "--blocksRngMed"),
            ("-T9 --SortToplist=8", "--SortToplist"),
            ("-T9 --SortToplist=2", "--computeBSGL"),
            ("-T9 --SortToplist=6 --computeBSGL", "--getMaxFperSeg"),
            (
                "-T9 --computeBSGL --getMaxFperSeg --BSGLlogcorr",
                "--BSGLlogcorr",
            ),
            ("-T9 --computeBSGL --oLGX=1,-1", "--oLGX"),
            ("-T9 --assumeSqrtSX=quiet", "--assumeSqrtSX"),
            ("-T9 -n4000001", "--nCand1"),
            ("-T9 --toplistBand=0", "--toplistBand"),
            ("-T9 -S --assumeSqrtSX=1", "--SignalOnly excludes"),
            ("-T9 -S --computeBSGL", "--SignalOnly excludes"),
            ("-T9 --device=tpu", "--device"),
            ("-T9 --threads=0", "--threads"),
        ] {
            let error = config(flags).unwrap_err().to_string();
            assert!(error.contains(message), "{flags}: {error}");
        }
    }
}
