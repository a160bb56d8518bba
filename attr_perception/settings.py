"""The Pipeline's keywords. The node's parameters and the commands' flags are made from this one list."""

import argparse
import numbers
import os
from collections.abc import Collection, Iterable
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from attr_perception.backends.model import DEFAULT_MODEL
from attr_perception.errors import InputError

MODEL_THRESHOLDS = -1.0


def setting(default: Any, description: str, limits: tuple[float, float] | None = None) -> Any:
    return field(default=default, metadata={"description": description, "range": limits})


@dataclass(frozen=True)
class Settings:
    """Each field has the type of its default, and in its metadata a `description` and a `range` (or None)."""

    model: str = setting(DEFAULT_MODEL, "a shipped model (glidenet, vadn) or a model folder")
    backend: str = setting("auto", "auto (the fastest that works), onnxruntime, onnxruntime_int8, tensorrt or torch")
    engine_dir: str = setting("", "the folder of TensorRT engines; empty: the user's cache")
    threads: int = setting(1, "CPU threads for the network", (1, 256))
    min_confidence: float = setting(
        MODEL_THRESHOLDS,
        "a less confident value is unknown, as is one under the taxonomy's floor; 0 always gives the best guess; "
        "-1 takes the model's own thresholds",
        (MODEL_THRESHOLDS, 1.0),
    )
    rate_hz: float = setting(20.0, "the frame rate to keep up with; sets each frame's budget", (0.1, 240.0))
    reuse: bool = setting(True, "reuse and fuse results along a track; without it every object is read in every frame")
    objects_per_frame: int = setting(0, "a fixed budget of objects read in a frame; 0 follows rate_hz", (0, 10_000))
    adapt_to_load: bool = setting(True, "read fewer objects while frames take longer than rate_hz allows")
    use_segmenter_track_ids: bool = setting(False, "follow the segmenter's track ids where it gives them")
    frozen_after_s: float = setting(
        2.0, "a picture that has not changed for this long is a frozen camera; 0 turns the check off", (0.0, 3600.0)
    )

    def __post_init__(self) -> None:
        check_fields(self)
        if MODEL_THRESHOLDS < self.min_confidence < 0:
            raise InputError(f"min_confidence: {self.min_confidence} is neither from 0 to 1, nor -1")

    @classmethod
    def from_keywords(cls, **keywords: Any) -> "Settings":
        """A keyword that is None keeps its default."""
        known = [entry.name for entry in fields(cls)]
        for name in keywords:
            if name not in known:
                raise InputError(f"'{name}' is not a setting; there are {', '.join(known)}")
        return cls(**{name: value for name, value in keywords.items() if value is not None})


def check_fields(settings: Any) -> None:
    """Hold each field of a dataclass of `setting`s to its type and range."""
    for entry in fields(settings):
        object.__setattr__(settings, entry.name, _checked(entry, getattr(settings, entry.name)))


def add_arguments(
    parser: argparse.ArgumentParser, only: Collection[str] | None = None, of: Any = Settings, title: str = "pipeline"
) -> None:
    """Add a flag for each setting, or for those in `only`."""
    group = parser.add_argument_group(title)
    for entry in fields(of):
        if only is None or entry.name in only:
            kind: type = type(entry.default)
            parsing: dict[str, Any] = {"action": argparse.BooleanOptionalAction} if kind is bool else {"type": kind}
            text = f"{entry.metadata['description']} (default: {entry.default})"
            group.add_argument("--" + entry.name.replace("_", "-"), help=text, **parsing)


def refuse_unused(arguments: argparse.Namespace, names: Iterable[str], case: str) -> None:
    """A flag that cannot take effect must not be passed over in silence."""
    for name in names:
        if getattr(arguments, name, None) not in (None, []):
            raise InputError(f"--{name.replace('_', '-')} has no effect {case}")


def from_arguments(arguments: argparse.Namespace, of: Any = Settings) -> dict[str, Any]:
    """The flags that were given, as keywords."""
    given = {entry.name: getattr(arguments, entry.name, None) for entry in fields(of)}
    return {name: value for name, value in given.items() if value is not None}


_ACCEPTED: dict[type, tuple[Any, str]] = {
    str: ((str, os.PathLike), "text"),
    bool: ((bool, np.bool_), "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
}


def _checked(entry: "Field[Any]", value: Any) -> Any:
    kind: type = type(entry.default)
    accepted, expected = _ACCEPTED[kind]
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        raise InputError(f"{entry.name}: expected {expected}, not {value!r}")
    limits = entry.metadata["range"]
    if limits and not limits[0] <= value <= limits[1]:
        raise InputError(f"{entry.name}: {value} is outside the range from {limits[0]:g} to {limits[1]:g}")
    # A path stays a path: `./glidenet` is a folder, and `glidenet` the shipped model.
    return str(Path(value).expanduser().absolute()) if isinstance(value, os.PathLike) else kind(value)
