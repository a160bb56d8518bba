"""What a frame cost and what became of its objects, for diagnostics and reports."""

import time
from dataclasses import dataclass, field

STAGES = ("track", "schedule", "scene", "crop", "network", "fuse")


@dataclass(slots=True)
class FrameStatistics:
    """Counts and times of one frame."""

    objects: int = 0
    """Those with attributes to publish: `read + reused + stale`."""
    read: int = 0
    """Those that went through the network."""
    reused: int = 0
    stale: int = 0
    """Of the rest, those with an attribute that is past its age or has no estimate yet."""
    illegible: int = 0
    """Of those read: a few pixels large, featureless, or in a frozen picture."""
    non_finite: int = 0
    """Of those read: the network gave NaN or infinity, which was discarded."""
    budget: int = 0
    carried: bool = False
    """The frame had no mask."""
    frozen: bool = False
    went_back: bool = False
    """Time went back, and all tracks started anew."""
    colourless: bool = False
    """The picture is grey, and has an object with an attribute that needs colour."""
    unmapped_labels: set[str] = field(default_factory=set)
    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(STAGES, 0.0))
    _lap_start: float = field(default_factory=time.perf_counter, repr=False)

    def resume(self) -> None:
        """The time since the previous lap may have been another camera's."""
        self._lap_start = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Charge the time since the previous lap to a stage."""
        now = time.perf_counter()
        self.seconds[stage] += now - self._lap_start
        self._lap_start = now
