"""The Pipeline's keywords. The node's parameters and the commands' flags are made from this one list."""

import argparse
import numbers
import os
from collections.abc import Collection
from dataclasses import Field, dataclass, field, fields
from typing import Any

import numpy as np

from attr_perception.backends.model import DEFAULT_MODEL
from attr_perception.errors import InputError

MODEL_THRESHOLDS = -1.0


def _setting(default: Any, description: str, limits: tuple[float, float] | None = None) -> Any:
    return field(default=default, metadata={"description": description, "range": limits})


@dataclass(frozen=True)
class Settings:
    """Each field has the type of its default, and in its metadata a `description` and a `range` (or None)."""

    model: str = _setting(DEFAULT_MODEL, "a shipped model (glidenet, vadn) or a model folder")
    backend: str = _setting("auto", "auto (the fastest that works), onnxruntime, tensorrt or torch")
    engine_dir: str = _setting("", "the folder of TensorRT engines; empty: the user's cache")
    threads: int = _setting(1, "CPU threads for the network", (1, 256))
    min_confidence: float = _setting(
        MODEL_THRESHOLDS,
        "a less confident value is unknown; 0 always gives the best guess; -1 takes the model's own thresholds",
        (MODEL_THRESHOLDS, 1.0),
    )
    rate_hz: float = _setting(20.0, "the frame rate to keep up with; sets each frame's budget", (0.1, 240.0))
    reuse: bool = _setting(True, "reuse and fuse results along a track; without it every object is read in every frame")
    objects_per_frame: int = _setting(0, "a fixed budget of objects read in a frame; 0 follows rate_hz", (0, 10_000))
    adapt_to_load: bool = _setting(True, "read fewer objects while frames take longer than rate_hz allows")
    use_segmenter_track_ids: bool = _setting(False, "follow the segmenter's track ids where it gives them")
    frozen_after_s: float = _setting(
        2.0, "a picture that has not changed for this long is a frozen camera; 0 turns the check off", (0.0, 3600.0)
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            object.__setattr__(self, setting.name, _checked(setting, getattr(self, setting.name)))
        if MODEL_THRESHOLDS < self.min_confidence < 0:
            raise InputError(f"min_confidence: {self.min_confidence} is neither from 0 to 1, nor -1")

    @classmethod
    def from_keywords(cls, **keywords: Any) -> "Settings":
        """A keyword that is None keeps its default."""
        known = [setting.name for setting in fields(cls)]
        for name in keywords:
            if name not in known:
                raise InputError(f"'{name}' is not a setting; there are {', '.join(known)}")
        return cls(**{name: value for name, value in keywords.items() if value is not None})


def add_arguments(parser: argparse.ArgumentParser, only: Collection[str] | None = None) -> None:
    """Add a flag for each setting, or for those in `only`."""
    group = parser.add_argument_group("pipeline")
    for setting in fields(Settings):
        if only is None or setting.name in only:
            kind: type = type(setting.default)
            parsing: dict[str, Any] = {"action": argparse.BooleanOptionalAction} if kind is bool else {"type": kind}
            text = f"{setting.metadata['description']} (default: {setting.default})"
            group.add_argument("--" + setting.name.replace("_", "-"), help=text, **parsing)


def from_arguments(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, as keywords for Pipeline."""
    given = {setting.name: getattr(arguments, setting.name, None) for setting in fields(Settings)}
    return {name: value for name, value in given.items() if value is not None}


_ACCEPTED: dict[type, tuple[Any, str]] = {
    str: ((str, os.PathLike), "text"),
    bool: ((bool, np.bool_), "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
}


def _checked(setting: "Field[Any]", value: Any) -> Any:
    kind: type = type(setting.default)
    accepted, expected = _ACCEPTED[kind]
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        raise InputError(f"{setting.name}: expected {expected}, not {value!r}")
    limits = setting.metadata["range"]
    if limits and not limits[0] <= value <= limits[1]:
        raise InputError(f"{setting.name}: {value} is outside the range from {limits[0]:g} to {limits[1]:g}")
    return kind(value)
