import copy
import gc
import io
import os
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from conftest import NOISE, PULSAR, START

import chirpless
from chirpless import ChirplessWarning, Data, FileError, InputError, Toplist
from chirpless._progress import Progress

EXAMPLES = sorted((Path(__file__).parents[2] / "docs/examples/python").glob("*.py"))
SEARCH: dict[str, Any] = PULSAR | {
    "freq": 100,
    "freq_band": 0.01,
    "d_freq": 5e-6,
    "segment_list": START + 86400 * np.array([[0, 1], [1, 2], [2, 3], [3, 4]]),
    "fstat_method": "ResampBest",
    "n_cand1": 50,
}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
@pytest.mark.filterwarnings("ignore::chirpless.ChirplessWarning")
def test_example(example: Path) -> None:
    runpy.run_path(str(example))


def test_the_wheel_has_the_executable_and_true_stubs() -> None:
    command = Path(sysconfig.get_path("scripts"), "chirpless")
    assert subprocess.check_output([command, "--version"], text=True) == f"chirpless {chirpless.__version__}\n"
    assert not command.read_bytes().startswith(b"#!")
    package = Path(chirpless.__file__).parent
    assert (package / "py.typed").exists()
    stubs = (package / "_core.pyi").read_text()
    assert all(f'"{name}"' in stubs for name in chirpless._core.__all__)


def test_results_are_tables_and_files(data: Data) -> None:
    toplist = data.search(**SEARCH, output="toplist.txt")
    assert len(toplist) == 50 and toplist.ref_time == START and toplist.details["segments"] == 4
    assert toplist[0]["freq"] == pytest.approx(100.005, abs=5e-6) and (np.diff(toplist["<2F>"]) <= 0).all()
    frame = pd.DataFrame(toplist)
    assert frame.equals(pd.DataFrame(Toplist.open("toplist.txt").columns))
    assert sorted(map(tuple, frame.to_numpy())) == sorted(map(tuple, np.loadtxt("toplist.txt", comments="%")))
    assert "Toplist of 50 rows" in repr(toplist)

    # The same call can be repeated, and no other replaces its file unasked.
    data.search(**SEARCH, output="toplist.txt")
    with pytest.raises(InputError, match="overwrite=True"):
        data.search(**SEARCH | {"n_cand1": 5}, output="toplist.txt")

    best = toplist["<2F>"] == toplist["<2F>"].max()
    for chosen in (toplist[best], frame[best], toplist[0], PULSAR):
        followed = toplist.follow_up(chosen)
        assert followed["verdict"].tolist() == ["confirmed"] and followed[0]["reason"]
        assert abs(followed[0]["h0"] - 5e-25) < 3 * followed[0]["h0_error"]

    # The segment list is in the header, so the command needs nothing else.
    assert chirpless.run("cluster", "toplist.txt", json=True)["clusters"][0]["rank"] == 1


def test_grids_transients_pulsars_and_posteriors(data: Data) -> None:
    two_f = data.two_f(**PULSAR)
    grid = data.fstat(**PULSAR, freq_band=1e-5, d_freq=1e-6)
    assert grid["2F"] == pytest.approx(data.two_f(**PULSAR | {"freq": grid["freq"]}), rel=5e-3, abs=0.2)
    assert len(grid) > 9 and len(data.fstat(**PULSAR, two_f_threshold=1e4)["2F"]) == 0
    windows = {"transient_window_type": "rect", "transient_tau": 86400, "transient_tau_band": 3 * 86400}
    [best] = data.fstat(**PULSAR, **windows)
    assert best["f1dot"] == -1e-10 and best["maxTwoF"] == pytest.approx(two_f, rel=0.02)

    mean, sigma = data.predict(freq=100.005, alpha=1, delta=0.5, h0=5e-25, cosi=0.3, psi=0)
    assert abs(two_f - mean) < 3 * sigma < mean / 3

    timing = "PSRJ J1\nRAJ 3:49:10.98708\nDECJ 28:38:52.4031\nF0 50.0025\nF1 -5e-11\nPEPOCH 60100.48207389\nUNITS TDB\n"
    Path("J1.par").write_text(timing)
    [pulsar] = data.pulsars("J1.par")
    assert pulsar["name"] == "J1" and abs(pulsar["h0"] - 5e-25) < 3 * pulsar["h0Error"]

    toplist = data.search(**SEARCH)
    later = data.fstat(**PULSAR | {"freq": 100.004, "ref_time": START + 10**7})
    assert toplist.follow_up(later[:1])[0]["start_freq"] == pytest.approx(100.005, abs=1e-9)
    for samples in (toplist.posterior(), toplist.posterior(PULSAR)):
        assert samples.details["isConverged"] and abs(samples["h0"].mean() - 5e-25) < 3 * samples["h0"].std()


