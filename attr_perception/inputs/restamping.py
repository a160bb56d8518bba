"""Notices a segmenter that stamps its masks when it publishes them, so that they pair with a later image."""

from collections import deque
from statistics import median

_WATCHED, _TO_BE_SURE = 10, 8
_SAME_NS = 1_000_000


class Restamping:
    """Such a mask is stamped later than every image before it, and like none after it."""

    def __init__(self) -> None:
        self._newest_ns: int | None = None
        self._ahead: deque[int] = deque(maxlen=_WATCHED)
        self._distances_ns: deque[int] = deque(maxlen=_WATCHED)

    def add_image(self, stamp_ns: int) -> None:
        while self._newest_ns is not None and self._ahead and self._ahead[0] <= stamp_ns + _SAME_NS:
            mask_ns = self._ahead.popleft()
            self._distances_ns.append(min(abs(mask_ns - self._newest_ns), abs(stamp_ns - mask_ns)))
        if self._newest_ns is not None and stamp_ns < self._newest_ns:
            self._ahead.clear()
        self._newest_ns = stamp_ns

    def add_mask(self, stamp_ns: int) -> None:
        if self._newest_ns is not None and stamp_ns > self._newest_ns:
            self._ahead.append(stamp_ns)
        else:
            self._distances_ns.append(0)

    @property
    def finding(self) -> str | None:
        if sum(distance > _SAME_NS for distance in self._distances_ns) < _TO_BE_SURE:
            return None
        return (
            "the masks seem to be stamped when they are published, and so pair with a later image than their own: each "
            f"is newer than every image, and about {median(self._distances_ns) / 1e6:.0f} ms from the nearest; copy "
            "the image's header into the segmentation, or set segmentation_offset_s"
        )
