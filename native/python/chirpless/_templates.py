"""The arguments of `two_f` as rows of numbers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import InputError
from ._flags import refuse_units, text_of

LARGEST = np.finfo(float).max
FINITE = (-LARGEST, LARGEST, "finite")
# The columns in the extension module's order, with their ranges. The library checks an orbit's further.
COLUMNS = {
    "freq": (np.finfo(float).tiny, LARGEST, "a frequency above 0"),
    "alpha": (-math.tau, math.tau, "in radians, from -2π to 2π"),
    "delta": (-math.pi / 2, math.pi / 2, "in radians, from -π/2 to π/2"),
    "f1dot": FINITE,
    "f2dot": FINITE,
    "f3dot": FINITE,
    "orbit_asini": FINITE,
    "orbit_period": FINITE,
    "orbit_tp": (-(2**31), 2**31, "in GPS seconds"),
    "orbit_ecc": FINITE,
    "orbit_argp": FINITE,
}
LOWEST, HIGHEST = (np.array([limits[side] for limits in COLUMNS.values()]) for side in (0, 1))
NAMES = list(COLUMNS)
PRECISE = ("freq", "orbit_period", "orbit_tp")


def rows_of(data: _core.Data, isolated: list[Any], orbit: list[Any]) -> NDArray[np.float64]:
    """Broadcasts the values, and stacks them along a last axis."""
    arrays = [array_of(data, name, value) for name, value in zip(NAMES, isolated + completed(orbit))]
    try:
        shape = np.broadcast(*arrays).shape
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in zip(NAMES, arrays) if array.ndim)
        raise InputError(f"these shapes cannot be broadcast together: {shapes}") from None
    if math.prod(shape) > _core.MAX_TEMPLATES:
        raise InputError(
            f"the shape {shape} has over {_core.MAX_TEMPLATES:,} templates; make several calls, or use search"
        )
    rows = np.empty((*shape, len(arrays)))
    for column, array in enumerate(arrays):
        rows[..., column] = array
    is_valid = (rows >= LOWEST[: len(arrays)]) & (rows <= HIGHEST[: len(arrays)])
    if not is_valid.all():
        place = np.unravel_index(np.argmin(is_valid), rows.shape)
        name, index = NAMES[place[-1]], f" at {list(map(int, place[:-1]))}" if shape else ""
        raise InputError(f"{name} must be {COLUMNS[name][2]}, but is {rows[place]}{index}")
    return rows


def completed(orbit: list[Any]) -> list[Any]:
    if all(value is None for value in orbit):
        return []
    if missing := [name for name, value in zip(NAMES[-5:-2], orbit) if value is None]:
        raise TypeError(f"an orbit also needs {' and '.join(missing)}")
    return [0.0 if value is None else value for value in orbit]


def array_of(data: _core.Data, name: str, value: Any) -> NDArray[Any]:
    refuse_units(name, value)
    if isinstance(value, str) and name == "orbit_tp":
        return np.asarray(data.time(name, value))
    if isinstance(value, str) and name in ("alpha", "delta", "orbit_argp"):
        text, value = value, _core.parse_angle(value, name == "alpha")
        if value is None:
            raise InputError(f"{name} must be an angle such as '68.75deg' or '4:35:01', but is {text!r}")
    array = np.asarray(value)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be a real number or an array of them, not {value!r:.60}")
    if name in PRECISE and array.dtype.kind == "f" and array.itemsize < 8:
        raise TypeError(f"{name} must be float64; {array.dtype} has rounded it by more than a signal's peak is wide")
    if name == "orbit_tp" and array.size and abs(array.flat[0]) < 2**31:
        data.time(name, text_of(name, array.flat[0]))
    return array
