"""How likely it is that a detection continues a track, and the camera shake that would explain a poor match."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from attr_perception.tracking.motion import Floats, Indices, Motion, areas, centres, sides
from attr_perception.tracking.silhouettes import GRID, cell_centres

_REACH = 5
_MAX_CANDIDATES = 16
_STRIP = 96
_VOTERS = 12
_MAX_SHAKE = 0.1
_CELL_SHARES = np.full(GRID**2, 1 / GRID**2, np.float32)

WEIGHTS = {
    "prior": 5.05,
    "overlap": 5.06,
    "inside": 2.6,
    "closer_x_edge": -0.33,
    "closer_y_edge": -0.51,
    "further_x_edge": -0.65,
    "further_y_edge": -0.35,
    "size": -0.38,
    "hollow": 1.78,
    "lost_s": -5.61,
    "left_frame": -2.75,
    "youth": -2.36,
}
"""Log odds, as `attr-perception benchmark --only matching` fits them on KITTI MOTS."""


class Detections(NamedTuple):
    """The objects of a frame, one row each."""

    boxes: Floats
    silhouettes: NDArray[np.float32]
    groups: NDArray[np.int64]
    """A detection can continue only a track of its group."""
    is_vouched: NDArray[np.bool_]
    """Whether the segmenter says that all of its group are one object."""
    scores: Floats


def candidates(motion: Motion, tracks: NDArray[np.void], detections: Detections) -> tuple[Indices, Indices]:
    """The pairs of track and detection that are worth weighing."""
    expected, reach = motion.boxes.clip(0, motion.frame), _REACH * np.sqrt(motion.variance)
    reach[tracks["is_vouched"]] = np.inf
    low, high = (expected - reach)[:, :2], (expected + reach)[:, 2:]
    boxes, everyone = detections.boxes, np.arange(len(expected))
    if len(boxes) <= _STRIP:
        return _near(low, high, expected, tracks["group"], boxes, detections.groups)
    # Strips of the picture, each against the tracks that reach it.
    found = []
    for strip in np.array_split(boxes[:, 0].argsort(), -(-len(boxes) // _STRIP)):
        own = everyone[(low[:, 0] < boxes[strip, 2].max()) & (high[:, 0] > boxes[strip[0], 0])]
        rows, columns = _near(
            low[own], high[own], expected[own], tracks["group"][own], boxes[strip], detections.groups[strip]
        )
        found.append((own[rows], strip[columns]))
    rows, columns = np.concatenate(found, 1)
    return rows, columns


def _near(
    low: Floats, high: Floats, expected: Floats, groups: NDArray[np.int64], boxes: Floats, box_groups: NDArray[np.int64]
) -> tuple[Indices, Indices]:
    """`low` and `high` are the corners of each track's reach."""
    near = groups[:, None] == box_groups
    for axis in (0, 1):
        near &= (low[:, axis, None] < boxes[:, axis + 2]) & (high[:, axis, None] > boxes[:, axis])
    # In a heap of boxes, the work would grow with the square of their number.
    if len(near) > _MAX_CANDIDATES and len(heaped := (near.sum(0) > _MAX_CANDIDATES).nonzero()[0]):
        distances = np.where(near[:, heaped], cdist(expected, boxes[heaped], "cityblock"), np.inf)
        near[:, heaped] = False
        near[distances.argpartition(_MAX_CANDIDATES, 0)[:_MAX_CANDIDATES], heaped] = True
    rows, columns = near.nonzero()
    return rows, columns


