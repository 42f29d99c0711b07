"""Sets of SFTs."""

import os
import re
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._command import flags_of, python_errors, run
from ._errors import InputError
from ._files import Scratch, absolute, short
from ._flags import Path, arguments, keyword_of, spelling, text_of, with_defaults
from ._progress import Progress
from ._results import Plan, Result, Toplist, output_path
from ._table import Table, columns_of_csv, read_fstat
from ._templates import rows_of

Time = float | str | date
Source = Mapping[str, Any]
LIST = "list:"

# The threads and the GPU of a parent process can be neither used nor closed after a fork.
INHERITED: list[_core.Data] = []
IMPORTING_PROCESS = os.getpid()


class Data:
    """Short Fourier transforms (SFTs) of detector data. `Data.open` and `simulate` give one."""

    def __init__(self, patterns: list[tuple[str, str]], resources: dict[str, Any], settings: dict[str, Any]) -> None:
        self._patterns, self._resources, self._settings = patterns, resources, settings
        self._scratch: Scratch | None = None
        self._open()

    @classmethod
    def open(
        cls,
        sfts: Path | Iterable[Path],
        *,
        min_start_time: Time | None = None,
        max_start_time: Time | None = None,
        assume_sqrt_sx: ArrayLike | None = None,
        device: str | int | None = None,
        threads: int | None = None,
    ) -> Self:
        """Opens SFT files by their names, wildcards or folder, and takes the SFTs that start between the two times.

        `assume_sqrt_sx` replaces the measured noise amplitude, for all detectors or for each.
        `device` is "cpu", "gpu" or a GPU's number; the default is the best GPU, or else the CPU.
        `threads` defaults to one for each core.
        """
        names = [sfts] if isinstance(sfts, str | bytes | os.PathLike) else sfts
        patterns = [pattern_of(part.strip()) for name in names for part in os.fsdecode(name).split(";") if part.strip()]
        if not patterns:
            raise InputError("no SFT files are named")
        resources = {"device": None if device == "auto" else device, "threads": threads}
        settings = {
            "min_start_time": min_start_time,
            "max_start_time": max_start_time,
            "assume_sqrt_sx": assume_sqrt_sx,
        }
        return cls(patterns, given(resources), given(settings))

    def _open(self) -> None:
        keywords = self._settings_for("search") | self._resources
        if "device" not in keywords:
            # GPU drivers do not survive a fork.
            keywords["device"] = run("devices", assigned=True).strip() if os.getpid() == IMPORTING_PROCESS else "cpu"
        pattern = ";".join(prefix + path for prefix, path in self._patterns)
        with python_errors():
            self._core = _core.Data(pattern, arguments("search", keywords, flags_of("search")))
        self._process = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._patterns, self._resources, self._settings)

    def __copy__(self) -> Self:
        """Unlike a pickle, a copy keeps temporary files alive."""
        copy = type(self)(self._patterns, self._resources, self._settings)
        copy._scratch = self._scratch
        return copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()

    @property
    def detectors(self) -> list[str]:
        return self._core.detectors

    @property
    def span(self) -> tuple[float, float]:
        """The GPS times at which the data start and end."""
        return self._core.span

    def __repr__(self) -> str:
        return f"Data.open({self.pattern!r})"

    @property
    def pattern(self) -> str:
        """The files, as `--DataFiles1` takes them."""
        return ";".join(prefix + short(path) for prefix, path in self._patterns)

    def two_f(
        self,
        *,
        freq: ArrayLike,
        alpha: ArrayLike,
        delta: ArrayLike,
        ref_time: Time,
        f1dot: ArrayLike = 0.0,
        f2dot: ArrayLike = 0.0,
        f3dot: ArrayLike = 0.0,
        orbit_asini: ArrayLike | None = None,
        orbit_period: ArrayLike | None = None,
        orbit_tp: ArrayLike | None = None,
        orbit_ecc: ArrayLike | None = None,
        orbit_argp: ArrayLike | None = None,
    ) -> NDArray[np.float64]:
        """The coherent 2F of all the data, in the shape to which the arguments broadcast. Scalars give a scalar.

        The frequency and its derivatives hold at `ref_time`. An orbit needs `orbit_asini` in light-seconds,
        `orbit_period` in seconds, and `orbit_tp`, the GPS time of periapsis.
        """
        if np.ndim(ref_time) != 0:  # type: ignore[arg-type]
            raise TypeError("ref_time must be one time for all templates")
        if self._process != os.getpid():
            INHERITED.append(self._core)
            self._open()
        with python_errors(), Progress("two_f") as show:
            orbit = [orbit_asini, orbit_period, orbit_tp, orbit_ecc, orbit_argp]
            rows = rows_of(self._core, [freq, alpha, delta, f1dot, f2dot, f3dot], orbit)
            values = self._core.two_f(rows.reshape(-1, rows.shape[-1]), text_of("ref_time", ref_time), show)
        return np.frombuffer(values).reshape(rows.shape[:-1])[()]

    def plan(
        self, *, freq: float, freq_band: float, budget: float | str, output: Path | None = None, **flags: Any
    ) -> Plan:
        """Designs the most sensitive search that takes `budget`: seconds, or a time such as "10min".

        It covers the whole sky, or a target at `alpha` and `delta` with an `age` in years or a range of `f1dot`.
        The other keywords are the flags of `chirpless plan`. `output` names a config file for the commands.
        """
        scratch = Scratch()
        config = short(scratch.file("plan.cfg", output))
        details = self._run("plan", flags, freq=freq, freq_band=freq_band, budget=budget, output=config, json=True)
        settings = {keyword_of(flag): value for flag, value in details["settings"] if flag != "DataFiles1"}
        segments = np.loadtxt(details["segmentList"].splitlines(), ndmin=2)
        estimate = details["estimate"]
        return Plan(settings, segments, estimate["templates"], estimate["seconds"], details["depth"], details)

    def search(
        self,
        plan: Plan | Path | None = None,
        *,
        alpha: float | str | None = None,
        delta: float | str | None = None,
        output: Path | None = None,
        **flags: Any,
    ) -> Toplist:
        """Runs a semicoherent search, as a plan or a config file describes it, or the keywords, which override both.

        They are the flags of `chirpless search`, such as `freq`, `freq_band`, `d_freq`, `t_stack` and `n_stacks_max`.
        `alpha` and `delta` give one sky position. `output` names the result file.
        """
        if (alpha is None) != (delta is None):
            raise TypeError("a sky position needs both alpha and delta")
        own = {} if alpha is None else {"skyRegion": f"({text_of('alpha', alpha)},{text_of('delta', delta)})"}
        config = [] if plan is None or isinstance(plan, Plan) else [f"@{os.fsdecode(plan)}"]
        if isinstance(plan, Plan):
            defaults = with_defaults(plan.settings, {"segment_list": plan.segments})
            flags = with_defaults(flags, defaults | {name: None for name in ["sky_region"] if own})
        scratch = Scratch()
        path = output_path(scratch, "toplist.txt", output)
        details = self._run("search", flags, *config, **own, fnameout=short(path), json=True)
        del details["toplists"]
        return Toplist._read(path, details, (self._scratch, scratch), self._resources)

    def fstat(self, *, output: Path | None = None, **flags: Any) -> Result:
        """The coherent 2F on a grid. With `fstat_method="ResampBest"` a dense one is much faster than `two_f`.

        The keywords are the flags of `chirpless fstat`, such as `alpha`, `delta`, `freq`, `freq_band` and
        `num_candidates_to_keep`. With `transient_window_type`, the rows hold each template's best window.
        """
        scratch = Scratch()
        path = scratch.file("fstat.txt", output)
        window = {spelling(name): value for name, value in flags.items()}.get("transientwindowtype")
        self._run(
            "fstat", flags, **{"outputFstat" if window in (None, "none") else "outputTransientStats": short(path)}
        )
        return Result(read_fstat(path), path, {}, scratch)

    def predict(self, **flags: Any) -> tuple[float, float]:
        """A signal's expected 2F and its standard deviation, from `freq`, `alpha`, `delta`, `h0`, `cosi` and `psi`."""
        scratch = Scratch()
        path = scratch.file("prediction.txt")
        self._run("predict", flags, outputFstat=path)
        with open(path, encoding="utf-8") as file:
            mean, sigma = re.findall(r"^twoF_\w+ *= (.*);", file.read(), re.MULTILINE)
        return float(mean), float(sigma)

    def pulsars(self, *timing_files: Path, output: Path | None = None, **flags: Any) -> Result:
        """Detects known pulsars or sets upper limits on them, given their .par files or folders of those.

        The keywords are the flags of `chirpless pulsars`, such as `harmonic`, `freq_band` and `distance`.
        """
        scratch = Scratch()
        path = scratch.file("pulsars.csv", output)
        if not path.lower().endswith(".csv"):
            raise InputError("the output of pulsars must end in .csv")
        details = self._run("pulsars", flags, *timing_files, output=short(path), json=True)
        with open(path, encoding="utf-8", newline="") as file:
            return Result(Table(columns_of_csv(file.read()), details["referenceTime"]), path, details, scratch)

    def _run(self, command: str, flags: dict[str, Any], /, *files: Path, **own: Any) -> Any:
        resources = {} if command == "predict" else self._resources
        flags = with_defaults(flags, self._settings_for(command, data_files=self.pattern) | resources)
        return run(command, *files, **flags, **own)

    def _settings_for(self, command: str, **more: Any) -> dict[str, Any]:
        """Some flags of a search end in 1."""
        flags = flags_of(command)
        return {name + "1" * (spelling(name) not in flags): value for name, value in (self._settings | more).items()}


