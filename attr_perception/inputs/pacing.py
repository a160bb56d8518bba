"""What to do with each image and each pair: the same for the node and for replay."""

from collections import deque
from typing import Any, NamedTuple

from attr_perception.inputs.intake import Intake
from attr_perception.inputs.pairing import Pair
from attr_perception.pipeline.api import Turn
from attr_perception.pipeline.settings import Settings
from attr_perception.stamps import NS, header_ns

_PAIRS_WATCHED, _GAPS_TO_SWITCH = 10, 2
_OVERTAKEN, _MASK_OVERTAKEN = "a newer frame was waiting", "segmentation behind a newer one"


class Job(NamedTuple):
    """For Turn.CARRY the pair has no segmentation."""

    pair: Pair
    turn: Turn


class Pacer:
    """Turns messages into jobs, and holds them until they are taken. No image is answered twice or out of order.

    Unless it `keeps_all`, a newer pair displaces one that waits.
    """

    def __init__(self, intake: Intake, settings: Settings, keeps_all: bool) -> None:
        self._intake, self._keeps_all, self._drops = intake, keeps_all, intake.drops
        self._output, self._most_carried_ns = settings.output, settings.max_carry_s * NS
        intake.pairer.patience_s = settings.max_carry_s
        self._gaps: deque[bool] = deque(maxlen=_PAIRS_WATCHED)
        """For each recent pair, whether images without a mask came before it."""
        self._mask_ns: int | None = None
        self._answered_ns = 0
        self._jobs: list[Job] = []
        self._image: Any = None

    @property
    def output(self) -> str:
        """`pairs` or `camera`."""
        if self._output != "auto":
            return self._output
        return "camera" if self._gaps and sum(self._gaps) >= min(_GAPS_TO_SWITCH, len(self._gaps)) else "pairs"

    @property
    def has_late_mask(self) -> bool:
        return any(job.turn is Turn.CORRECT for job in self._jobs)

    @property
    def has_answer(self) -> bool:
        return self._image is not None or any(job.turn is Turn.PAIR for job in self._jobs)

    def add_image(self, message: Any) -> None:
        """Without a recent mask it waits for its own: to publish no objects would be to say that there are none."""
        stamp_ns, newest_ns = header_ns(message), self._answered_ns if self._image is None else header_ns(self._image)
        has_mask = self._mask_ns is not None and stamp_ns - self._mask_ns <= self._most_carried_ns
        if has_mask and stamp_ns > newest_ns and self.output == "camera":
            if self._image is not None:
                self._drops.add(_OVERTAKEN, newest_ns)
            self._image = message
        self.add_pairs(self._intake.add_image(message))

    def add_segmentation(self, message: Any) -> None:
        self.add_pairs(self._intake.add_segmentation(message))

    def add_labels(self, message: Any) -> None:
        self.add_pairs(self._intake.add_labels(message))

    def add_pairs(self, pairs: list[Pair]) -> None:
        for pair in pairs:
            stamp_ns = header_ns(pair.image)
            if goes_on := self._mask_ns is not None and stamp_ns > self._mask_ns:
                self._gaps.append(pair.skipped > 0)
            if self._jobs and not self._keeps_all:
                waiting, turn = self._jobs.pop()
                self._drops.add(_OVERTAKEN if turn is Turn.PAIR else _MASK_OVERTAKEN, header_ns(waiting.image))
            is_late, self._mask_ns = goes_on and stamp_ns <= self._answered_ns, stamp_ns
            self._jobs.append(Job(pair, Turn.CORRECT if is_late else Turn.PAIR))
            if not is_late:
                self._answered_ns = stamp_ns
                if self._image is not None and not (goes_on and header_ns(self._image) > stamp_ns):
                    self._image = None

    def take(self, late_masks: bool = True) -> list[Job]:
        """Late masks that are not taken go on waiting."""
        jobs = [job for job in self._jobs if late_masks or job.turn is Turn.PAIR]
        self._jobs = [job for job in self._jobs if not late_masks and job.turn is Turn.CORRECT]
        image, self._image = self._image, None
        if image is None:
            return jobs
        self._answered_ns = header_ns(image)
        return [*jobs, Job(Pair(image, None), Turn.CARRY)]
