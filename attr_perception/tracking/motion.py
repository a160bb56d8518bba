"""Kalman filters for the four edges of every track's box, in seconds, so that any frame rate fits."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_OPPOSITE = np.array([2, 3, 0, 1])
_INWARD = np.array([1, 1, -1, -1])

# Standard deviations for x0, y0, x1, y1: in object sizes, then what the camera adds, in frame widths.
_JITTER = np.tile([0.04, 0.01], 2)
_ACCELERATION = np.tile([0.45, 0.4], 2)
_FIRST_VELOCITY = np.tile([1.3, 0.7], 2)
_CAMERA_ACCELERATION = np.tile([0.02, 0.01], 2)
_CAMERA_VELOCITY = np.tile([0.08, 0.03], 2)
_JITTER_PIXELS = 0.7
_ACCELERATION_BY_SPEED = 0.6

_PERSPECTIVE = 1.5
_VANISHING_ZONE = 0.13
_RIGIDITY_PER_S = 2.0
_SIZE_MEMORY_S = 2.5
_HIDDEN_EDGE = 0.05
_LONE_EDGE = 0.05
_STANDSTILL_WEIGHT = 0.05


def sides(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: Floats) -> Floats:
    """[N, 1]"""
    return (boxes[:, 2:3] - boxes[:, :1]) * (boxes[:, 3:] - boxes[:, 1:2])


class _Filters(NamedTuple):
    """Each is [tracks, 4], for x0, y0, x1 and y1."""

    edges: Floats
    velocity: Floats
    edge_variance: Floats
    covariance: Floats
    velocity_variance: Floats
    area: Floats
    """Of the object when it is not hidden."""


class Motion:
    """Where every track of one camera is, and how it moves."""

    def __init__(self, height: int, width: int) -> None:
        self.frame = np.array([width, height, width, height], float)
        self._width = width
        self._store(np.empty((len(_Filters._fields), 0, 4)))

    def _store(self, state: Floats) -> None:
        """One array, so that tracks are picked and added in one step; `filters` are views of it."""
        self._state, self.filters = state, _Filters(*state)

    @property
    def boxes(self) -> Floats:
        """Where the tracks are expected. They may lie outside the frame."""
        return self.filters.edges

    @property
    def variance(self) -> Floats:
        """Of the edges that will be measured."""
        return self.filters.edge_variance + _jitter(self.filters.area)

    def predict(self, seconds: float) -> None:
        edges, velocity, edge_variance, covariance, velocity_variance, area = self.filters
        # What moves away from the vanishing point is coming nearer, and so gets faster.
        offset = edges[:, ::2] - self._width / 2
        nearing = (velocity[:, ::2] * offset).sum(1) / ((offset**2).sum(1) + (_VANISHING_ZONE * self._width) ** 2)
        velocity *= np.exp(np.minimum(_PERSPECTIVE * seconds * nearing.clip(-2, 2), 1))[:, None]
        velocity += (1 - math.exp(-_RIGIDITY_PER_S * seconds)) / 2 * (velocity[:, _OPPOSITE] - velocity)
        edges += seconds * velocity
        area *= math.exp(-seconds / _SIZE_MEMORY_S)
        drift = _ACCELERATION**2 * area + (_CAMERA_ACCELERATION * self._width) ** 2
        drift += (_ACCELERATION_BY_SPEED * velocity) ** 2
        edge_variance += seconds * (2 * covariance + seconds * velocity_variance) + seconds**3 / 3 * drift
        covariance += seconds * velocity_variance + seconds**2 / 2 * drift
        velocity_variance += seconds * drift

    def shift(self, offset: Floats) -> None:
        self.boxes[:] += np.tile(offset, 2)

    def correct(self, rows: Indices, boxes: Floats) -> None:
        state = self._state[:, rows]
        edges, velocity, edge_variance, covariance, velocity_variance, area = state
        np.maximum(area, areas(boxes), out=area)
        surprise = boxes - edges
        # An edge that jumps inwards has most likely been hidden, and one that jumps alone says little about speed.
        inward, opposite = surprise * _INWARD, surprise[:, _OPPOSITE]
        hidden = np.maximum(np.minimum(inward, inward + inward[:, _OPPOSITE]), 0)
        lone = (surprise - opposite) * (np.abs(surprise) > np.abs(opposite))
        variance = edge_variance + _jitter(area) + _HIDDEN_EDGE * hidden**2
        edge_gain, velocity_gain = edge_variance / variance, covariance / (variance + _LONE_EDGE * lone**2)
        edges += edge_gain * surprise
        velocity += velocity_gain * surprise
        velocity_variance -= velocity_gain * covariance
        covariance *= 1 - edge_gain
        edge_variance *= 1 - edge_gain
        # An edge on the frame's border is not the object's: that one moves with its opposite.
        np.copyto(velocity, velocity[:, _OPPOSITE], where=(boxes < 1) | (boxes > self.frame - 1))
        self._state[:, rows] = state

    def add(self, boxes: Floats, neighbours: Indices) -> None:
        """Start tracks, at the speed of those among `neighbours` that are near and of like size."""
        edges, velocity, edge_variance, _, velocity_variance, area = born = np.zeros((len(self.filters), len(boxes), 4))
        edges[:], area[:] = boxes, areas(boxes)
        others, speeds = self.boxes[neighbours], self.filters.velocity[neighbours]
        distances = (boxes**2).sum(1)[:, None] - 2 * boxes @ others.T + (others**2).sum(1)
        weights = 1 / (1 + distances / area[:, :1])
        velocity[:] = weights @ (speeds + speeds[:, _OPPOSITE]) / 2 / (weights.sum(1)[:, None] + _STANDSTILL_WEIGHT)
        edge_variance[:] = _jitter(area)
        velocity_variance[:] = _FIRST_VELOCITY**2 * area + (_CAMERA_VELOCITY * self._width) ** 2
        self._store(np.concatenate((self._state, born), axis=1))

    def keep(self, rows: Indices) -> None:
        self._store(self._state[:, rows])


def _jitter(area: Floats) -> Floats:
    return _JITTER**2 * area + _JITTER_PIXELS**2
