//! `chirpless._core`: what the Python package needs in its own process. `chirpless/_core.pyi` has the signatures.

use std::ffi::OsString;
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
use crate::lalsuite::parse_device;
use crate::study::Sensitivity;
use crate::{Disk, Error, FollowUp, GpsTime, Orbit, SkyPosition, Spin, Template};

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
    data: Mutex<crate::Data>,
    /// rayon's global pool would have no threads after a fork.
    pool: ThreadPool,
}

#[pymethods]
impl Data {
    #[new]
    fn new(py: Python<'_>, pattern: OsString, device: &str, threads: usize) -> PyResult<Self> {
        let (device, pool) = (parse_device(device).map_err(Error::from)?, pool(threads)?);
        let mut data = py.detach(|| pool.install(|| crate::Data::open(&name_of(pattern))))?;
        data.resources.device = device;
        let data = Mutex::new(data);
        Ok(Self { data, pool })
    }

    fn two_f<'py>(
        &self,
        py: Python<'py>,
        rows: PyBuffer<f64>,
        reference_time: &str,
        show: Py<PyAny>,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        let reference_time = formats::parse_time(reference_time).map_err(Error::from)?;
        let width = rows.shape()[1];
        let templates = Vec::from_iter(rows.to_vec(py)?.chunks_exact(width).map(template));
        let values = py.detach(|| {
            let data = &mut *self.data.lock().unwrap_or_else(PoisonError::into_inner);
            watch(&self.pool, &show, |_go_on| {
                let data = data;
                pollster::block_on(data.two_f(&templates, reference_time))
            })
        })?;
        Ok(PyByteArray::new(py, bytemuck::cast_slice(&values)))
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
    work: impl FnOnce(&(dyn Fn(f64) -> bool + Sync)) -> crate::Result<T> + Send,
) -> PyResult<T> {
    let (fraction, is_stopped) = (AtomicU64::new(0), AtomicBool::new(false));
    let go_on = |done: f64| {
        fraction.store(done.to_bits(), Relaxed);
        !is_stopped.load(Relaxed)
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

/// The number that `text` stands for in the notations of the command's flags.
#[pyfunction]
fn parse(kind: &str, text: &str) -> PyResult<Option<f64>> {
    Ok(match kind {
        "alpha" => formats::parse_right_ascension(text),
        "delta" => formats::parse_declination(text),
        "time" => Some((formats::parse_time(text).map_err(Error::from)?).as_secs_f64()),
        _ => None,
    })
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
    use super::{Data, Failure, parse, read_toplist, table_of};

    #[pymodule_export]
    const MAX_TEMPLATES: usize = crate::limits::MAX_LISTED_TEMPLATES;
    #[pymodule_export]
    const MAX_THREADS: usize = crate::limits::MAX_THREADS;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
