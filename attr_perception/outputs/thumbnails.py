"""Small JPEGs in base 64, for pages that hold their own pictures."""

import base64

import cv2

from attr_perception.objects import Box, Image

_FRAME_SIDE, _CROP_SIDE = 1280, 160


def frame_jpeg(rgb: Image) -> str:
    return _jpeg(rgb, min(_FRAME_SIDE, max(rgb.shape)), 60)


def crop_jpeg(rgb: Image | None, box: Box) -> str | None:
    """The box, outlined, with its surroundings."""
    if rgb is None:
        return None
    x0, y0, x1, y1 = map(round, box)
    margin = max(x1 - x0, y1 - y0) // 5 + 4
    left, top = max(x0 - margin, 0), max(y0 - margin, 0)
    crop = rgb[top : max(y1 + margin, 0), left : max(x1 + margin, 0)].copy()
    if not crop.size:
        return None
    cv2.rectangle(crop, (x0 - left, y0 - top), (x1 - left, y1 - top), (255, 0, 255), max(crop.shape) // _CROP_SIDE + 1)
    return _jpeg(crop, _CROP_SIDE, 85)


def _jpeg(rgb: Image, side: int, quality: int) -> str:
    scale = side / max(rgb.shape[:2])
    size = (max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1))
    # Averaging over areas is slow, and needed only where pixels would otherwise be skipped.
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)
    encoded = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
    return base64.b64encode(encoded.tobytes()).decode()
