"""A track as its users see it."""

from dataclasses import dataclass

import numpy as np

from attr_perception.objects import Box


@dataclass(frozen=True)
class Track:
    """One object over time, as of its camera's last frame. Stamps are in seconds."""

    id: int
    category: str
    history: tuple[tuple[float, Box], ...]
    """The stamp and box of its latest sightings, oldest first."""
    stamp: float
    box: Box
    """Where its motion puts it at `stamp`, also if it was not seen then."""
    velocity: Box
    """Of each edge, in pixels a second."""

    def box_at(self, stamp: float) -> Box:
        """Between sightings it is interpolated, and after the last it follows the motion. It may leave the frame."""
        known = [*self.history, (self.stamp, self.box)] if self.history[-1][0] < self.stamp else self.history
        stamps, boxes = zip(*known, strict=True)
        edges = [np.interp(stamp, stamps, edge) for edge in zip(*boxes, strict=True)]
        x0, y0, x1, y1 = (edges + np.multiply(self.velocity, max(stamp - self.stamp, 0))).tolist()
        return min(x0, (x0 + x1) / 2), min(y0, (y0 + y1) / 2), max(x1, (x0 + x1) / 2), max(y1, (y0 + y1) / 2)
