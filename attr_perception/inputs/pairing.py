"""Pairs camera images with segmentations by stamp, and says why when none pair."""

import math
import statistics
import time
from bisect import bisect, insort
from collections.abc import Iterable
from itertools import count, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from attr_perception.inputs.drops import IMAGE, SEGMENTATION, DropLog
from attr_perception.stamps import NS, Step, Timeline, header_ns

MAX_WAIT_S, MAX_WAITING_BYTES, LEAST_QUEUE, MAX_QUEUE = 2, 512 << 20, 20, 1000
_SHORTEST_PERIOD_NS = 10_000_000
# After this many in a row, it is the clock that has stepped.
_MOST_LATE_FRAMES = 3
_DOUBT_S = 0.3
_PARTNER = {IMAGE: SEGMENTATION, SEGMENTATION: IMAGE}


class Pair(NamedTuple):
    """The two messages of one frame."""

    image: Any
    segmentation: Any
    skipped: int = 0
    """The images without a mask since the last pair."""


class _Waiting(NamedTuple):
    stamp_ns: int
    """Without the topic's offset."""
    arrival: int
    size: int
    message: Any


class _Queue:
    """One topic's messages that have no partner yet."""

    def __init__(self, name: str, topic: str, offset_ns: int) -> None:
        self.name, self.topic, self.offset_ns = name, topic, offset_ns
        self.waiting: list[_Waiting] = []
        """By stamp."""
        self.timeline = Timeline(NS)
        self.doubted: Any = None
        """A message whose stamp went back. The next one tells whether time did."""
        self.last_ns: int | None = None
        self.heard_at: float | None = None
        self.is_stuck = False
        self.went_back = False
        self._arrivals = count()

    def put(self, message: Any) -> None:
        stamp_ns, size = header_ns(message), len(getattr(message, "data", ()))
        self.timeline.add(stamp_ns)
        insort(self.waiting, _Waiting(stamp_ns - self.offset_ns, next(self._arrivals), size, message))

    def is_over(self, limit: int) -> bool:
        """A `limit` of 0 bounds the queue by time and memory."""
        if limit or not LEAST_QUEUE < len(self.waiting) <= MAX_QUEUE:
            return len(self.waiting) > (limit or LEAST_QUEUE)
        # The newest stamp alone may be a wrong one.
        span_ns = self.waiting[-2].stamp_ns - self.waiting[0].stamp_ns
        return span_ns > MAX_WAIT_S * NS or sum(entry.size for entry in self.waiting) > MAX_WAITING_BYTES

    def take(self, entry: _Waiting) -> list[_Waiting]:
        """Removes an entry. Returns those that it has overtaken, which will get no partner now."""
        position = bisect(self.waiting, entry[:2])
        del self.waiting[position]
        return [earlier for earlier in self.waiting[:position] if earlier.arrival < entry.arrival]


