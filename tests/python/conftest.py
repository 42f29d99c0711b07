from typing import Any

import pytest

import chirpless

START = 1_370_000_000
NOISE: dict[str, Any] = {
    "ifos": ["H1", "L1"],
    "sqrt_sx": 4e-24,
    "fmin": 99.8,
    "band": 0.4,
    "start_time": START,
    "duration": 4 * 86400.0,
    "rand_seed": 1,
}
PULSAR: dict[str, Any] = {"freq": 100.005, "alpha": 1.0, "delta": 0.5, "f1dot": -1e-10, "ref_time": START}
# No two of its values could be swapped.
BINARY: dict[str, Any] = PULSAR | {
    "freq": 99.95,
    "f2dot": 1e-15,
    "f3dot": -1e-20,
    "orbit_asini": 0.8,
    "orbit_period": 250_000,
    "orbit_tp": START + 30_000.5,
    "orbit_ecc": 0.1,
    "orbit_argp": 2.0,
}


@pytest.fixture(scope="session")
def data() -> chirpless.Data:
    return chirpless.simulate(sources=[own | {"h0": 5e-25, "cosi": 0.3} for own in (PULSAR, BINARY)], **NOISE)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
