"""What the commands give, and the steps that follow a search."""

import csv
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._command import python_errors, run
from ._errors import InputError, warn
from ._files import Scratch, absolute, short
from ._flags import Path, with_defaults
from ._table import Table, columns_of_csv


@dataclass(frozen=True)
class Plan:
    """The most sensitive search that fits a time budget. `Data.search` runs it."""

    settings: dict[str, str]
    """The search's keywords, without its segments."""
    segments: NDArray[np.float64] = field(repr=False)
    """The GPS start and end of each."""
    templates: int
    seconds: float
    """The expected run time on this device."""
    depth: float
    """The expected sensitivity depth at 90% confidence, in 1/√Hz."""
    details: dict[str, Any] = field(repr=False)
    """What `chirpless plan --json` prints."""


class Result(Table):
    """A table that a command wrote. It stands for its file wherever a path is expected.

    Without `output=` that file is temporary, and is deleted with the last result that needs it.
    """

    def __init__(self, table: Table, path: str, details: dict[str, Any], needs: object) -> None:
        super().__init__(table.columns, table.ref_time)
        self.path = path
        self.details = details
        """What the command prints with `--json`."""
        self._needs = needs

    def __fspath__(self) -> str:
        return short(self.path)


class Toplist(Result):
    """The candidates of a search, best first, with the columns of its result file."""

    _resources: Mapping[str, Any]

    @classmethod
    def open(cls, path: Path) -> Self:
        """Reads a result file of chirpless or HierarchSearchGCT. Later steps find the data through its header."""
        return cls._read(absolute(path), {}, None, {})

    @classmethod
    def _read(cls, path: str, details: dict[str, Any], needs: object, resources: Mapping[str, Any]) -> Self:
        with python_errors():
            headings, rows, ref_time, warning = _core.read_toplist(path)
        if warning:
            warn(warning)
        table = Table(dict(zip(headings, np.frombuffer(rows).reshape(-1, len(headings)).T)), ref_time)
        toplist = cls(table, path, details, needs)
        toplist._resources = resources
        return toplist

    def cluster(self, *, output: Path | None = None, **flags: Any) -> "Toplist":
        """Groups the templates into distinct candidates, and marks the doubtful ones.

        The keywords are the flags of `chirpless cluster`, such as `lines` and `drop=["line", "detector"]`.
        """
        scratch = Scratch()
        path = output_path(scratch, "candidates.txt", output)
        details = self._run("cluster", flags, output=short(path), json=True)
        return Toplist._read(path, details, (self, scratch), self._resources)

    def follow_up(self, candidates: Any = None, *, output: Path | None = None, **flags: Any) -> Result:
        """Follows candidates up to full coherence, and gives each a verdict and parameters with errors.

        `candidates` replaces this toplist's: a table or DataFrame with freq, alpha, delta and f1dot, or a file.
        The keywords are the flags of `chirpless follow-up`, such as `top`, `sky_radius` and `false_alarm`.
        """
        scratch = Scratch()
        result = self._study("follow-up", flags | {"candidates": file_of(candidates, scratch)}, scratch, output)
        result.columns["reason"] = np.array([own["reason"] for own in result.details["candidates"]], dtype=str)
        return result

    def sensitivity(self, *, output: Path | None = None, **flags: Any) -> Result:
        """Sets upper limits on h0 by injecting signals, with a row for each frequency band.

        The keywords are the flags of `chirpless sensitivity`, such as `injections`, `distance` and `follow_up`.
        """
        return self._study("sensitivity", flags, Scratch(), output)

    def posterior(self, candidate: Any = None, *, output: Path | None = None, **flags: Any) -> Result:
        """Samples the posterior of the best candidate, or of a given row, and gives equally weighted samples.

        The keywords are the flags of `chirpless posterior`, such as `follow_up`, `prior=["sky=0"]` and `seed`.
        """
        scratch = Scratch()
        path = scratch.file("samples.txt", output)
        details = self._run("posterior", flags, candidates=file_of(candidate, scratch), output=short(path), json=True)
        names = ["freq" if own["name"] == "frequency" else own["name"] for own in details["parameters"]]
        table = Table(dict(zip(names, np.transpose(details.pop("samples")))), details["referenceTime"])
        return Result(table, path, details, (self, scratch))

    def report(self, output: Path, **flags: Any) -> None:
        """Writes an HTML report. The keywords are the flags of `chirpless report`, such as `follow_up`."""
        self._run("report", flags, output=short(absolute(output)))

    def _study(self, command: str, flags: dict[str, Any], scratch: Scratch, output: Path | None) -> Result:
        path = output_path(scratch, f"{command}.json", output)
        self._run(command, flags, output=short(path))
        with open(path, "rb") as file:
            text = file.read()
        details = json.loads(text)
        table = Table(columns_of_csv(_core.table_of(command, text)), details["referenceTime"])
        return Result(table, path, details, (self, scratch))

    def _run(self, command: str, flags: dict[str, Any], **own: Any) -> Any:
        return run(command, self, **with_defaults(flags, self._resources), **own)


def output_path(scratch: Scratch, name: str, chosen: Path | None) -> str:
    path = scratch.file(name, chosen)
    if path.lower().endswith(".csv"):
        raise InputError("later steps cannot read a CSV output; choose another name, or use pandas' to_csv")
    return path


def file_of(candidates: Any, scratch: Scratch) -> Path | None:
    """Takes a file, rows, columns or one row."""
    if isinstance(candidates, str | PathLike | None) and not isinstance(candidates, Table):
        return candidates
    path = scratch.file("candidates.csv")
    if isinstance(candidates, Table) and candidates.ref_time is not None:
        candidates = candidates.columns | {"refTime": f"{candidates.ref_time}GPS"}
    if hasattr(candidates, "keys"):
        names = list(candidates.keys())
        rows = zip(*np.broadcast_arrays(*(np.atleast_1d(candidates[name]) for name in names)))
        candidates = [dict(zip(names, row)) for row in rows]
    if not isinstance(candidates, Sequence) or not all(isinstance(row, Mapping) for row in candidates):
        raise TypeError("candidates must be a file or a table with named columns")
    if not candidates:
        raise InputError("the table of candidates is empty")
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, candidates[0])
        writer.writeheader()
        writer.writerows(candidates)
    return path
