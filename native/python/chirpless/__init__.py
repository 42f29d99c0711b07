"""A search for continuous gravitational waves that runs on any GPU.

    data = chirpless.Data.open("sfts/*.sft")
    two_f = data.two_f(freq=numpy.linspace(100, 100.001, 1000), alpha=1.2, delta=0.4, ref_time=1370000000)
    toplist = data.search(data.plan(freq=100, freq_band=0.05, budget="10min"))
    followed = toplist.cluster().follow_up(top=10)

Times are GPS seconds, angles are equatorial radians, and frequencies are the wave's, in Hz.
"""

from ._command import run
from ._core import VERSION as __version__
from ._data import Data, simulate
from ._errors import ChirplessError, ChirplessWarning, DeviceError, FileError, InputError
from ._results import Plan, Result, Toplist
from ._table import Table

__all__ = [
    "ChirplessError",
    "ChirplessWarning",
    "Data",
    "DeviceError",
    "FileError",
    "InputError",
    "Plan",
    "Result",
    "Table",
    "Toplist",
    "__version__",
    "run",
    "simulate",
]
