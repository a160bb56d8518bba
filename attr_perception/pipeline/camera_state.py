"""What is known from one camera's frames."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from attr_perception.objects import CARRIED, Instance
from attr_perception.pipeline.estimators import Observation, estimators_for
from attr_perception.pipeline.frame import Frame, Sighting
from attr_perception.pipeline.histories import History, Moving
from attr_perception.pipeline.loaded_model import Request, Scenes, Work
from attr_perception.pipeline.riders import join_riders
from attr_perception.pipeline.scheduling import choose
from attr_perception.pipeline.settings import Settings
from attr_perception.pipeline.track_state import Estimates, TrackState
from attr_perception.pipeline.views import View, quality, views_of
from attr_perception.stamps import Step, Timeline
from attr_perception.tracking.carrier import Carrier
from attr_perception.tracking.ground import samples_of
from attr_perception.tracking.overlap import doubles
from attr_perception.tracking.picture import GreyPicture
from attr_perception.tracking.silhouettes import boxes_of
from attr_perception.tracking.tracker import MAX_LOST_S, Tracker

Sightings = Mapping[TrackState, Sighting]
_KEPT_TOGETHER = 6
"""So many fall due at once, since a call of the network costs about as much as one more object."""


class CameraState:
    """The tracks, estimates and scene of frames that have one size and follow each other without a jump in time."""

    def __init__(
        self, size: tuple[int, int], settings: Settings, new_track_ids: Iterator[int], scene_max_age_s: float
    ) -> None:
        self.size, self._settings, self._scene_max_age_s = size, settings, scene_max_age_s
        self.timeline = Timeline()
        """Of the frames with a mask."""
        self.tracker = Tracker(*size, new_track_ids)
        self.states: dict[int, TrackState] = {}
        self._histories: dict[int, History] = {}
        self._scenes: Scenes = {}
        self._scene_stamp = self._carried_stamp = -math.inf
        self._carrier = Carrier(*size, settings.max_carry_s)
        self.last_seen: dict[int, Instance] = {}
        """By track, what the newest mask shows."""

    def goes_on_with(self, size: tuple[int, int], stamp: float) -> bool:
        if size != self.size:
            return False
        return self.timeline.step_to(stamp) is not Step.BACK and stamp - self.timeline.stamps[-1] <= MAX_LOST_S

    def can_carry_to(self, size: tuple[int, int], stamp: float) -> bool:
        if size != self.size or stamp <= self._carried_stamp:
            return False
        return 0 < stamp - self.timeline.stamps[-1] <= self._settings.max_carry_s

    def process(self, frame: Frame, stamp: float, budget: int) -> Work[None]:
        """Fills in the results of a frame with its mask."""
        # With a clock that stands still, nothing would ever grow old. A late frame must not show what came after it.
        is_late = self.timeline.step_to(stamp) is not Step.NEXT or stamp <= self._carried_stamp
        if infers_all := is_late or not self._settings.reuse:
            self.states, self._scenes = {}, {}
        if is_late:
            self._histories = {}
        # Copying every frame would slow those who never carry.
        will_carry = self._settings.output == "camera" or stamp - self._carried_stamp <= MAX_LOST_S
        sightings = self._track(frame, stamp, will_carry)
        yield from self._infer_due(frame, sightings, stamp, len(sightings) if infers_all else budget)
        self._follow_over_the_ground(frame, sightings, stamp)
        self._publish(frame, sightings, stamp)

    def correct(self, frame: Frame, stamp: float, budget: int, at_once: int) -> Work[None]:
        """Takes the mask of a frame that has been answered. What is read from every image is not read again.

        New images may go first before each `at_once` objects. If one brings a mask, the rest is left undone.
        """
        period_s = stamp - self.timeline.stamps[-1] if self.timeline.stamps else 0
        sightings = self._track(frame, stamp, will_carry=True)
        unread = {state: each for state, each in sightings.items() if self._settings.reuse and not state.is_instant}
        while unread and (room := min(budget - len(frame.inferred), at_once)) > 0:
            yield Request(frame, (), {})
            if self.timeline.stamps[-1] != stamp:
                return
            before = len(frame.inferred)
            yield from self._infer_due(frame, unread, stamp, room, period_s)
            if len(frame.inferred) - before < room:
                break
            unread = {state: each for state, each in unread.items() if each.result.track_id not in frame.inferred}
        self._follow_over_the_ground(frame, sightings, stamp)

    def carry(self, frame: Frame, stamp: float, budget: int) -> Work[None]:
        """Gives a frame without a mask the objects of the newest one, and fills in their results."""
        carried, self._carried_stamp = self._carrier.advance(GreyPicture(frame.rgb), stamp), stamp
        frame.add(
            replace(self.last_seen[each.track_id], box=each.box, mask=None, instance_id=CARRIED) for each in carried
        )
        sightings, readable = {}, {}
        for (track_id, _, is_certain), sighting in zip(carried, frame.sightings, strict=True):
            sighting.result.track_id = track_id
            if state := self.states.get(track_id):
                if not self._settings.reuse:
                    state = self.states[track_id] = self._new_state(sighting, state.view, stamp)
                sightings[state] = sighting
                # All else is read from the masks, where its outline is known.
                needs_answer = self._settings.min_confidence == 0 and not state.estimates.is_current(stamp)
                if is_certain if state.is_instant else needs_answer or not self._settings.reuse:
                    readable[state] = sighting
        frame.statistics.carried = True
        frame.statistics.lap("track")
        yield from self._infer_due(frame, readable, stamp, budget if self._settings.reuse else len(readable))
        self._publish(frame, sightings, stamp)

    def _track(self, frame: Frame, stamp: float, will_carry: bool) -> Sightings:
        """Of the objects that have attributes."""
        settings, tracker = self._settings, self.tracker
        self.timeline.add(stamp)
        frame.leave_out(doubles([each.instance for each in frame.sightings], frame.categories))
        newest = self.timeline.stamps[-1]
        picture = None
        if will_carry and stamp == newest:
            picture = self._carrier.picture_at(stamp) or GreyPicture(frame.rgb)
        expected = self._carrier.expected(picture, stamp) if picture else []
        carried = {each.track_id: each.box for each in expected if each.is_certain}
        instances = [each.instance for each in frame.sightings]
        ids, detections = tracker.update(
            instances, frame.categories, newest, settings.use_segmenter_track_ids, settings.min_score, carried
        )
        for sighting, track_id in zip(frame.sightings, ids, strict=True):
            sighting.result.track_id = track_id
        frame.leave_out({row for row, track_id in enumerate(ids) if not track_id})
        rows = [row for row, track_id in enumerate(ids) if track_id]
        boxes, silhouettes = detections.boxes[rows], detections.silhouettes[rows]
        alive = set(tracker.ids)
        self.states = {track_id: state for track_id, state in self.states.items() if track_id in alive}
        self._histories = {track_id: each for track_id, each in self._histories.items() if track_id in alive}
        views = zip(frame.sightings, views_of(frame.rgb, boxes, silhouettes), strict=True)
        sightings = {self._state_of(each, view, stamp): each for each, view in views if each.heads}

        self.last_seen = {each.result.track_id: each.instance for each in frame.sightings}
        tracked = list(self.last_seen)
        pinned = [track_id in self.states and self.states[track_id].is_beyond_budget for track_id in tracked]
        self._carrier.anchor(picture, newest, tracked, boxes, tracker.velocities(tracked), silhouettes, pinned)
        frame.statistics.lap("track")
        return sightings

    def _state_of(self, sighting: Sighting, view: View, stamp: float) -> TrackState:
        track_id = sighting.result.track_id
        state, is_doubtful = self.states.get(track_id), track_id in self.tracker.doubtful
        if sighting.category.from_track and track_id not in self._histories:
            self._histories[track_id] = History(sighting.category, self._settings.min_confidence)
        elif is_doubtful and track_id in self._histories:
            self._histories[track_id].doubt()
        # Passing one object's attributes to another is worse than inferring them again.
        if state is None or is_doubtful or view.breaks_with(state.view):
            self._scenes = {} if state else self._scenes
            state = self.states[track_id] = self._new_state(sighting, view, state.waiting_since if state else stamp)
        state.view = view
        return state

    def _new_state(self, sighting: Sighting, view: View, stamp: float) -> TrackState:
        return TrackState(Estimates(estimators_for(sighting.heads, self._settings.min_confidence)), view, stamp)

    def _infer_due(
        self, frame: Frame, sightings: Sightings, stamp: float, budget: int, mask_period_s: float = 0
    ) -> Work[None]:
        due = choose(list(sightings), stamp, budget, self._settings.min_confidence == 0, mask_period_s)
        frame.statistics.lap("schedule")
        if not due:
            return
        scenes, self._scenes = self._scenes, {}
        if not scenes or abs(stamp - self._scene_stamp) >= self._scene_max_age_s:
            scenes, self._scene_stamp = {}, stamp
        predictions = yield Request(frame, [sightings[state] for state in due], scenes)
        # A scene is kept only once it has worked: it may be what made the network fail.
        if not frame.statistics.non_finite:
            self._scenes = scenes
        for rank, (state, prediction) in enumerate(zip(due, predictions, strict=True)):
            sighting = sightings[state]
            weight = quality(frame.rgb, sighting.instance, state.view)
            observation = Observation(prediction, frame.sight_of(sighting, prediction), stamp, weight)
            state.estimates.observe(observation)
            state.mark_inferred(stamp, phase=(rank - rank % _KEPT_TOGETHER) / len(due))
            if not prediction:
                state.view_when_inferred = None
            if history := self._histories.get(sighting.result.track_id):
                history.observe(observation)
        frame.inferred.update(sightings[state].result.track_id for state in due)

    def _follow_over_the_ground(self, frame: Frame, sightings: Sightings, stamp: float) -> None:
        if frame.viewpoint is None or frame.statistics.frozen:
            return
        boxes = boxes_of([each.instance for each in sightings.values()])
        samples, due, bodies = samples_of(boxes, self.size, frame.viewpoint, stamp), [], []
        for (state, sighting), sample in zip(sightings.items(), samples, strict=True):
            history, label = self._histories.get(sighting.result.track_id), sighting.instance.label
            if history and history.moving and history.moving.trail.add(sample):
                due.append((history.moving, state, sighting.category))
                bodies.append(history.moving.body(label, state.estimates.attributes(label, stamp)))
        if due:
            Moving.judge([moving for moving, _, _ in due], bodies, stamp)
        for moving, state, category in due:
            state.estimates.hint(moving.hints(category), stamp)
        frame.statistics.lap("track")

    def _publish(self, frame: Frame, sightings: Sightings, stamp: float) -> None:
        for state, sighting in sightings.items():
            result = sighting.result
            result.attributes = state.estimates.attributes(sighting.instance.label, stamp)
            if history := self._histories.get(result.track_id):
                result.attributes |= history.attributes(stamp)
            frame.statistics.stale += result.track_id not in frame.inferred and not state.estimates.is_current(stamp)
        join_riders(list(sightings.values()), must_answer=self._settings.min_confidence == 0)
