"""Cropping on a GPU: the host copies the pixels around each object, and says which of them make each pixel of its crop.

A crop's pixel is a weighted sum over TAPS rows by TAPS columns. The arrays are shaped so that the two broadcast.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from attr_perception.model.crops import Inputs, Region

PIXELS, TAPS = "region_pixels", 4
_MOST_PIXELS = 12
"""Of a region, for each of its crop's. To copy a larger one would take longer than to resample it here."""


def region_arrays(shape: tuple[int, int], count: int) -> Inputs:
    """Room for `count` regions. A pixel is one integer, whose bytes are red, green, blue and 255."""
    rows, columns = (count, shape[0], 1, TAPS, 1, 1), (count, 1, shape[1], 1, TAPS, 1)
    return {
        PIXELS: np.zeros(count * _MOST_PIXELS * shape[0] * shape[1], np.int32),
        "region_rows": np.zeros(rows, np.int32),
        "row_weights": np.zeros(rows, np.float32),
        "region_columns": np.zeros(columns, np.int32),
        "column_weights": np.zeros(columns, np.float32),
    }


def stage_regions(regions: Sequence[Region], arrays: Inputs) -> int:
    """Into `region_arrays`. Returns how many pixels they take."""
    shape, count = (arrays["region_rows"].shape[1], arrays["region_columns"].shape[2]), len(regions)
    places, used = [], 0
    for region in regions:
        if region.rgb.size > 3 * _MOST_PIXELS * shape[0] * shape[1]:
            region = Region.whole(region.resampled(*shape))
        (height, width), is_backwards = region.rgb.shape[:2], region.rgb.strides[2] < 0
        cv2.cvtColor(
            region.rgb[..., ::-1] if is_backwards else region.rgb,
            cv2.COLOR_BGR2RGBA if is_backwards else cv2.COLOR_RGB2RGBA,
            arrays[PIXELS][used : used + height * width].view(np.uint8).reshape(height, width, 4),
        )
        places.append((*region.box, region.oversampling(*shape), height, width, used))
        used += height * width
    x0, y0, x1, y1, oversampling, heights, widths, starts = np.array(places).T[..., None]
    rows, row_weights = _taps(y0, y1, oversampling, heights, shape[0])
    columns, column_weights = _taps(x0, x1, oversampling, widths, shape[1])
    staged = {
        "region_rows": starts.astype(np.int32) + rows * widths.astype(np.int32),
        "row_weights": row_weights,
        "region_columns": columns,
        "column_weights": column_weights,
    }
    for name, values in staged.items():
        arrays[name][:count].reshape(count, -1)[:] = values
    return used


def _taps(
    start: NDArray[np.float64],
    end: NDArray[np.float64],
    oversampling: NDArray[np.float64],
    length: NDArray[np.float64],
    side: int,
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Along one axis: two samples for each pixel, which coincide without oversampling, and two neighbours for each."""
    tap = np.arange(side * TAPS)
    places = tap // TAPS + 0.5 + (oversampling - 1) * (tap // 2 % 2 - 0.5) / 2
    samples = (start - 0.5 + places * ((end - start) / side)).astype(np.float32)
    neighbours = np.floor(samples) + (tap % 2).astype(np.float32)
    inside = neighbours.clip(0, length.astype(np.float32) - 1)
    return inside.astype(np.int32), (1 - np.abs(neighbours - samples)) * (inside == neighbours) / 2
