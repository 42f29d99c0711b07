"""The progress bar."""

import sys
from typing import Any, Self


class Progress:
    """A bar on a terminal or in a notebook. It costs nothing until its first update."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._bar: Any = None

    def __call__(self, fraction: float, detail: str = "") -> None:
        if self._bar is None:
            if sys.stderr is None or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
                return
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
            self._bar = tqdm(desc=self._task, total=1.0, leave=False, delay=0.5, miniters=0, bar_format=layout)
        self._bar.set_postfix_str(detail, refresh=False)
        self._bar.update(min(fraction, 1.0) - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