def evidence(
    motion: Motion, tracks: NDArray[np.void], detections: Detections, pairs: tuple[Indices, Indices], stamp: float
) -> dict[str, Floats]:
    """For each pair, the terms that WEIGHTS multiply. `stamp` is that of the previous frame."""
    rows, columns = pairs
    seen, unclipped = detections.boxes[columns], motion.boxes[rows]
    expected = unclipped.clip(0, motion.frame)
    expected[:, 2:] = np.maximum(expected[:, 2:], expected[:, :2] + 1)
    # Heavy tails: one edge can be far out when something passes in front.
    misfit = np.log1p((seen - expected) ** 2 / motion.variance[rows])
    closer, further = np.minimum(misfit[:, :2], misfit[:, 2:]), np.maximum(misfit[:, :2], misfit[:, 2:])
    seen_area, expected_area = areas(seen)[:, 0], areas(expected)[:, 0]
    seen_fill, expected_fill = (
        (detections.silhouettes @ _CELL_SHARES)[columns],
        (tracks["silhouette"] @ _CELL_SHARES)[rows],
    )
    seen_pixels, expected_pixels = seen_area * seen_fill, expected_area * expected_fill
    covered, touch = np.zeros(len(rows)), ((seen[:, :2] < expected[:, 2:]) & (seen[:, 2:] > expected[:, :2])).all(1)
    covered[touch] = _covered_share(
        seen[touch], detections.silhouettes[columns[touch]], expected[touch], tracks["silhouette"], rows[touch]
    )
    shared = np.minimum(covered * seen_area, expected_pixels)
    lost_s = stamp - tracks["seen"][rows]
    return {
        "prior": np.ones(len(rows)),
        "overlap": shared / (seen_pixels + expected_pixels - shared),
        "inside": shared / np.minimum(seen_pixels, expected_pixels),
        "closer_x_edge": closer[:, 0],
        "closer_y_edge": closer[:, 1],
        "further_x_edge": further[:, 0],
        "further_y_edge": further[:, 1],
        "size": np.log(np.maximum(seen_area, expected_area) * (1000 / motion.frame[0] ** 2)),
        "hollow": 2 - seen_fill - expected_fill,
        "lost_s": lost_s,
        "left_frame": (lost_s > 0) * (1 - expected_area / np.maximum(sides(unclipped), 1).prod(1)),
        "youth": 1 / tracks["sightings"][rows],
    }


def _covered_share(
    seen: Floats, seen_cells: NDArray[np.float32], expected: Floats, silhouettes: NDArray[np.float32], rows: Indices
) -> Floats:
    """The share of each seen box in which its mask lies on the track's mask, moved to the expected box."""
    padded = np.zeros((len(silhouettes), GRID + 2, GRID + 2), np.float32)
    padded[:, 1:-1, 1:-1] = silhouettes.reshape(-1, GRID, GRID)
    places = (cell_centres(seen) - expected[:, :2, None]) * (GRID / sides(expected))[:, :, None] + 1
    x, y = places.clip(0, GRID + 1).astype(np.intp).transpose(1, 0, 2)
    under = padded.take(((rows[:, None] * (GRID + 2) + y) * (GRID + 2))[:, :, None] + x[:, None])
    return np.asarray(np.einsum("ij,ij->i", under.reshape(-1, GRID**2), seen_cells) / GRID**2)


def camera_shake(expected: Floats, groups: NDArray[np.int64], detections: Detections, width: float) -> Floats | None:
    """The offset at which at least half of the tracks would each find a detection of their own size."""
    voters = slice(None, None, len(expected) // _VOTERS + 1)
    expected, groups = expected[voters], groups[voters]
    offsets = centres(detections.boxes) - centres(expected)[:, None]
    size = np.abs(sides(expected))[:, None]
    alike = (np.abs(sides(detections.boxes) - size) < 2 + size / 10) & (np.abs(offsets) < _MAX_SHAKE * width)
    rows, columns = np.nonzero(alike.all(2) & (groups[:, None] == detections.groups))
    offsets = offsets[rows, columns]
    nearest = np.abs(offsets).sum(1).argsort(kind="stable")[: _VOTERS * _MAX_CANDIDATES]
    offsets, rows = offsets[nearest], rows[nearest]
    if not len(rows):
        return None
    agree = (np.abs(offsets[:, None] - offsets) < 2 + np.abs(offsets) / 10).all(2)
    supporters = agree[agree.sum(1).argmax()]
    is_common = len(set(rows[supporters].tolist())) >= max(len(expected) / 2, 2)
    return np.asarray(offsets[supporters].mean(0)) if is_common else None
