"""The way of a frame: track, choose who is due, read, fuse. The node, replay and the benchmark all call this."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from attr_perception.backends.model import Model
from attr_perception.backends.selection import GPU_BACKENDS, open_backend
from attr_perception.colour import has_colour, possible_lamps
from attr_perception.frame_statistics import FrameStatistics
from attr_perception.fusion import Belief, Policy, Sight
from attr_perception.objects import UNKNOWN, Attribute, Image, Instance, ObjectAttributes
from attr_perception.reading import Probabilities, Reader, Scene
from attr_perception.scheduling import Budget, Subject, choose
from attr_perception.settings import Settings
from attr_perception.taxonomy import LAMPS, Category
from attr_perception.timeline import Step, Timeline
from attr_perception.tracking import MAX_LOST_S, Tracker
from attr_perception.validation import checked_image, checked_instances, checked_stamp
from attr_perception.views import Stillness, View, boxes_of, legibility, quality, silhouettes_of, views_of

__all__ = ["UNKNOWN", "Attribute", "Instance", "ObjectAttributes", "Pipeline"]

_MAX_REPORTED_LABELS = 256

logger = logging.getLogger(__name__)


class _Frame:
    """A checked frame. `instances`, `categories` and `results` hold the objects that have a category."""

    def __init__(self, rgb: Image, instances: Iterable[Instance], model: Model, policies: dict[str, Policy]) -> None:
        self.statistics = FrameStatistics()
        self.rgb = checked_image(rgb)
        self.all_results: list[ObjectAttributes] = []
        self.results: list[ObjectAttributes] = []
        self.instances: list[Instance] = []
        self.categories: list[Category] = []
        for instance in checked_instances(instances, self.rgb):
            category = model.taxonomy.category_of(instance.label)
            result = ObjectAttributes(0, instance.instance_id, category.name if category else "", instance.box)
            self.all_results.append(result)
            if category is None:
                self.statistics.unmapped_labels.add(instance.label)
            else:
                self.results.append(result)
                self.instances.append(instance)
                self.categories.append(category)
        self.taught = [position for position, category in enumerate(self.categories) if model.heads[category.name]]
        """The positions of the objects for which the model has an attribute."""
        self.statistics.objects = len(self.taught)
        coloured = [
            instance.box
            for instance, category in zip(self.instances, self.categories, strict=True)
            if policies[category.name].needs_colour
        ]
        self.statistics.colourless = bool(coloured) and not has_colour(self.rgb, coloured)


class _Video:
    """What is known from frames of one size that follow each other without a jump in time."""

    def __init__(self, size: tuple[int, ...], new_track_ids: Iterator[int]) -> None:
        self.size = size
        self.timeline = Timeline()
        self.tracker = Tracker(new_track_ids)
        self.tracker.reset(*size)
        self.subjects: dict[int, Subject] = {}
        self.scene: Scene | None = None

    def goes_on_with(self, size: tuple[int, ...], stamp: float) -> bool:
        if size != self.size:
            return False
        return self.timeline.step_to(stamp) is not Step.BACK and stamp - self.timeline.stamps[-1] <= MAX_LOST_S


class Pipeline:
    """The keywords are the fields of `Settings`. One Pipeline serves one camera, from one thread at a time.

    `on_status` is told before a start-up step that can take minutes, such as building an engine.
    """

    def __init__(self, *, on_status: Callable[[str], None] = logger.info, **keywords: Any) -> None:
        settings = self.settings = Settings.from_keywords(**keywords)
        self.model = Model.load(settings.model)
        engine_dir = Path(settings.engine_dir).expanduser() if settings.engine_dir else None
        self.backend = open_backend(self.model, settings.backend, settings.threads, engine_dir, on_status)
        self.statistics = FrameStatistics()
        """Of the last frame that was answered."""
        self._reader = Reader(self.model, self.backend)
        self._policies = {name: Policy(heads, settings.min_confidence) for name, heads in self.model.heads.items()}
        self._budget = Budget(settings, self.model.preprocessing.crop_size, self.backend.name in GPU_BACKENDS)
        self._new_track_ids = count(1)
        self._reported_labels: set[str] = set()
        self._reported_grey = False
        self.reset()

    def reset(self) -> None:
        """Forget all tracks and results. Track ids go on counting, so that none is given twice."""
        self._video = _Video((0, 0), self._new_track_ids)
        self._before_jump: _Video | None = None
        self._stillness = Stillness()

    def process(self, rgb: Image, instances: Iterable[Instance], stamp: float) -> list[ObjectAttributes]:
        """The next frame of a video; `stamp` is in seconds. One result per instance, in their order."""
        stamp = checked_stamp(stamp)
        frame = _Frame(rgb, instances, self.model, self._policies)
        statistics = frame.statistics
        video = self._video = self._video_at(frame, stamp)
        # With a clock that stands still, nothing would ever grow old. A late frame must not show what came after it.
        reads_all = video.timeline.step_to(stamp) is not Step.NEXT or not self.settings.reuse
        if reads_all:
            video.subjects, video.scene = {}, None
        video.timeline.add(stamp)

        subjects = self._track(frame, stamp)
        statistics.lap("track")
        statistics.budget = len(subjects) if reads_all else self._budget.objects
        chosen = choose(subjects, stamp, statistics.budget, must_answer=self.settings.min_confidence == 0)
        statistics.lap("schedule")
        if chosen:
            self._refresh(frame, {frame.taught[index]: subjects[index] for index in chosen}, stamp)
        was_read = set(chosen)
        for index, (position, subject) in enumerate(zip(frame.taught, subjects, strict=True)):
            frame.results[position].attributes = subject.belief.attributes(frame.instances[position].label, stamp)
            statistics.stale += index not in was_read and not subject.belief.is_current(stamp)
        results = self._finish(frame)
        self._budget.record(sum(statistics.seconds.values()), statistics.read)
        return results

    def add_load(self, seconds: float) -> None:
        """Time that each frame takes outside the pipeline, as in decoding and publishing. The budget allows for it."""
        self._budget.outside_s = seconds

    def predict(self, rgb: Image, instances: Iterable[Instance]) -> list[ObjectAttributes]:
        """One picture on its own: every object is read, and track ids and stamps are 0."""
        return self.explain(rgb, instances)[0]

    def explain(self, rgb: Image, instances: Iterable[Instance]) -> tuple[list[ObjectAttributes], list[Probabilities]]:
        """What `predict` gives, and beside each result the calibrated probability of every value.

        The probabilities are the network's own: before thresholds, `only_if`, `label_allows` and `lamps`.
        """
        frame = _Frame(rgb, instances, self.model, self._policies)
        readings = {}
        for position, reading in zip(frame.taught, self._read_all(frame), strict=True):
            instance, policy = frame.instances[position], self._policies[frame.categories[position].name]
            belief = Belief(policy, on_video=False)
            belief.add(reading, 0.0, 1.0, self._sight(frame, instance, policy))
            frame.results[position].attributes = belief.attributes(instance.label, 0.0)
            readings[id(frame.results[position])] = reading
        results = self._finish(frame)
        return results, [readings.get(id(result), {}) for result in results]

    def _video_at(self, frame: _Frame, stamp: float) -> _Video:
        """After a jump the video before it is kept for one frame, in case a single stamp was wrong."""
        size, before, self._before_jump = frame.rgb.shape[:2], self._before_jump, None
        if before and before.goes_on_with(size, stamp) and before.timeline.step_to(stamp) is Step.NEXT:
            return before
        if self._video.goes_on_with(size, stamp):
            return self._video
        self._before_jump = self._video
        frame.statistics.went_back = self._video.timeline.step_to(stamp) is Step.BACK
        if frame.statistics.went_back or size != self._video.size:
            self._stillness = Stillness()
        return _Video(size, self._new_track_ids)

    def _track(self, frame: _Frame, stamp: float) -> list[Subject]:
        boxes, silhouettes = boxes_of(frame.instances), silhouettes_of(frame.instances)
        categories = [category.index for category in frame.categories]
        follows_segmenter = self.settings.use_segmenter_track_ids
        keys = [instance.segmenter_track_id for instance in frame.instances] if follows_segmenter else None
        ids = self._video.tracker.update(boxes, silhouettes, categories, self._video.timeline.stamps[-1], keys)
        for result, track_id in zip(frame.results, ids, strict=True):
            result.track_id = track_id
        for track_id in self._video.subjects.keys() - self._video.tracker.ids:
            del self._video.subjects[track_id]
        frame.statistics.frozen = 0 < self.settings.frozen_after_s < self._stillness.update(frame.rgb, boxes, stamp)
        views = views_of(frame.rgb, boxes, silhouettes)
        return [self._subject(ids[at], frame.categories[at], views[at], stamp) for at in frame.taught]

    def _subject(self, track_id: int, category: Category, view: View, stamp: float) -> Subject:
        subject = self._video.subjects.get(track_id)
        if subject is None:
            subject = self._video.subjects[track_id] = Subject(Belief(self._policies[category.name]), view, stamp)
        elif track_id in self._video.tracker.doubtful or view.breaks_with(subject.view):
            subject.belief, subject.view_when_read, self._video.scene = Belief(subject.belief.policy), None, None
        subject.view = view
        return subject

    def _refresh(self, frame: _Frame, subjects: dict[int, Subject], stamp: float) -> None:
        scene, self._video.scene = self._video.scene, None
        if scene is None or stamp - scene.stamp >= self.model.preprocessing.scene_max_age_s:
            scene = Scene(frame.rgb, frame.instances, self.model, stamp)
        readings = self._read(frame, scene, list(subjects))
        # A scene is kept only once it has worked: it may be what made the network fail.
        if not frame.statistics.non_finite:
            self._video.scene = scene
        for rank, ((position, subject), reading) in enumerate(zip(subjects.items(), readings, strict=True)):
            instance = frame.instances[position]
            weight = quality(frame.rgb, instance, subject.view)
            subject.belief.add(reading, stamp, weight, self._sight(frame, instance, subject.belief.policy))
            subject.mark_read(stamp, phase=rank / len(readings))
            if not reading:
                subject.view_when_read = None

    def _read_all(self, frame: _Frame) -> list[Probabilities]:
        return self._read(frame, Scene(frame.rgb, frame.instances, self.model), frame.taught) if frame.taught else []

    def _read(self, frame: _Frame, scene: Scene, positions: Sequence[int]) -> list[Probabilities]:
        instances, categories = [frame.instances[at] for at in positions], [frame.categories[at] for at in positions]
        return self._reader.read(frame.rgb, scene, instances, categories, frame.statistics)

    def _sight(self, frame: _Frame, instance: Instance, policy: Policy) -> Sight:
        score = 0.0 if frame.statistics.frozen else legibility(frame.rgb, instance)
        frame.statistics.illegible += not score
        lamps = possible_lamps(frame.rgb, instance.box) if policy.has_lamps else LAMPS
        return Sight(score, not frame.statistics.colourless, lamps)

    def _finish(self, frame: _Frame) -> list[ObjectAttributes]:
        statistics = self.statistics = frame.statistics
        statistics.reused = statistics.objects - statistics.read - statistics.stale
        for label in sorted(statistics.unmapped_labels - self._reported_labels):
            if len(self._reported_labels) < _MAX_REPORTED_LABELS:
                self._reported_labels.add(label)
                logger.warning("label %.80r maps to no category of the model; its objects get no attributes", label)
        if statistics.colourless and not self._reported_grey:
            self._reported_grey = True
            logger.warning("a picture has no colour (mono or grey); attributes that need colour are unknown in it")
        statistics.lap("fuse")
        return frame.all_results
