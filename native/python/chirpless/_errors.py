"""The exceptions and the warning."""

import os
import sys
import warnings


class ChirplessError(Exception):
    """The base of this package's exceptions."""


class InputError(ChirplessError, ValueError):
    """An argument or a file's content is wrong, so another try would fail too."""


class FileError(ChirplessError, OSError):
    """A file cannot be found, read or written."""


class DeviceError(ChirplessError, RuntimeError):
    """The chosen GPU is absent, has failed or is out of memory."""


class ChirplessWarning(UserWarning):
    """Something is doubtful in the input or the result."""


ERROR_OF_KIND = {"input": InputError, "file": FileError, "device": DeviceError}


def warn(message: str) -> None:
    """Attributes the warning to the line that called this package."""
    level, folder = 1, os.path.dirname(__file__)
    while os.path.dirname(sys._getframe(level).f_code.co_filename) == folder:
        level += 1
    warnings.warn(message, ChirplessWarning, stacklevel=level + 1)
