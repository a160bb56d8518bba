"""What replay and `label` read: a bag, a video or pictures, with its own segmentation or a detector's."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from attr_perception.bags.footage import Pictures, footage_at
from attr_perception.bags.frames import Arrival, arrivals
from attr_perception.bags.reader import Bag
from attr_perception.bags.topics import Topics, choose_camera_topics, choose_topics
from attr_perception.detection.cached import CachedDetector
from attr_perception.errors import InputError
from attr_perception.inputs.drops import DropLog
from attr_perception.inputs.ego import ODOMETRY_TYPE, Ego, Viewpoints
from attr_perception.inputs.intake import DecodedFrame, Intake
from attr_perception.inputs.settings import InputSettings
from attr_perception.objects import Result
from attr_perception.pipeline.api import Turn
from attr_perception.pipeline.settings import Settings
from attr_perception.schema import parse
from attr_perception.stamps import NS
from attr_perception.taxonomy import Taxonomy
from attr_perception.tracking.overlap import doubles

_SURE_SCORE = 0.7


class Reading(NamedTuple):
    """How the user wants an input read. `inputs` are the InputSettings given; what `topics` lacks is found."""

    topics: Topics = Topics()
    inputs: dict[str, Any] = {}
    detector: str | None = None
    detect_hz: float = 2.0
    pictures_hz: float | None = None


class Source(ExitStack):
    """An open input, as a context manager. With `camera_only` it is read for its pictures, and nothing is detected."""

    def __init__(self, path: Path, reading: Reading, camera_only: bool = False) -> None:
        super().__init__()
        self._reading, self._footage = reading, footage_at(path, reading.pictures_hz)
        self.settings, self.topics, self.drops = parse(InputSettings, reading.inputs), Topics(), DropLog()
        self.notes: dict[str, str] = {}
        """Warnings by subject, complete once all is read."""
        self.images_without_mask = 0
        self._detector = CachedDetector(reading.detector, self.settings.names_by_number()) if reading.detector else None
        if reading.pictures_hz and not isinstance(self._footage, Pictures):
            raise InputError(f"--pictures-hz has no effect on {path}, which has time stamps of its own")
        if self._footage:
            if not (reading.detector or camera_only):
                raise InputError(
                    f"{path} is {self._footage.kind}, with no objects marked in it; pass --detect to find them"
                )
            if reading.topics != Topics():
                raise InputError(f"{path} is {self._footage.kind}, and has no topics")
            self.damage = self._footage.damage
            return
        with ExitStack() as opening:
            bag = self._bag = opening.enter_context(Bag(path))
            self.damage = bag.damage
            if reading.detector or camera_only:
                self.topics = choose_camera_topics(bag, reading.topics, reading.inputs)
            else:
                self.topics, self.settings = choose_topics(bag, reading.topics, reading.inputs)
            self.push(opening.pop_all())

    def pace(self, of_masks: bool) -> tuple[int, float]:
        """How many frames to expect, and at what rate."""
        if self._footage:
            return self._footage.count, self._footage.rate_hz
        topic = str((of_masks and self.topics.segmentation) or self.topics.image)
        return self._bag.count([topic]), self._bag.rate_hz(topic)

    def frames(self, taxonomy: Taxonomy | None = None) -> Iterator[DecodedFrame]:
        """Those with objects marked; of a source that is `camera_only`, all."""
        has_objects = self._detector or self.topics.segmentation
        found = self.arrivals(Settings(output="pairs"), taxonomy, lambda truth: None)
        frames = (each.frame for each in found if each.turn is Turn.PAIR or not has_objects)
        return map(_sure_objects, frames) if self._detector else frames

    def arrivals(
        self, settings: Settings, taxonomy: Taxonomy | None, on_unanswered: Callable[[Result], None]
    ) -> Iterator[Arrival]:
        found = self._of_footage() if self._footage else self._of_bag(settings, taxonomy, on_unanswered)
        if not self._detector:
            return found
        if taxonomy and (lacking := self._detector.cannot_find(taxonomy)):
            self.notes["detector"] = f"{self._reading.detector} cannot find: {', '.join(lacking)}"
        return self._with_detections(found, self._detector, settings.output == "pairs", on_unanswered)

    def _of_footage(self) -> Iterator[Arrival]:
        assert self._footage
        started, is_empty = time.perf_counter(), True
        for frame in tqdm(
            self._footage.frames(self.drops), total=self._footage.count or None, unit=" frames", disable=None
        ):
            yield Arrival(Turn.CARRY, frame, None, None, time.perf_counter() - started)
            started, is_empty = time.perf_counter(), False
        if is_empty:
            raise InputError(f"{self._footage.path}: no frame can be decoded")

    def _of_bag(
        self, settings: Settings, taxonomy: Taxonomy | None, on_unanswered: Callable[[Result], None]
    ) -> Iterator[Arrival]:
        topics, viewpoints = self.topics, Viewpoints(Ego(), self.settings.mountings(1)[0])
        intake = Intake(self.settings, str(topics.image), str(topics.segmentation), self.drops, taxonomy)
        for arrival in arrivals(self._bag, topics, intake, settings, viewpoints, on_unanswered):
            if finding := intake.restamping.finding:
                self.notes["restamping"] = finding
            yield arrival
        self.images_without_mask += intake.pairer.unmasked
        if viewpoints.problem:
            self.notes["motion"] = f"motion cannot be told: {viewpoints.problem}"
        elif not topics.odometry and list(self._bag.topics.values()).count(ODOMETRY_TYPE) > 1:
            self.notes["motion"] = (
                "motion is left out, since several topics have odometry; choose with --odometry-topic"
            )

    def _with_detections(
        self,
        found: Iterator[Arrival],
        detector: CachedDetector,
        only_those: bool,
        on_unanswered: Callable[[Result], None],
    ) -> Iterator[Arrival]:
        period_ns, last_ns, shape = NS / self._reading.detect_hz, 0, None
        for arrival in found:
            frame = arrival.frame
            # Stamps are rounded, so the period may be a little short.
            if frame.rgb.shape != shape or not 0 <= frame.stamp_ns - last_ns < 0.98 * period_ns:
                last_ns, shape = frame.stamp_ns, frame.rgb.shape
                yield arrival._replace(turn=Turn.PAIR, frame=frame._replace(instances=detector.detect(frame.rgb)))
                continue
            self.images_without_mask += 1
            if not only_those:
                yield arrival
            elif arrival.truth:
                on_unanswered(arrival.truth)


def _sure_objects(frame: DecodedFrame) -> DecodedFrame:
    """Without a track to bear it out, a weak detection is more often false than not."""
    sure = [each for each in frame.instances if each.score >= _SURE_SCORE]
    repeats = doubles(sure, [""] * len(sure))
    return frame._replace(instances=[each for row, each in enumerate(sure) if row not in repeats])
