"""Whether objects move over the ground, from their boxes and the camera's poses.

An object is fitted twice to the edges of its boxes: as an upright rectangle that stands still, and as one with a
steady velocity. One camera cannot tell near and slow from far and fast, so its usual height sets the scale.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from attr_perception.objects import Viewpoint
from attr_perception.tracking.motion import Floats, sides

WINDOW_S, LEAST_SPAN_S = 1.55, 0.25
_LEAST_GAP_S = 0.08

WEIGHTS = {"prior": -5.38, "speed": 3.24, "vagueness": 4.52, "gain": 1.59, "misfit": -1.53, "hidden": -2.01}
"""Log odds of moving, as `attr-perception benchmark --only motion` fits them on KITTI MOTS."""

# Standard deviations of x0, y0, x1, y1, in the object's heights.
_EDGE = np.array([0.1, 0.03, 0.1, 0.03])
_HIDDEN_EDGE = np.array([0.125, 0.15, 0.125, 0.15])
_CUT_EDGE = 3.0
_EDGE_PIXELS = 0.3
_STILL_M_S, _SPEED_SPREAD, _WIDTH_SPREAD_M = 0.12, 1.3, 2.0
_OUTLIER, _ROUNDS = 1.0, 3
_TOUCH_PIXELS = 2
_MOST_COMPARED = 300

# What is fitted, in the newest optical frame.
_X, _Y, _Z, _SPEED_X, _SPEED_Z, _WIDTH, _HEIGHT = range(7)
_SIZE_TO_EDGE = np.array([[-0.5, 0], [0, -0.5], [0.5, 0], [0, 0.5]])

_SAMPLE = np.dtype(
    [
        ("stamp", float),
        ("slopes", float, 4),  # of the rays through the four edges
        ("pixel", float),  # as a slope
        ("is_hidden", bool, 4),
        ("is_cut", bool, 4),
        ("pose", float, (3, 4)),
    ]
)


class Body(NamedTuple):
    """What is known of an object beforehand."""

    height_m: float
    height_spread: float
    moving_m_s: float


class Trail:
    """One object's recent boxes, each with where it was seen from."""

    def __init__(self) -> None:
        self.samples = np.empty(0, _SAMPLE)

    def add(self, sample: np.void) -> bool:
        """False if it comes too soon after the last to add anything."""
        stamps = self.samples["stamp"]
        if len(stamps) and sample["stamp"] - stamps[-1] < _LEAST_GAP_S:
            return False
        kept = self.samples[stamps.searchsorted(sample["stamp"] - WINDOW_S) :]
        self.samples = np.empty(len(kept) + 1, _SAMPLE)
        self.samples[:-1], self.samples[-1] = kept, sample
        return True

    @property
    def span_s(self) -> float:
        return float(self.samples[-1]["stamp"] - self.samples[0]["stamp"])


def samples_of(boxes: Floats, size: tuple[int, int], viewpoint: Viewpoint, stamp: float) -> NDArray[np.void]:
    """For all the boxes of a frame, since they hide each other. `size` is its height and width."""
    samples, intrinsics = np.zeros(len(boxes), _SAMPLE), viewpoint.intrinsics
    samples["stamp"], samples["pose"], samples["pixel"] = stamp, viewpoint.pose[:3], 1 / intrinsics[1, 1]
    samples["slopes"] = (boxes - np.tile(intrinsics[:2, 2], 2)) / np.tile(intrinsics.diagonal()[:2], 2)
    samples["is_cut"] = (boxes < 1) | (boxes > np.tile(size[::-1], 2) - 1.5)
    samples["is_hidden"] = _hidden_edges(boxes)
    return samples


def _hidden_edges(boxes: Floats) -> NDArray[np.bool_]:
    """Those that run along or through a nearer box, which is one that ends lower."""
    own, others = boxes[:, None], boxes[np.argsort(-sides(boxes).prod(1), kind="stable")[:_MOST_COMPARED]]
    shared = (np.minimum(own[..., 2:], others[:, 2:]) - np.maximum(own[..., :2], others[:, :2])) / sides(own)
    is_within = (np.tile(others[:, :2], 2) - _TOUCH_PIXELS < own) & (own < np.tile(others[:, 2:], 2) + _TOUCH_PIXELS)
    is_along = shared[..., [1, 0, 1, 0]] > (0.5, 0.95, 0.5, 0.7)
    return np.asarray((is_within & is_along & (others[:, 3:] > own[..., 3:])).any(1))


