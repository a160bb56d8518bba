"""What is known from one camera's frames."""

import math
from collections.abc import Iterator

from attr_perception.pipeline.estimators import Observation, estimators_for
from attr_perception.pipeline.frame import Frame, Sighting
from attr_perception.pipeline.loaded_model import LoadedModel, Scenes
from attr_perception.pipeline.scheduling import choose
from attr_perception.pipeline.settings import Settings
from attr_perception.pipeline.track_state import Estimates, TrackState
from attr_perception.pipeline.views import View, quality, views_of
from attr_perception.stamps import Step, Timeline
from attr_perception.tracking.tracker import MAX_LOST_S, Tracker


class CameraState:
    """The tracks, estimates and scene of frames that have one size and follow each other without a jump in time."""

    def __init__(self, size: tuple[int, int], settings: Settings, new_track_ids: Iterator[int]) -> None:
        self.size, self._settings = size, settings
        self.timeline = Timeline()
        self.tracker = Tracker(*size, new_track_ids)
        self.states: dict[int, TrackState] = {}
        self._scenes: Scenes = {}
        self._scene_stamp = -math.inf

    def goes_on_with(self, size: tuple[int, int], stamp: float) -> bool:
        if size != self.size:
            return False
        return self.timeline.step_to(stamp) is not Step.BACK and stamp - self.timeline.stamps[-1] <= MAX_LOST_S

    def process(self, frame: Frame, stamp: float, model: LoadedModel, budget: int) -> None:
        """Fills in the frame's results."""
        statistics = frame.statistics
        # With a clock that stands still, nothing would ever grow old. A late frame must not show what came after it.
        infers_all = self.timeline.step_to(stamp) is not Step.NEXT or not self._settings.reuse
        if infers_all:
            self.states, self._scenes = {}, {}
        self.timeline.add(stamp)

        sightings = self._track(frame, stamp)
        statistics.lap("track")
        statistics.budget = len(sightings) if infers_all else budget
        due = choose(list(sightings), stamp, statistics.budget, must_answer=self._settings.min_confidence == 0)
        statistics.lap("schedule")
        chosen = {state: sightings[state] for state in due}
        if chosen:
            self._infer(frame, chosen, stamp, model)
        for state, sighting in sightings.items():
            sighting.result.attributes = state.estimates.attributes(sighting.instance.label, stamp)
            statistics.stale += state not in chosen and not state.estimates.is_current(stamp)

    def _track(self, frame: Frame, stamp: float) -> dict[TrackState, Sighting]:
        """Of the objects that have attributes."""
        instances = [each.instance for each in frame.sightings]
        categories, newest = [each.category.name for each in frame.sightings], self.timeline.stamps[-1]
        ids, detections = self.tracker.update(instances, categories, newest, self._settings.use_segmenter_track_ids)
        for track_id in self.states.keys() - self.tracker.ids:
            del self.states[track_id]
        views = views_of(frame.rgb, detections.boxes, detections.silhouettes)
        for sighting, track_id in zip(frame.sightings, ids, strict=True):
            sighting.result.track_id = track_id
        return {
            self._state_of(each, view, stamp): each
            for each, view in zip(frame.sightings, views, strict=True)
            if each.heads
        }

    def _state_of(self, sighting: Sighting, view: View, stamp: float) -> TrackState:
        track_id = sighting.result.track_id
        state = self.states.get(track_id)
        # Passing one object's attributes to another is worse than inferring them again.
        if state is None or track_id in self.tracker.doubtful or view.breaks_with(state.view):
            self._scenes = {} if state else self._scenes
            estimates = Estimates(estimators_for(sighting.heads, self._settings.min_confidence))
            state = self.states[track_id] = TrackState(estimates, view, state.waiting_since if state else stamp)
        state.view = view
        return state

    def _infer(self, frame: Frame, chosen: dict[TrackState, Sighting], stamp: float, model: LoadedModel) -> None:
        scenes, self._scenes = self._scenes, {}
        if not scenes or stamp - self._scene_stamp >= model.scene_max_age_s:
            scenes, self._scene_stamp = {}, stamp
        predictions = model.infer(frame, list(chosen.values()), scenes)
        # A scene is kept only once it has worked: it may be what made the network fail.
        if not frame.statistics.non_finite:
            self._scenes = scenes
        for rank, ((state, sighting), prediction) in enumerate(zip(chosen.items(), predictions, strict=True)):
            weight = quality(frame.rgb, sighting.instance, state.view)
            state.estimates.observe(Observation(prediction, frame.sight_of(sighting, prediction), stamp, weight))
            state.mark_inferred(stamp, phase=rank / len(chosen))
            if not prediction:
                state.view_when_inferred = None
