"""Runs the `chirpless` executable of this package.

Its commands own their process: they catch signals, checkpoint, and survive a GPU driver's crash only by being run again.
"""

import errno
import functools
import importlib.metadata
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import _core
from ._errors import ERROR_OF_KIND, ChirplessError, InputError, warn
from ._flags import Path, arguments, in_python_terms, spelling
from ._progress import Progress


def run(command: str, /, *files: Path, **flags: Any) -> Any:
    """Runs any command, and returns what it prints: as text, or parsed if `json=True`.

    chirpless.run("make-sfts", "strain/H1.hdf5", start_freq=99.8, band=0.4, sft_write_path="sfts")
    """
    known = flags_of(command) if flags else {}
    names = [os.path.join(os.curdir, name) if name.startswith("-") else name for name in map(os.fsdecode, files)]
    printed = execute(command, [*names, *arguments(command, flags, known)], known)
    return json.loads(printed) if flags.get("json") else printed


@contextmanager
def python_errors() -> Iterator[None]:
    """Raises the errors of the extension module as those of a command."""
    try:
        yield
    except _core.Failure as failure:
        kind, message = failure.args
        message = in_python_terms(message, flags_of("search")).replace("_start_time1", "_start_time")
        raise ERROR_OF_KIND[kind](message) from None


@functools.cache
def executable() -> str:
    for file in importlib.metadata.files("chirpless") or []:
        if file.name in ("chirpless", "chirpless.exe") and os.path.isfile(path := str(file.locate())):
            return path
    raise ChirplessError("the chirpless executable is missing; install the package again with pip")


@functools.cache
def flags_of(command: str) -> dict[str, str]:
    """The flags in the command's help and those of a search, which many commands take, by their spelling."""
    listed = re.findall(r"^ {2,6}(?:-\w, )?--([\w-]+)", execute(command, ["--help"], {}), re.MULTILINE)
    own = {spelling(flag): flag for flag in listed}
    return own if command == "search" else flags_of("search") | own


def execute(command: str, args: list[str], flags: dict[str, str]) -> str:
    with tempfile.TemporaryFile() as printed, start([*command.split(), *args], printed) as process:
        try:
            error = listen(process, command, flags)
        except BaseException:
            stop(process)
            raise
        status = process.wait()
        printed.seek(0)
        text = printed.read().decode(errors="replace")
    if status != 0:
        raise error or ChirplessError(f"{command} ended with status {status}\n{text}".strip())
    return text


def start(args: list[str], stdout: Any) -> subprocess.Popen[bytes]:
    environment = os.environ | {"CHIRPLESS_JSON_MESSAGES": "1"}
    try:
        # In a session of its own it gets Ctrl-C only from `stop`. A second signal would skip its checkpoint.
        return subprocess.Popen(
            [executable(), *args],
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )
    except OSError as error:
        if error.errno != errno.E2BIG:
            raise
        raise InputError("a list or table is too long for a command line; name a file that holds it") from None


def listen(process: subprocess.Popen[bytes], command: str, flags: dict[str, str]) -> Exception | None:
    """Shows the process's progress and warnings until it ends, and returns the error that it reported."""
    error, others = None, []
    with Progress(command) as show:
        for line in process.stderr or []:
            try:
                message = json.loads(line)
            except ValueError:
                message = None
            match message:
                case {"fraction": float(fraction), "task": task}:
                    show(fraction, task)
                case {"note": note} if note.startswith("warning: "):
                    warn(in_python_terms(note.removeprefix("warning: "), flags))
                case {"error": text, "kind": kind}:
                    error = ERROR_OF_KIND[kind](in_python_terms(text, flags))
                case None:
                    others.append(line.decode(errors="replace"))
    if error is None and others and process.wait() != 0:
        return ChirplessError(f"{command} ended with status {process.returncode}\n{''.join(others)}".strip())
    return error


def stop(process: subprocess.Popen[bytes]) -> None:
    """Lets the process write its checkpoint, unless Ctrl-C is pressed again."""
    process.terminate()
    try:
        process.communicate()
    finally:
        process.kill()
