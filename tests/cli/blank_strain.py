"""Writes blank_strain.hdf5.gz: a file in GWOSC's layout whose values the tests fill in. Needs h5py.

Each value is stored plainly, as a run of one letter that the tests search for.
"""

import gzip
import io
from pathlib import Path

import h5py
import numpy

SECONDS, RATE = 64, 256


def blank(letter: bytes, kind: str, count: int) -> numpy.ndarray:
    return numpy.frombuffer(letter * numpy.dtype(kind).itemsize * count, kind)


stored = io.BytesIO()
with h5py.File(stored, "w", libver="earliest") as file:
    file["meta/Detector"] = numpy.bytes_("ZZ")
    file["strain/Strain"] = blank(b"Q", "<f8", SECONDS * RATE)
    file["strain/Strain"].attrs.update(Xstart=blank(b"W", "<i8", 1)[0], Xspacing=1 / RATE)
    file["quality/simple/DQmask"] = blank(b"J", "<u4", SECONDS)
    file["quality/simple/DQShortnames"] = numpy.array([b"DATA", b"CBC_CAT1", b"CBC_CAT2"], "S10")
Path(__file__).with_suffix(".hdf5.gz").write_bytes(gzip.compress(stored.getvalue(), mtime=0))
