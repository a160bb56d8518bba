"""Pairs camera images with segmentations by stamp, and says why when none pair."""

import math
import statistics
import time
from bisect import bisect
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from attr_perception.inputs.stamps import NS, header_ns

IMAGE, SEGMENTATION = "image", "segmentation"
_HISTORY = 256
_SHORTEST_PERIOD_NS = 10_000_000


class Pair(NamedTuple):
    image: Any
    segmentation: Any


class Drop(NamedTuple):
    cause: str
    """One of a few fixed phrases, to count by."""
    stamp_ns: int
    detail: str = ""


class _Stream:
    def __init__(self, name: str, topic: str, offset_ns: int) -> None:
        self.name, self.topic, self.offset_ns = name, topic, offset_ns
        self.waiting: deque[tuple[int, Any]] = deque()
        self.stamps: deque[int] = deque(maxlen=_HISTORY)
        """Recent header stamps, strictly rising."""
        self.heard_at: float | None = None
        self.is_stuck = False
        self.went_back = False


class Pairer:
    """Gives each segmentation the image nearest in stamp, within the tolerance. No message is used twice."""

    def __init__(
        self, tolerance_s: float, offset_s: float, queue: int, topics: tuple[str, str], on_drop: Callable[[Drop], None]
    ) -> None:
        self._tolerance_ns, self._queue, self._on_drop = round(tolerance_s * NS), queue, on_drop
        self._images = _Stream(IMAGE, topics[0], 0)
        self._masks = _Stream(SEGMENTATION, topics[1], round(offset_s * NS))
        self._paired_at = -math.inf

    def add_image(self, message: Any) -> list[Pair]:
        return self._add(self._images, self._masks, message)

    def add_segmentation(self, message: Any) -> list[Pair]:
        return self._add(self._masks, self._images, message)

    def finish(self) -> list[Pair]:
        """At the end of a recording: the last pairs. All else that waits is dropped."""
        pairs = self._match(final=True)
        for stream in (self._images, self._masks):
            self._drop(stream, len(stream.waiting))
        return pairs

    def _add(self, stream: _Stream, other: _Stream, message: Any) -> list[Pair]:
        stamp_ns = header_ns(message)
        stream.heard_at = time.monotonic()
        stream.is_stuck = bool(stream.stamps) and stamp_ns == stream.stamps[-1]
        if stream.is_stuck:
            cause = f"{stream.name} with a {'repeated' if stamp_ns else 'zero'} stamp"
            if not stamp_ns:
                self._drop(stream, len(stream.waiting), cause)
            self._on_drop(Drop(cause, stamp_ns))
            return []
        if stream.stamps and stamp_ns < stream.stamps[-1]:
            # If the other topic went back first, what it holds is already from after the jump.
            for stale in (stream,) if other.went_back else (stream, other):
                self._drop(stale, len(stale.waiting), "time went back")
            stream.stamps.clear()
            stream.went_back = True
        stream.stamps.append(stamp_ns)
        stream.waiting.append((stamp_ns - stream.offset_ns, message))
        pairs = self._match(final=False)
        self._drop(stream, len(stream.waiting) - self._queue)
        return pairs

    def _match(self, final: bool) -> list[Pair]:
        images, masks = self._images, self._masks
        pairs = []
        position = 0
        # Zero is a time only if a later stamp follows it: a simulation starts there, but so does an unset header.
        while position < len(masks.waiting) and images.waiting and images.stamps[-1] and masks.stamps[-1]:
            stamp_ns = masks.waiting[position][0]
            after = bisect(images.waiting, stamp_ns, key=itemgetter(0))
            around = range(max(after - 1, 0), min(after + 1, len(images.waiting)))
            distance, nearest = min((abs(images.waiting[index][0] - stamp_ns), index) for index in around)
            if distance > self._tolerance_ns:
                position += 1
                continue
            if distance and not final and images.waiting[-1][0] < stamp_ns and 2 * distance > self._period_ns():
                break  # the next image may be nearer
            self._drop(images, nearest)
            self._drop(masks, position)
            pairs.append(Pair(images.waiting.popleft()[1], masks.waiting.popleft()[1]))
            position, self._paired_at = 0, time.monotonic()
            images.went_back = masks.went_back = False
        return pairs

    def _period_ns(self) -> int:
        return min((b - a for a, b in pairwise(self._images.stamps)), default=_SHORTEST_PERIOD_NS)

    def _drop(self, stream: _Stream, count: int, cause: str = "") -> None:
        partner = SEGMENTATION if stream is self._images else IMAGE
        for _ in range(count):
            stamp_ns = stream.waiting.popleft()[0] + stream.offset_ns
            self._on_drop(Drop(cause or f"{stream.name} with no {partner}", stamp_ns))

    def diagnosis(self, within_s: float) -> str | None:
        """Why no pair has formed in the last `within_s` seconds; None if one has."""
        since = time.monotonic() - within_s
        if self._paired_at > since:
            return None
        streams = images, masks = self._images, self._masks
        silent = [
            f"no {stream.name} has arrived on {stream.topic}"
            + ("" if stream.heard_at is None else f" for {time.monotonic() - stream.heard_at:.1f} s")
            for stream in streams
            if stream.heard_at is None or stream.heard_at < since
        ]
        stuck = [
            f"{stream.topic} has zero stamps: its publisher must fill header.stamp"
            if not stream.stamps[-1]
            else f"{stream.topic} repeats the stamp {stream.stamps[-1] / NS:.3f}"
            for stream in streams
            if stream.stamps and (stream.is_stuck or not stream.stamps[-1])
        ]
        return "; ".join(silent + stuck) or self._offset_text(images, masks)

    def _offset_text(self, images: _Stream, masks: _Stream) -> str:
        offset_s = (masks.stamps[-1] - images.stamps[-1]) / NS
        nearest_ns = statistics.median(
            min(abs(stamp - masks.offset_ns - image) for image in images.stamps) for stamp in list(masks.stamps)[-9:]
        )
        measured = f"the measured offset of {masks.topic} from {images.topic} is {offset_s:+.3f} s"
        if nearest_ns <= self._tolerance_ns:
            return f"stamps match, but arrive more than pairing_queue ({self._queue}) messages apart: {measured}"
        return (
            f"stamps do not match: {measured}, and the nearest image is {nearest_ns / 1e6:.1f} ms from a segmentation; "
            f"copy the image's header into the segmentation, or set segmentation_offset_s or pairing_tolerance_s "
            f"(now {self._tolerance_ns / NS:g})"
        )
