"""The Pipeline, which the node, replay and the benchmark all call."""

import logging
import math
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import partial
from itertools import count
from typing import Any

from attr_perception.backends.selection import GPU_BACKENDS
from attr_perception.errors import InputError
from attr_perception.objects import Image, Instance, ObjectAttributes
from attr_perception.pipeline.camera_state import CameraState
from attr_perception.pipeline.estimators import Observation, estimators_for
from attr_perception.pipeline.frame import Frame
from attr_perception.pipeline.loaded_model import LoadedModel, Probabilities, Request, Work
from attr_perception.pipeline.scheduling import Budget
from attr_perception.pipeline.settings import Settings
from attr_perception.pipeline.statistics import FrameStatistics
from attr_perception.pipeline.track_state import Estimates
from attr_perception.pipeline.validation import checked_stamp, checked_viewpoint
from attr_perception.pipeline.views import Stillness
from attr_perception.schema import parse
from attr_perception.stamps import Step
from attr_perception.tracking.silhouettes import boxes_of
from attr_perception.tracking.track import Track

_MAX_WARNINGS = 256
_OF_THE_MODEL = {"backend", "threads", "engine_dir"}

logger = logging.getLogger(__name__)


class Turn(Enum):
    """What a frame is for: `process`, `carry` or `correct`."""

    PAIR = auto()
    CARRY = auto()
    CORRECT = auto()