def test_temporary_files_last_as_long_as_they_are_needed() -> None:
    data = chirpless.simulate(**NOISE)
    folder, toplist = Path(data.pattern.split(";")[0]).parent, data.search(**SEARCH)
    del data
    gc.collect()
    assert toplist.cluster(drop=[])["members"].sum() == 50
    path = Path(toplist.path)
    del toplist
    assert not folder.exists() and not path.exists() and os.listdir() == []


@pytest.mark.parametrize(
    ("change", "error", "text"),
    [
        ({"freq_bnd": 1}, TypeError, "no keyword 'freq_bnd'; did you mean 'freq_band'"),
        ({"FreqBand": 1}, TypeError, "two values for 'freq_band'"),
        ({"d_freq": None}, InputError, "^[^-]*d_freq"),
        ({"n_cand1": 2.5}, InputError, "^n_cand1 takes"),
        ({"freq": object()}, TypeError, "freq cannot be a"),
        ({"delta": None}, TypeError, "both alpha and delta"),
        ({"segment_list": "a--device.txt"}, FileError, r"cannot read a--device\.txt"),
        ({"output": "absent/toplist.txt"}, FileError, "absent"),
        ({"device": 63}, chirpless.DeviceError, "GPU"),
    ],
)
def test_bad_input_is_named(data: Data, change: dict[str, Any], error: type[Exception], text: str) -> None:
    with pytest.raises(error, match=text):
        data.search(**SEARCH | change)


def test_a_warning_points_at_the_caller(data: Data) -> None:
    with pytest.warns(ChirplessWarning, match="d_freq") as caught:
        data.search(**SEARCH | {"d_freq": 1e-4})
    assert caught[0].filename == __file__


def test_ctrl_c_leaves_a_checkpoint(data: Data, monkeypatch: pytest.MonkeyPatch) -> None:
    def show(_: Progress, fraction: float, detail: str) -> None:
        if fraction > 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "__call__", show)
    whole_sky = SEARCH | {"alpha": None, "delta": None, "grid_type1": 1, "d_alpha": 0.01, "d_delta": 0.01}
    with pytest.raises(KeyboardInterrupt):
        data.search(**whole_sky, fname_chk_point="search.cpt", output="toplist.txt")
    assert os.listdir() == ["search.cpt"]
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_the_bar_is_drawn_only_on_a_terminal(monkeypatch: pytest.MonkeyPatch) -> None:
    for is_terminal in (True, False):
        screen = io.StringIO()
        monkeypatch.setattr(screen, "isatty", lambda answer=is_terminal: answer)
        monkeypatch.setattr(sys, "stderr", screen)
        with Progress("search") as show:
            show(0.25, "3 s left")
            if show._bar is not None:
                show._bar.refresh()
        assert ("search  25%" in screen.getvalue()) == is_terminal


def test_a_copy_keeps_its_files_and_settings_reach_every_command() -> None:
    flags = {"ifos": "H1", "sqrt_sx": 1e-23, "fmin": 99.9, "band": 0.2, "start_time": START, "duration": 86400}
    kept = copy.deepcopy(chirpless.simulate(**flags, rand_seed=1))
    data = chirpless.Data.open(kept.pattern, device="cpu", threads=1, assume_sqrt_sx=1e-23)
    assert data.predict(alpha=1, delta=0.5, h0=1e-24, cosi=1, psi=0)[0] > 100
    Path("J1.par").write_text("RAJ 1:00:00\nDECJ 2:00:00\nF0 50\nPEPOCH 60100\nUNITS TDB\n")
    assert data.pulsars("J1.par")[0]["verdict"] == "not-detected"
