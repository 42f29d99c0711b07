from collections.abc import Callable
from typing import Final, Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = ["MAX_TEMPLATES", "VERSION", "Data", "Failure", "parse_angle", "read_toplist", "table_of"]

MAX_TEMPLATES: Final[int]
VERSION: Final[str]

class Failure(Exception):
    """Its arguments are the error's kind and its message."""

@final
class Data:
    def __new__(cls, pattern: str, flags: list[str]) -> Self: ...
    @property
    def detectors(self) -> list[str]: ...
    @property
    def span(self) -> tuple[float, float]: ...
    def time(self, keyword: str, text: str) -> float: ...
    def two_f(self, rows: NDArray[np.float64], reference_time: str, show: Callable[[float], None]) -> bytearray: ...

def parse_angle(text: str, is_right_ascension: bool) -> float | None: ...
def read_toplist(path: str) -> tuple[list[str], bytearray, float | None, str | None]: ...
def table_of(command: str, json: bytes) -> str: ...
