"""Rows with named columns."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

Row = dict[str, Any]
ROWS_SHOWN = 5
NAME_OF_HEADING = {"Freq": "freq", "Alpha": "alpha", "Delta": "delta"} | {f"fkdot[{k}]": f"f{k}dot" for k in (1, 2, 3)}


class Table(Sequence[Row]):
    """`table["freq"]` is a column, `table[0]` a row, and `table[mask]` a smaller table. `pandas.DataFrame` takes it."""

    def __init__(self, columns: Mapping[str, NDArray[Any]], ref_time: float | None = None) -> None:
        self.columns = dict(columns)
        self.ref_time = ref_time
        """The GPS time at which its frequencies hold."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __iter__(self) -> Iterator[Row]:
        rows = zip(*(column.tolist() for column in self.columns.values()))
        return (dict(zip(self.columns, row)) for row in rows)

    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: slice | list[int] | NDArray[Any]) -> "Table": ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self.columns:
                raise KeyError(f"there is no column {key!r}; the columns are {', '.join(self.columns)}")
            return self.columns[key]
        if isinstance(key, int | np.integer):
            if not -len(self) <= key < len(self):
                raise IndexError(f"there is no row {key} among {len(self)}")
            return {name: column[key].item() for name, column in self.columns.items()}
        return Table({name: column[key] for name, column in self.columns.items()}, self.ref_time)

    def __repr__(self) -> str:
        cells = [[name, *map(str, column[:ROWS_SHOWN].tolist())] for name, column in self.columns.items()]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
        return "\n".join([f"{type(self).__name__} of {len(self)} rows", *map("  ".join, zip(*padded))])


def columns_of_csv(text: str) -> dict[str, NDArray[Any]]:
    """Reads a command's table without its provenance, which can be longer than the csv module allows."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    columns = zip(*csv.reader(io.StringIO(text)))
    return {name: column_of(name, cells) for name, *cells in columns if name != "provenance"}


def read_fstat(path: str) -> Table:
    """Reads a table of `fstat`, whose last comment before the rows has the headings, some with units."""
    with open(path, encoding="utf-8") as file:
        *header, last = takewhile(lambda line: line.startswith("%%"), file)
    [ref_time] = re.findall(r"^%% reference time: (.*)", "".join(header), re.MULTILINE)
    names = [NAME_OF_HEADING.get(name, name) for name in re.sub(r"%%|\[[A-Za-z]+\]", " ", last).split()]
    with warnings.catch_warnings(action="ignore"):
        rows = np.loadtxt(path, comments="%", ndmin=2, encoding="utf-8")
    return Table(dict(zip(names, rows.reshape(-1, len(names)).T)), float(ref_time))


def column_of(name: str, cells: list[str]) -> NDArray[Any]:
    if name in ("name", "file", "verdict", "mark", "reason", "caveat"):
        return np.array(cells, dtype=str)
    return np.array([cell or "nan" for cell in cells], dtype=float)