class Pairer:
    """Gives each segmentation the image nearest in stamp, within the tolerance. No message is used twice."""

    patience_s = 1.0
    """An image without a mask is a drop only this long after the last pair, when the segmenter has gone silent."""

    def __init__(self, tolerance_s: float, offset_s: float, limit: int, topics: dict[str, str], drops: DropLog) -> None:
        self._tolerance_ns, self._limit, self._drops = round(tolerance_s * NS), limit, drops
        self._images = _Queue(IMAGE, topics[IMAGE], 0)
        self._masks = _Queue(SEGMENTATION, topics[SEGMENTATION], round(offset_s * NS))
        self._queues = {IMAGE: self._images, SEGMENTATION: self._masks}
        self._paired = Timeline(NS)
        self._late_in_a_row = self._skipped = 0
        self.unmasked = 0
        self._paired_at = -math.inf

    def on_idle(self) -> list[Pair]:
        """For a live topic, where the message that would settle a doubt may never come."""
        for queue in self._queues.values():
            if queue.doubted is not None and time.monotonic() - (queue.heard_at or 0) > _DOUBT_S:
                self._believe_doubted(queue)
        return self._match(final=False)

    def finish(self) -> list[Pair]:
        """At the end of a recording: the last pairs. All else that waits is dropped."""
        pairs = self._match(final=True)
        for queue in self._queues.values():
            self._drop(queue, queue.waiting)
            self._drop_doubted(queue)
        return pairs

    def add(self, part: str, message: Any) -> list[Pair]:
        """`part` is IMAGE or SEGMENTATION. Returns the pairs that the message completes."""
        queue, stamp_ns = self._queues[part], header_ns(message)
        queue.heard_at = time.monotonic()
        queue.timeline.forget_leap_past(stamp_ns)
        step = queue.timeline.step_to(stamp_ns)
        queue.is_stuck, queue.last_ns = step is Step.SAME or stamp_ns == queue.last_ns, stamp_ns
        if queue.is_stuck:
            cause = f"{queue.name} with a {'repeated' if stamp_ns else 'zero'} stamp"
            if not stamp_ns:
                self._drop(queue, queue.waiting, cause)
            self._drops.add(cause, stamp_ns)
            return []
        if queue.doubted is not None and step is not Step.NEXT and header_ns(queue.doubted) < stamp_ns:
            self._believe_doubted(queue)
            step = Step.NEXT
        self._drop_doubted(queue)
        if step is Step.BACK and stamp_ns != queue.timeline.first:
            queue.doubted = message
            return []
        if step is Step.BACK:
            self._restart(queue)
        queue.put(message)
        pairs = self._match(final=False)
        while queue.is_over(self._limit):
            self._drop(queue, [min(queue.waiting, key=attrgetter("arrival"))])
        return pairs

    def _believe_doubted(self, queue: _Queue) -> None:
        self._restart(queue)
        queue.put(queue.doubted)
        queue.doubted = None

    def _restart(self, queue: _Queue) -> None:
        other = self._queues[_PARTNER[queue.name]]
        # If the other topic went back first, what it holds is already from after the jump.
        for stale in (queue,) if other.went_back else (queue, other):
            self._drop(stale, stale.waiting, "time went back")
        queue.timeline, queue.went_back, self._paired = Timeline(NS), True, Timeline(NS)

    def _match(self, final: bool) -> list[Pair]:
        images, masks = self._images, self._masks
        pairs: list[Pair] = []
        # Zero is a time only if a later stamp follows it: a simulation starts there, but so does an unset header.
        for mask in list(masks.waiting) if images.last_ns and masks.last_ns else ():
            after = bisect(images.waiting, (mask.stamp_ns,))
            around = images.waiting[max(after - 1, 0) : after + 1]
            image = min(around, key=lambda entry: abs(entry.stamp_ns - mask.stamp_ns), default=None)
            if image is None or (distance := abs(image.stamp_ns - mask.stamp_ns)) > self._tolerance_ns:
                continue
            if not final and images.waiting[-1].stamp_ns < mask.stamp_ns and 2 * distance > self._period_ns():
                break  # the next image may be nearer
            self._drop(images, images.take(image))
            self._drop(masks, masks.take(mask))
            images.went_back = masks.went_back = False
            if self._is_in_time(image.stamp_ns):
                pairs.append(Pair(image.message, mask.message, self._skipped))
                self._skipped = 0
                self._paired_at = time.monotonic()
        return pairs

    def _is_in_time(self, stamp_ns: int) -> bool:
        """A late frame is dropped: published after a newer one, it would turn a red light green again."""
        self._late_in_a_row = self._late_in_a_row + 1 if self._paired.step_to(stamp_ns) is Step.LATE else 0
        self._paired.add(stamp_ns)
        if 0 < self._late_in_a_row <= _MOST_LATE_FRAMES:
            for part in (IMAGE, SEGMENTATION):
                self._drops.add(f"{part} of a late frame", stamp_ns)
            return False
        return True

    def _period_ns(self) -> float:
        return min((b - a for a, b in pairwise(self._images.timeline.stamps)), default=_SHORTEST_PERIOD_NS)

    def _drop(self, queue: _Queue, entries: Iterable[_Waiting], cause: str = "") -> None:
        is_unmasked, paired = queue is self._images and not cause, self._paired.stamps
        cause = cause or f"{queue.name} with no {_PARTNER[queue.name]}"
        for entry in list(entries):
            del queue.waiting[bisect(queue.waiting, entry[:2])]
            self._skipped += is_unmasked
            if is_unmasked and paired and 0 < entry.stamp_ns - paired[-1] <= self.patience_s * NS:
                self.unmasked += 1
            else:
                self._drops.add(cause, entry.stamp_ns + queue.offset_ns)

    def _drop_doubted(self, queue: _Queue) -> None:
        if queue.doubted is not None:
            self._drops.add(f"{queue.name} with a stamp out of order", header_ns(queue.doubted))
        queue.doubted = None

    def diagnosis(self, within_s: float) -> str | None:
        """Why no pair has formed in the last `within_s` seconds; None if one has."""
        since = time.monotonic() - within_s
        if self._paired_at > since:
            return None
        queues = self._images, self._masks
        silent = [
            f"no {queue.name} has arrived on {queue.topic}"
            + ("" if queue.heard_at is None else f" for {time.monotonic() - queue.heard_at:.1f} s")
            for queue in queues
            if queue.heard_at is None or queue.heard_at < since
        ]
        stuck = [
            f"{queue.topic} repeats the stamp {queue.last_ns / NS:.3f}"
            if queue.last_ns
            else f"{queue.topic} has zero stamps: its publisher must fill header.stamp"
            for queue in queues
            if queue.is_stuck or queue.last_ns == 0
        ]
        return "; ".join(silent + stuck) or self._offset_text(*queues)

    def _offset_text(self, images: _Queue, masks: _Queue) -> str:
        of_images, of_masks = images.timeline.stamps, list(masks.timeline.stamps)[-9:]
        nearest_ns = statistics.median(
            min(abs(stamp - masks.offset_ns - image) for image in of_images) for stamp in of_masks
        )
        offset_s = (of_masks[-1] - of_images[-1]) / NS
        measured = f"the measured offset of {masks.topic} from {images.topic} is {offset_s:+.3f} s"
        if nearest_ns <= self._tolerance_ns:
            limit = self._limit or f"by default {MAX_WAIT_S} s"
            return f"stamps match, but arrive further apart than pairing_queue ({limit}) allows: {measured}"
        return (
            f"stamps do not match: {measured}, and the nearest image is {nearest_ns / 1e6:.1f} ms from a segmentation; "
            f"copy the image's header into the segmentation, or set segmentation_offset_s or pairing_tolerance_s "
            f"(now {self._tolerance_ns / NS:g})"
        )
