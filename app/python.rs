//! `chirpless._core`: what the Python package needs in its own process.
//! `native/python/chirpless/_core.pyi` has the signatures.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pyo3::buffer::PyBuffer;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::formats::{self, ResultTable, name_of};
use crate::lalsuite::{SEARCH_FLAGS, data_spec, options::Options};
use crate::plan::ListedSfts;
use crate::study::Sensitivity;
use crate::{Disk, Error, FollowUp, GpsTime, Orbit, Segments, SkyPosition, Spin, Template};

/// How often a long call shows its progress and looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(100);
const ISOLATED_COLUMNS: usize = 6;

pyo3::create_exception!(_core, Failure, pyo3::exceptions::PyException);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        Failure::new_err((error.kind(), error.to_string()))
    }
}

#[pyclass(frozen, module = "chirpless._core")]
struct Data {
    /// Calls that overlap would each load a band.
    data: Mutex<crate::Data>,
    /// rayon's global pool would have no threads after a fork.
    pool: ThreadPool,
    span: [GpsTime; 2],
    #[pyo3(get)]
    detectors: Vec<&'static str>,
}

#[pymethods]
impl Data {
    /// Takes the flags of a search that describe the data and the device.
    #[new]
    fn new(py: Python<'_>, pattern: OsString, flags: Vec<String>) -> PyResult<Self> {
        let options = Options::parse(SEARCH_FLAGS, &flags, &Disk, &mut Vec::new())?;
        let settings = data_spec(&options, &name_of(pattern))?;
        let resources = options.device_resources()?;
        let pool = pool(resources.threads.unwrap_or(0))?;
        let open = || -> crate::Result<_> {
            let timeline = ListedSfts::read(&settings, &Segments::ALL, &Disk)?.timeline;
            Ok((crate::Data::open(&settings.sfts)?, timeline))
        };
        let (mut data, timeline) = py.detach(|| pool.install(open))?;
        (data.resources, data.settings) = (resources, settings);
        Ok(Self {
            data: Mutex::new(data),
            pool,
            span: [timeline.start, timeline.end],
            detectors: timeline.detectors.iter().map(|own| own.name()).collect(),
        })
    }

    #[getter]
    fn span(&self) -> (f64, f64) {
        self.span.map(GpsTime::as_secs_f64).into()
    }

    /// Reads a time as the flags do, which refuse what looks like an MJD, a year or a Unix time.
    fn time(&self, keyword: &str, text: &str) -> PyResult<f64> {
        Ok(self.checked_time(keyword, text)?.as_secs_f64())
    }

    fn two_f<'py>(
        &self,
        py: Python<'py>,
        rows: PyBuffer<f64>,
        reference_time: &str,
        show: Py<PyAny>,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        let reference_time = self.checked_time("ref_time", reference_time)?;
        let width = rows.shape()[1];
        let templates = Vec::from_iter(rows.to_vec(py)?.chunks_exact(width).map(template));
        let values = py.detach(|| {
            let data = &*self.data.lock().unwrap_or_else(PoisonError::into_inner);
            watch(&self.pool, &show, |progress| {
                pollster::block_on(data.two_f_with(&templates, reference_time, progress))
            })
        })?;
        Ok(PyByteArray::new(py, bytemuck::cast_slice(&values)))
    }
}

impl Data {
    fn checked_time(&self, keyword: &str, text: &str) -> PyResult<GpsTime> {
        let time = formats::parse_time(text)
            .map_err(|cause| Failure::new_err(("input", format!("{keyword}: {cause}"))))?;
        if !text.ends_with("GPS") {
            formats::check_not_unix(keyword, time, self.span)?;
        }
        Ok(time)
    }
}

fn template(row: &[f64]) -> Template {
    let spin = Spin([row[0], row[3], row[4], row[5]]);
    let orbit = match row[ISOLATED_COLUMNS..] {
        [radius, period, periapsis, eccentricity, argument] if radius != 0.0 => Some(Orbit {
            radius,
            period,
            eccentricity,
            argument,
            periapsis: GpsTime::from_secs_f64(periapsis),
        }),
        _ => None,
    };
    let (alpha, delta) = (row[1], row[2]);
    Template::new(SkyPosition { alpha, delta }, spin).with_orbit(orbit)
}

/// With 0 threads, one for each core.
fn pool(threads: usize) -> PyResult<ThreadPool> {
    (ThreadPoolBuilder::new().num_threads(threads).build())
        .map_err(|error| PyOSError::new_err(format!("cannot start threads: {error}")))
}

/// Runs `work` in `pool`, while the calling thread handles Python's signals and gives `show` the progress.
///
/// `work` reports its completed fraction, and is told whether to go on.
fn watch<T: Send>(
    pool: &ThreadPool,
    show: &Py<PyAny>,
    work: impl FnOnce(&(dyn Fn(f64) -> ControlFlow<()> + Sync)) -> crate::Result<T> + Send,
) -> PyResult<T> {
    let (fraction, is_stopped) = (AtomicU64::new(0), AtomicBool::new(false));
    let go_on = |done: f64| {
        fraction.store(done.to_bits(), Relaxed);
        match is_stopped.load(Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    };
    let (sender, receiver) = mpsc::channel();
    pool.in_place_scope(|scope| {
        let go_on = &go_on;
        scope.spawn(move |_| drop(sender.send(work(go_on))));
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(outcome) => return Ok(outcome?),
                // The scope passes the panic on.
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Cancelled.into()),
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| {
                    py.check_signals()?;
                    show.call1(py, (f64::from_bits(fraction.load(Relaxed)),))
                        .map(drop)
                })
                .inspect_err(|_| is_stopped.store(true, Relaxed))?,
            }
        }
    })
}

/// Radians, from any notation of the command's flags.
#[pyfunction]
fn parse_angle(text: &str, is_right_ascension: bool) -> Option<f64> {
    match is_right_ascension {
        true => formats::parse_right_ascension(text),
        false => formats::parse_declination(text),
    }
}

type Toplist<'py> = (
    Vec<String>,
    Bound<'py, PyByteArray>,
    Option<f64>,
    Option<String>,
);

/// The headings, the rows from the best down, the reference time and any warning.
#[pyfunction]
fn read_toplist(py: Python<'_>, path: OsString) -> PyResult<Toplist<'_>> {
    let pool = pool(1)?;
    let table = py.detach(|| pool.install(|| ResultTable::read(&name_of(path), &Disk)))?;
    let rows = table.ranking().into_iter().flat_map(|at| &table.rows[at]);
    let rows = PyByteArray::new(py, bytemuck::cast_slice(&Vec::from_iter(rows.copied())));
    let (reference_time, warning) = (table.reference_time(), table.incomplete());
    Ok((table.headings, rows, reference_time, warning))
}

/// The CSV table that `command` would write in place of this JSON output.
#[pyfunction]
fn table_of(command: &str, json: &[u8]) -> PyResult<String> {
    let table = match command {
        "follow-up" => serde_json::from_slice(json).map(|all: FollowUp| all.to_csv()),
        _ => serde_json::from_slice(json).map(|all: Sensitivity| all.bands_to_csv()),
    };
    table.map_err(|error| PyValueError::new_err(error.to_string()))
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::python::{Data, Failure, parse_angle, read_toplist, table_of};

    #[pymodule_export]
    const MAX_TEMPLATES: usize = crate::limits::MAX_LISTED_TEMPLATES;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