def evidence(trails: Sequence[Trail], bodies: Sequence[Body]) -> tuple[dict[str, Floats], Floats]:
    """The terms that WEIGHTS multiply, and each direction of travel in degrees from the line of sight."""
    counts = np.array([len(trail.samples) for trail in trails])
    samples = np.empty((len(trails), counts.max()), _SAMPLE)
    for row, trail in zip(samples, trails, strict=True):
        row[: len(trail.samples)], row[len(trail.samples) :] = trail.samples, trail.samples[-1]
    is_real = np.arange(samples.shape[1]) < counts[:, None]
    height, spread, moving_m_s = np.array(bodies).T
    design, observed = _equations(samples, is_real, height)

    slopes = samples["slopes"][:, -1]
    distance = height / sides(slopes)[:, 1]
    prior, doubt = np.zeros((len(trails), 7)), np.full((len(trails), 7), 1e3)
    prior[:, _Z], prior[:, _WIDTH], prior[:, _HEIGHT] = distance, distance * sides(slopes)[:, 0], height
    doubt[:, _Z], doubt[:, _WIDTH], doubt[:, _HEIGHT] = distance, _WIDTH_SPREAD_M, spread * height
    doubt[:, [_SPEED_X, _SPEED_Z]] = _STILL_M_S
    _, _, cost_if_still, _ = _fit(design, observed, prior, doubt)
    doubt[:, [_SPEED_X, _SPEED_Z]] = _SPEED_SPREAD * moving_m_s[:, None]
    fitted, misfit, cost, information = _fit(design, observed, prior, doubt)

    right, ahead = fitted[:, _SPEED_X], fitted[:, _SPEED_Z]
    vagueness = np.sqrt(np.linalg.inv(information)[:, [_SPEED_X, _SPEED_Z], [_SPEED_X, _SPEED_Z]].sum(1))
    terms = {
        "prior": np.ones(len(trails)),
        "speed": np.log1p(np.hypot(right, ahead) / moving_m_s),
        "vagueness": np.log1p(vagueness / moving_m_s),
        "gain": np.log1p((cost_if_still - cost).clip(0)),
        "misfit": np.log1p(misfit / counts),
        "hidden": ((samples["is_hidden"] | samples["is_cut"]).mean(2) * is_real).sum(1) / counts,
    }
    return terms, np.degrees(np.arctan(slopes[:, ::2].mean(1)) - np.arctan2(right, ahead))


def _equations(samples: NDArray[np.void], is_real: NDArray[np.bool_], height: Floats) -> tuple[Floats, Floats]:
    """Each edge lies in a plane through its camera, which is linear in what is fitted. In standard deviations."""
    slopes, poses = samples["slopes"], samples["pose"]
    to_newest = poses[:, -1:, :, :3].swapaxes(2, 3)
    rotations, places = to_newest @ poses[..., :3], to_newest @ (poses[..., 3:] - poses[:, -1:, :, 3:])
    normals = np.zeros((*slopes.shape, 3))
    normals[..., ::2, _X], normals[..., 1::2, _Y], normals[..., _Z] = 1, 1, -slopes
    normals = normals @ rotations.swapaxes(2, 3)
    ages = (samples["stamp"] - samples["stamp"][:, -1:])[..., None, None]
    sizes = np.broadcast_to(_SIZE_TO_EDGE, (*slopes.shape, 2))
    design = np.concatenate((normals, normals[..., [_X, _Z]] * ages, sizes), 3)
    in_heights = _EDGE + _HIDDEN_EDGE * samples["is_hidden"] + _CUT_EDGE * samples["is_cut"]
    in_heights += (_EDGE_PIXELS * samples["pixel"] / sides(slopes)[..., 1])[..., None]
    weights = (is_real[..., None] / (in_heights * height[:, None, None]))[..., None]
    return (design * weights).reshape(len(samples), -1, 7), (normals @ places * weights).reshape(len(samples), -1)


def _fit(design: Floats, observed: Floats, prior: Floats, doubt: Floats) -> tuple[Floats, ...]:
    """Least squares with Cauchy's tails. The solution, its misfit, that with the prior's, and its information."""
    trust, precision = np.ones_like(observed), doubt**-2.0
    for _ in range(_ROUNDS):
        weighted = (design * trust[..., None]).swapaxes(1, 2)
        information = weighted @ design + precision[:, None] * np.eye(7)
        fitted = np.linalg.solve(information, weighted @ observed[..., None] + (precision * prior)[..., None])
        surprise = ((design @ fitted)[..., 0] - observed) ** 2 / _OUTLIER
        trust = 1 / (1 + surprise)
    misfit = _OUTLIER * np.log1p(surprise).sum(1)
    return fitted[..., 0], misfit, misfit + ((fitted[..., 0] - prior) ** 2 * precision).sum(1), information
