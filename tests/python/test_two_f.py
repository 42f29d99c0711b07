import multiprocessing
import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from conftest import BINARY, NOISE, PULSAR, START

import chirpless
from chirpless import Data, FileError, InputError
from chirpless._progress import Progress


def test_it_broadcasts_and_equals_a_coherent_search(data: Data) -> None:
    grid = {"freq": 100.005, "freq_band": 2e-5, "d_freq": 2e-6, "n_cand1": 8}
    toplist = data.search(**PULSAR | grid, t_stack=4 * 86400, recalc_toplist_stats=True)
    frame = pd.DataFrame(toplist)
    values = data.two_f(**frame[["freq", "alpha", "delta", "f1dot"]], ref_time=START)
    # The search estimates the noise weights in a wider band, which changes 2F by up to 0.3%.
    assert values == pytest.approx(toplist["<2Fr>"], rel=0.01) and values[0] > 300

    table = data.two_f(**PULSAR | {"freq": toplist["freq"][::-1, None], "delta": [0, 0.5, -1]})
    assert table.shape == (8, 3) and table[::-1, 1] == pytest.approx(values, rel=1e-5)
    assert isinstance(data.two_f(**PULSAR), float)
    assert data.two_f(**PULSAR | {"freq": np.empty((0, 2))}).shape == (0, 2)


def test_each_parameter_of_a_binary_counts(data: Data) -> None:
    assert data.two_f(**BINARY) > 600
    for name in BINARY.keys() - {"freq", "ref_time"}:
        wrong = BINARY[name] + 20_000 if name in ("orbit_tp", "orbit_period") else BINARY[name] * 0.1
        assert data.two_f(**BINARY | {name: wrong}) < 500, name
    isolated = data.two_f(**PULSAR, orbit_asini=[0], orbit_period=1e5, orbit_tp=START)
    assert isolated == pytest.approx([data.two_f(**PULSAR)], rel=1e-5)


def test_it_takes_the_notations_of_the_flags(data: Data) -> None:
    moment = datetime(2023, 6, 5, 11, 33, 2, tzinfo=UTC)
    for ref_time in (moment, "2023-06-05T11:33:02", np.int64(START)):
        written = {"alpha": "57.29577951308232deg", "delta": "28:38:52.4031", "ref_time": ref_time}
        assert data.two_f(**PULSAR | written) == pytest.approx(data.two_f(**PULSAR), rel=1e-5)


def test_settings_hold_for_two_f_and_for_searches(data: Data) -> None:
    assert data.detectors == ["H1", "L1"] and data.span == (START, START + 4 * 86400)
    half = Data.open(data.pattern, max_start_time=START + 2 * 86400, assume_sqrt_sx=8e-24, device="cpu", threads=1)
    assert half.span == (START, START + 2 * 86400)
    assert half.two_f(**PULSAR) == pytest.approx(data.two_f(**PULSAR) / 8, rel=0.2)
    toplist = half.search(**PULSAR, t_stack=4 * 86400, recalc_toplist_stats=True)
    assert toplist[0]["<2Fr>"] == pytest.approx(half.two_f(**PULSAR), rel=2e-3)
    with pytest.raises(InputError, match="change min_start_time or max_start_time$"):
        Data.open(data.pattern, min_start_time="2024-01-01")


class Quantity(float):
    to_value = float


@pytest.mark.parametrize(
    ("change", "error", "text"),
    [
        ({"freq": [100, np.nan]}, InputError, r"freq must be a frequency above 0, but is nan at \[1\]"),
        ({"delta": 58.8}, InputError, "delta must be in radians"),
        ({"alpha": "north"}, InputError, "alpha must be an angle"),
        ({"freq": 300}, InputError, "needs the band"),
        ({"freq": [100, 100], "f1dot": [0, 0, 0]}, InputError, r"freq \(2,\), f1dot \(3,\)"),
        ({"freq": np.ones((10**5, 1)), "f1dot": np.ones(10**5)}, InputError, "over 10,000,000 templates"),
        ({"ref_time": 60100}, InputError, "MJD"),
        ({"ref_time": START + 315_964_782}, InputError, "Unix"),
        ({"ref_time": [START]}, TypeError, "one time"),
        ({"f1dot": None}, TypeError, "f1dot must be a real number"),
        ({"freq": np.float32(100.005)}, TypeError, "freq must be float64"),
        ({"alpha": Quantity(1)}, TypeError, "plain numbers"),
        ({"orbit_asini": 1}, TypeError, "also needs orbit_period and orbit_tp"),
        (BINARY | {"orbit_ecc": 1}, InputError, "^orbit_ecc takes"),
        (BINARY | {"orbit_tp": 60100.5}, InputError, "MJD"),
    ],
)
def test_bad_input_is_named(data: Data, change: dict[str, Any], error: type[Exception], text: str) -> None:
    with pytest.raises(error, match=text):
        data.two_f(**PULSAR | change)


def test_files_are_found_or_named(monkeypatch: pytest.MonkeyPatch) -> None:
    expected = chirpless.simulate("my sfts", **NOISE).two_f(**PULSAR)
    opened = [Data.open(sfts) for sfts in ("my sfts/*.sft", Path("my sfts"), Path("my sfts").glob("*.sft"))]
    assert opened[0].pattern == "my sfts/*.sft"
    monkeypatch.chdir("my sfts")
    assert [data.two_f(**PULSAR) for data in opened] == [expected] * 3

    Path("text.sft").write_text("not an SFT, but long enough to hold the header of one")
    with pytest.raises(InputError, match=r"text\.sft"):
        Data.open("text.sft")
    with pytest.raises(FileError, match="no file matches"):
        Data.open("*.absent")
    with pytest.raises(InputError, match="^device takes"):
        Data.open("H*.sft", device="tpu")
    with pytest.raises(chirpless.DeviceError, match="GPU"):
        Data.open("H*.sft", device=63).two_f(**PULSAR)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_processes_can_share_data(data: Data) -> None:
    expected = data.two_f(**PULSAR)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda _: data.two_f(**PULSAR), range(8))) == [expected] * 8
    assert pickle.loads(pickle.dumps(data)).two_f(**PULSAR) == expected
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(data.two_f(**PULSAR)))
    child.start()
    sender.close()
    child.join()
    assert receiver.recv() == pytest.approx(expected, rel=1e-3)


def test_ctrl_c_ends_a_long_call(data: Data, monkeypatch: pytest.MonkeyPatch) -> None:
    data, fractions = Data.open(data.pattern, device="cpu", threads=1), []

    def show(_: Progress, fraction: float) -> None:
        fractions.append(fraction)
        if fraction > 0:
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(Progress, "__call__", show)
    # A shell starts a background job with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        data.two_f(**BINARY | {"delta": np.linspace(-1, 1, 500_000)})
    monkeypatch.undo()
    assert 0 < fractions[-1] < 1 and data.two_f(**BINARY) > 300