def given(keywords: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if value is not None}


def pattern_of(name: str) -> tuple[str, str]:
    """Any prefix, and an absolute path."""
    if name.startswith(LIST):
        return LIST, absolute(name.removeprefix(LIST))
    path = absolute(name)
    return "", os.path.join(path, "*.sft") if os.path.isdir(path) else path


def simulate(
    folder: Path | None = None,
    *,
    sources: Source | Iterable[Source] | Path | None = None,
    noise_sfts: Data | Path | None = None,
    device: str | int | None = None,
    threads: int | None = None,
    **flags: Any,
) -> Data:
    """Writes SFTs of noise, lines and signals, and opens them. Without a `folder` they are temporary.

    A source has the keywords of `two_f`, with `h0`, `cosi`, and optionally `psi` and `phi0`. The other keywords are the
    flags of `chirpless simulate`: `ifos`, `sqrt_sx`, `fmin`, `band`, `start_time`, `duration`, `rand_seed` and more.
    `noise_sfts` adds the signals to copies of those data.
    """
    scratch = Scratch()
    folder = scratch.file("sfts", folder)
    written = run(
        "simulate",
        injectionSources=sources,
        noiseSFTs=noise_sfts.pattern if isinstance(noise_sfts, Data) else noise_sfts,
        **flags,
        outSFTdir=short(folder),
        json=True,
    )
    data = Data.open([os.path.join(folder, name) for name in written["files"]], device=device, threads=threads)
    data._scratch = scratch
    return data
