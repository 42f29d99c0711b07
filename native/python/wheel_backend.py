"""maturin's build backend, with the `chirpless` executable added to the wheel.

maturin builds either a module or a program. A Python launcher would not do for the command, which copies itself to
HTCondor and BOINC hosts.
"""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import *

SCRIPTS = Path("target/wheel/scripts")
# Every hook of maturin needs this folder.
shutil.rmtree(SCRIPTS, ignore_errors=True)
SCRIPTS.mkdir(parents=True)
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"

Settings = Mapping[str, Any] | None


def build_command(config_settings: Settings) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    asked, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(config_settings))
    cargo = ["cargo", "build", "--locked", "--bin=chirpless", "--message-format=json-render-diagnostics"]
    cargo += [f"--{name}={value}" for name, value in vars(asked).items() if value]
    for line in subprocess.check_output(cargo).splitlines():
        if executable := json.loads(line).get("executable"):
            shutil.copy2(executable, SCRIPTS)


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    build_command(config_settings)
    return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    build_command(config_settings)
    return maturin.build_editable(wheel_directory, config_settings, metadata_directory)
