"""The files that results live in."""

import os
import shutil
import tempfile
import weakref

from ._flags import Path


class Scratch:
    """A temporary folder, which lasts as long as anything refers to this."""

    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp(prefix="chirpless-")
        weakref.finalize(self, remove, self.folder, os.getpid())

    def file(self, name: str, chosen: Path | None = None) -> str:
        """The path that the user has `chosen`, or else `name` in this folder."""
        return os.path.join(self.folder, name) if chosen is None else absolute(chosen)


def remove(folder: str, owner: int) -> None:
    # A forked process leaves it to its parent.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def absolute(path: Path) -> str:
    """Keeps a name valid when the working directory changes."""
    return os.path.join(os.getcwd(), os.path.expanduser(os.fsdecode(path)))


def short(path: str) -> str:
    """Undoes `absolute` within the working directory, so that a file's header names no home folder."""
    relative = path.removeprefix(os.path.join(os.getcwd(), ""))
    return os.path.join(os.curdir, relative) if relative.startswith(("-", "@", "{", "list:")) else relative
