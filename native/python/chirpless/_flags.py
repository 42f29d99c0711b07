"""Python's keywords and values as the command's flags, and the flags in its messages as keywords."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from datetime import date
from numbers import Real
from typing import Any

import numpy as np

from ._errors import InputError

Path = str | os.PathLike[str]

# The other keys of a source are in camel case.
SOURCE_KEYS = {"freq": "Freq", "alpha": "Alpha", "delta": "Delta", "orbit_asini": "orbitasini"}


def spelling(name: str) -> str:
    """What a flag and its keyword have in common."""
    return re.sub("[-_]", "", name).lower()


def keyword_of(flag: str) -> str:
    return re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=^orbit)(?=asini)|(?<=^dorbit)(?=asini)|-", "_", flag).lower()


def arguments(command: str, keywords: Mapping[str, Any], flags: Mapping[str, str]) -> list[str]:
    """`flags` holds those of the command by their spelling. None or an empty list leaves a flag out."""
    given: dict[str, str] = {}
    for keyword, value in keywords.items():
        flag = flags.get(spelling(keyword))
        if flag is None:
            close = difflib.get_close_matches(keyword, map(keyword_of, flags.values()), 1)
            advice = f"did you mean '{close[0]}'?" if close else f"'chirpless {command} --help' lists its flags"
            raise TypeError(f"{command} takes no keyword '{keyword}'; {advice}")
        if flag in given:
            raise TypeError(f"{command} got two values for '{keyword_of(flag)}'")
        if value is not None and (text := text_of(keyword, value)):
            given[flag] = text
    return [f"--{flag}={text}" for flag, text in given.items()]


def with_defaults(keywords: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    given = set(map(spelling, keywords))
    return {name: value for name, value in defaults.items() if spelling(name) not in given} | dict(keywords)


def refuse_units(keyword: str, value: object) -> None:
    """numpy would drop the unit of an astropy quantity without converting it."""
    if hasattr(value, "to_value"):
        raise TypeError(f"{keyword} takes plain numbers in Hz, radians or GPS seconds, not a {type(value).__name__}")


def text_of(keyword: str, value: Any) -> str:
    match value:
        case str() | os.PathLike():
            if not (text := os.fsdecode(value)):
                raise InputError(f"{keyword} cannot be an empty string")
            return text
        case bool() | np.bool_():
            return str(bool(value)).lower()
        case date() | np.datetime64():
            return str(value)
        case Real():
            return str(int(value)) if value % 1 == 0 and abs(value) < 2**63 else repr(float(value))  # type: ignore
        case Mapping():
            keys = (f"{source_key(key)}={text_of(key, own)}" for key, own in value.items() if own is not None)
            return "{" + "; ".join(keys) + "}"
    refuse_units(keyword, value)
    if keyword == "injectionSources" and hasattr(value, "to_dict"):
        return text_of(keyword, value.to_dict("records") if value.ndim == 2 else value.to_dict())
    if hasattr(value, "__array__"):
        return text_of(keyword, np.asarray(value).tolist())
    if not isinstance(value, Iterable) or isinstance(value, bytes):
        raise TypeError(f"{keyword} cannot be a {type(value).__name__}")
    items = list(value)
    if items and all(isinstance(row, list | tuple | np.ndarray) for row in items):
        return "{" + "; ".join(" ".join(text_of(keyword, cell) for cell in row) for row in items) + "}"
    return ",".join(list_item(keyword, text_of(keyword, item)) for item in items)


def list_item(keyword: str, text: str) -> str:
    if not set(text) & set(",'\""):
        return text
    if '"' in text and "'" in text:
        raise InputError(f"an item of {keyword} cannot hold both kinds of quotation mark: {text}")
    return f"'{text}'" if '"' in text else f'"{text}"'


def source_key(keyword: str) -> str:
    return SOURCE_KEYS.get(keyword) or re.sub("_(.)", lambda letter: letter[1].upper(), keyword)


def in_python_terms(message: str, flags: Mapping[str, str]) -> str:
    def replace(found: re.Match[str]) -> str:
        if spelling(found["flag"]) not in flags or found["flag"] == "help":
            return found[0]
        value = f'="{found["word"]}"' if found["word"] else "=True" if found["flag"] == "overwrite" else ""
        return keyword_of(found["flag"]) + value

    message = re.split(r"\n+(?:Usage:|For more information)", message)[0]
    return re.sub(r"(?<![\w/-])--(?P<flag>\w[\w-]*)(?:=(?P<word>[A-Za-z]+)\b|[ =]<[^>]+>)?", replace, message)
