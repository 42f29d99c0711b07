from collections.abc import Callable
from typing import Final, Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = ["MAX_TEMPLATES", "MAX_THREADS", "VERSION", "Data", "Failure", "parse", "read_toplist", "table_of"]

MAX_TEMPLATES: Final[int]
MAX_THREADS: Final[int]
VERSION: Final[str]

class Failure(Exception):
    """Its arguments are the error's kind and its message."""

@final
class Data:
    def __new__(cls, pattern: str, device: str, threads: int) -> Self: ...
    def two_f(self, rows: NDArray[np.float64], reference_time: str, show: Callable[[float], None]) -> bytearray: ...

def parse(kind: str, text: str) -> float | None: ...
def read_toplist(path: str) -> tuple[list[str], bytearray, float | None, str | None]: ...
def table_of(command: str, json: bytes) -> str: ...