class Pipeline:
    """Attributes for the objects in one camera's frames, from one thread at a time.

    The keywords are the fields of `Settings`; `model` may also be another Pipeline's `loaded_model`, to share it.
    `on_status` is told before a start-up step that can take minutes, such as building an engine.
    """

    def __init__(self, *, on_status: Callable[[str], None] = logger.info, **keywords: Any) -> None:
        given = {name: value for name, value in keywords.items() if value is not None}
        shared = given.pop("model") if isinstance(given.get("model"), LoadedModel) else None
        if shared and (fixed := given.keys() & _OF_THE_MODEL):
            raise InputError(f"{', '.join(sorted(fixed))}: a model that is loaded already has its own")
        self.settings = parse(Settings, given | {"model": shared.model.folder} if shared else given)
        self.loaded_model: LoadedModel = shared or LoadedModel.open(self.settings, on_status)
        self.model, self.backend = self.loaded_model.model, next(iter(self.loaded_model.backends.values()))
        self.statistics = FrameStatistics()
        """Of the last frame or late mask."""
        crop_pixels = max(math.prod(part.preprocessing.crop_shape) for part in self.model.parts)
        self.budget = Budget(self.settings, crop_pixels, self.backend.name in GPU_BACKENDS)
        self._new_track_ids = count(1)
        self._warnings: set[str] = set()
        self.reset()

    def for_cameras(self, count: int) -> list["Pipeline"]:
        """This one and further ones, which share its model, its settings and its budget. Call it once."""
        own = self.settings.model_dump(exclude={"model", *_OF_THE_MODEL})
        pipelines = [self, *(Pipeline(model=self.loaded_model, **own) for _ in range(count - 1))]
        self.budget.share_among(count)
        for pipeline in pipelines:
            pipeline.budget = self.budget
        return pipelines

    def reset(self) -> None:
        """Forget all tracks and results. Track ids go on counting, so that none is given twice."""
        self._camera = self._new_camera((0, 0))
        self._before_jump: CameraState | None = None
        self._stillness = Stillness()

    @property
    def tracks(self) -> dict[int, Track]:
        """By id, the tracks that may still be continued, as of the last frame."""
        return self._camera.tracker.tracks()

    def process(
        self, rgb: Image, instances: Iterable[Instance], stamp: float, intrinsics: Any = None, pose: Any = None
    ) -> list[ObjectAttributes]:
        """The next frame of a video; `stamp` is in seconds. One result per instance, in their order.

        `intrinsics` is 3 x 3, and `pose` 4 x 4 from the optical frame to any fixed one. Motion needs both.
        """
        return self.loaded_model.run(self.work(Turn.PAIR, rgb, instances, stamp, intrinsics, pose)) or []

    def carry(self, rgb: Image, stamp: float) -> list[ObjectAttributes] | None:
        """The next frame, without a mask: the objects of the newest mask, carried to it.

        None if it is not the newest frame, or no mask of its size is within `max_carry_s`.
        """
        return self.loaded_model.run(self.work(Turn.CARRY, rgb, (), stamp))

    def correct(
        self, rgb: Image, instances: Iterable[Instance], stamp: float, intrinsics: Any = None, pose: Any = None
    ) -> None:
        """A mask that came after `carry` had gone past its frame. The arguments are those of `process`."""
        self.loaded_model.run(self.work(Turn.CORRECT, rgb, instances, stamp, intrinsics, pose))

    def work(
        self,
        turn: Turn,
        rgb: Image,
        instances: Iterable[Instance],
        stamp: float,
        intrinsics: Any = None,
        pose: Any = None,
    ) -> Work[list[ObjectAttributes] | None]:
        """Any of the three above, for `LoadedModel.run_together`."""
        stamp, frame = checked_stamp(stamp), Frame(rgb, instances, self.model, checked_viewpoint(intrinsics, pose))
        if turn is not Turn.CARRY:
            self._camera = self._camera_at(frame, stamp)
        camera = self._camera
        if turn is Turn.PAIR:
            step = camera.process
            self._notice_stillness(frame, [each.instance for each in frame.sightings], stamp)
        elif turn is Turn.CARRY and camera.can_carry_to(frame.size, stamp):
            step = camera.carry
            self._notice_stillness(frame, list(camera.last_seen.values()), stamp)
        elif turn is Turn.CORRECT and camera.timeline.step_to(stamp) is Step.NEXT:
            step = partial(camera.correct, at_once=self.budget.objects)
            frame.statistics.frozen = self.statistics.frozen
        else:
            return None
        allowance = frame.statistics.budget = self.budget.allowance()
        yield from step(frame, stamp, allowance)
        self._finish(frame)
        seconds, read = frame.statistics.seconds, frame.statistics.read
        self.budget.time_objects(seconds["crop"] + seconds["network"], read)
        self.budget.record(sum(seconds.values()), read, allowance)
        return None if turn is Turn.CORRECT else frame.results

    def predict(self, rgb: Image, instances: Iterable[Instance]) -> list[ObjectAttributes]:
        """One picture on its own: every object is inferred, and track ids and stamps are 0."""
        return self.explain(rgb, instances)[0]

    def explain(self, rgb: Image, instances: Iterable[Instance]) -> tuple[list[ObjectAttributes], list[Probabilities]]:
        """What `predict` gives, and beside each result the calibrated probability of every value.

        The probabilities are the network's own: before thresholds, `only_if`, `label_allows` and `lamps`.
        """
        frame, model, by_result = Frame(rgb, instances, self.model), self.loaded_model, {}
        sightings = [each for each in frame.sightings if each.heads]
        (predictions,) = model.infer([Request(frame, sightings, {})])
        for sighting, prediction in zip(sightings, predictions, strict=True):
            estimates = Estimates(estimators_for(sighting.heads, self.settings.min_confidence))
            estimates.observe(Observation(prediction, frame.sight_of(sighting, prediction)))
            sighting.result.attributes = estimates.attributes(sighting.instance.label, 0.0)
            by_result[id(sighting.result)] = prediction
        self._finish(frame)
        return frame.results, [by_result.get(id(result), {}) for result in frame.results]

    def _notice_stillness(self, frame: Frame, instances: list[Instance], stamp: float) -> None:
        still_s = self._stillness.update(frame.rgb, boxes_of(instances), stamp)
        frame.statistics.frozen = 0 < self.settings.frozen_after_s < still_s

    def _camera_at(self, frame: Frame, stamp: float) -> CameraState:
        """After a jump the state before it is kept for one frame, in case a single stamp was wrong."""
        size, before, self._before_jump = frame.size, self._before_jump, None
        if before and before.goes_on_with(size, stamp) and before.timeline.step_to(stamp) is Step.NEXT:
            return before
        if self._camera.goes_on_with(size, stamp):
            return self._camera
        self._before_jump = self._camera
        frame.statistics.went_back = self._camera.timeline.step_to(stamp) is Step.BACK
        if frame.statistics.went_back or size != self._camera.size:
            self._stillness = Stillness()
        return self._new_camera(size)

    def _new_camera(self, size: tuple[int, int]) -> CameraState:
        return CameraState(size, self.settings, self._new_track_ids, self.loaded_model.scene_max_age_s)

    def _finish(self, frame: Frame) -> None:
        statistics = self.statistics = frame.statistics
        statistics.objects = sum(bool(each.heads) for each in frame.sightings)
        statistics.reused = statistics.objects - statistics.read - statistics.stale
        for label in sorted(statistics.unmapped_labels):
            self._warn_once(f"label {label!r:.80} maps to no category of the model; its objects get no attributes")
        if statistics.colourless:
            self._warn_once("a picture has no colour (mono or grey); attributes that need colour are unknown in it")
        statistics.lap("fuse")

    def _warn_once(self, text: str) -> None:
        if text not in self._warnings and len(self._warnings) < _MAX_WARNINGS:
            self._warnings.add(text)
            logger.warning("%s", text)
