"""The Pipeline's keywords. The node's parameters and the commands' flags are made from this one list."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, field_validator

from attr_perception.errors import InputError
from attr_perception.model.folder import DEFAULT_MODEL
from attr_perception.schema import Section, choice, setting
from attr_perception.tracking.tracker import MAX_LOST_S

MODEL_THRESHOLDS = -1.0
OUTPUTS = ("auto", "pairs", "camera")


def _as_text(value: Any) -> Any:
    """A path stays a path: `./glidenet` is a folder, and `glidenet` the shipped model."""
    return str(Path(value).expanduser().absolute()) if isinstance(value, os.PathLike) else value


_Location = Annotated[str, BeforeValidator(_as_text)]


class Settings(Section):
    """Which model runs, where, and how much it may do in a frame."""

    model: _Location = setting(DEFAULT_MODEL, "a shipped model (glidenet, vadn) or a model folder")
    backend: str = setting("auto", "auto (the fastest that works), onnxruntime, onnxruntime_int8, tensorrt or torch")
    engine_dir: _Location = setting("", "the folder of TensorRT engines; empty: the user's cache")
    threads: int = setting(1, "CPU threads for the network", 1, 256)
    min_confidence: float = setting(
        MODEL_THRESHOLDS,
        "a less confident value is unknown, as is one under the taxonomy's floor; 0 always gives the best guess; "
        "-1 takes the model's own thresholds",
        MODEL_THRESHOLDS,
        1,
    )
    rate_hz: float = setting(20.0, "the frame rate to keep up with; sets each frame's budget", 0.1, 240)
    reuse: bool = setting(True, "reuse and pool results along a track; without it every object is inferred afresh")
    objects_per_frame: int = setting(0, "a fixed budget of objects inferred in a frame; 0 follows rate_hz", 0, 10_000)
    adapt_to_load: bool = setting(True, "fit the budget to this machine's speed, and shrink it while frames overrun")
    use_segmenter_track_ids: bool = setting(False, "follow the segmenter's track ids where it gives them")
    min_score: float = setting(0.5, "a detection with a lower score can continue a track, but not start one", 0, 1)
    output: Annotated[str, choice(OUTPUTS)] = setting(
        "auto",
        "pairs answers the images that have a mask; camera answers every image at once; "
        "auto is pairs while the segmenter keeps up",
    )
    max_carry_s: float = setting(1.0, "how long after its image a mask's objects are carried on", 0.01, MAX_LOST_S)
    frozen_after_s: float = setting(
        2.0, "a picture that has not changed for this long is a frozen camera; 0 turns the check off", 0, 3600
    )

    @field_validator("min_confidence")
    @classmethod
    def _is_a_confidence(cls, value: float) -> float:
        if MODEL_THRESHOLDS < value < 0:
            raise InputError(f"{value} is neither from 0 to 1, nor -1")
        return value
