"""From objects in a frame to calibrated probabilities."""

import logging
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from attr_perception.backends.interface import Backend
from attr_perception.backends.selection import GPU_BACKENDS, open_backend
from attr_perception.model.crops import object_inputs, scene_inputs, uncut_inputs
from attr_perception.model.folder import Model, Part
from attr_perception.pipeline.frame import Frame, Sighting
from attr_perception.pipeline.settings import Settings

_CROPS_AT_ONCE = 64

Probabilities = dict[str, NDArray[np.float32]]
"""By attribute, in the order of its values. Empty where the network's output was not finite."""
Scenes = dict[Part, Any]
"""Scene features, which only the part's backend can use."""

logger = logging.getLogger(__name__)


class Request(NamedTuple):
    """`scenes` are those of a recent frame from this camera. Any that is needed and missing is added.

    One without sightings marks a place where the work may wait for more urgent work.
    """

    frame: Frame
    sightings: Sequence[Sighting]
    scenes: Scenes


Outcome = TypeVar("Outcome")
Work = Generator[Request, list[Probabilities], Outcome]
"""What is done for one camera. It pauses where it needs the network, so that cameras can share a batch."""


class LoadedModel:
    """A model on its backends. It keeps nothing of any camera, so several can share it, from one thread at a time."""

    def __init__(self, model: Model, backends: Mapping[Part, Backend]) -> None:
        self.model, self.backends = model, backends
        self.scene_max_age_s = min(part.preprocessing.scene_max_age_s for part in model.parts)
        self._any_scene: Scenes = {}
        """Of the parts that read none."""

    @classmethod
    def open(cls, settings: Settings, on_status: Callable[[str], None] = logger.info) -> "LoadedModel":
        model, engine_dir = Model.load(settings.model), Path(settings.engine_dir) if settings.engine_dir else None
        backends, name = {}, settings.backend
        for part in model.parts:
            backend = backends[part] = open_backend(part, name, settings.threads, engine_dir, on_status)
            # Once `auto` has fallen back to the CPU, the GPU is not tried again.
            name = name if backend.name in GPU_BACKENDS else backend.name
        return cls(model, backends)

    def run(self, work: Work[Outcome]) -> Outcome:
        outcomes = []

        def keeping() -> Work[None]:
            outcomes.append((yield from work))

        self.run_together([keeping()])
        return outcomes[0]

    def run_together(self, works: Iterable[Work[None]]) -> None:
        """An error of the network is raised inside the work whose objects caused it."""
        list(self.in_steps(works))

    def in_steps(self, works: Iterable[Work[None]]) -> Iterator[bool]:
        """`run_together`, which yields True wherever the work may wait."""
        requests: dict[Work[None], Request] = {}
        replies: dict[Work[None], Any] = dict.fromkeys(works)
        while replies:
            asked, requests = requests, {}
            for work, reply in replies.items():
                if work in asked:
                    asked[work].frame.statistics.resume()
                with suppress(StopIteration):
                    requests[work] = work.throw(reply) if isinstance(reply, Exception) else work.send(reply)
            if any(not each.sightings for each in requests.values()):
                yield True
            replies = dict(zip(requests, self._replies(list(requests.values())), strict=True))

    def _replies(self, requests: list[Request]) -> list[Any]:
        try:
            return self.infer(requests)
        except Exception as error:  # each runtime has its own
            return [error] if len(requests) == 1 else [self._replies([request])[0] for request in requests]

    def infer(self, requests: Sequence[Request]) -> list[list[Probabilities]]:
        """A part that reads no scene takes the objects of all cameras in one batch."""
        batches: defaultdict[tuple[Part, int], list[tuple[int, int]]] = defaultdict(list)
        for number, request in enumerate(requests):
            for row, sighting in enumerate(request.sightings):
                part = self.model.part_of[sighting.category.name]
                batches[part, number * part.reads_scene].append((number, row))
        logits = [np.empty((len(each.sightings), self.model.taxonomy.width), np.float32) for each in requests]
        for (part, _), places in batches.items():
            for start in range(0, len(places), _CROPS_AT_ONCE):
                batch = places[start : start + _CROPS_AT_ONCE]
                for (number, row), found in zip(batch, self._logits(part, requests, batch), strict=True):
                    logits[number][row] = found
        replies = []
        for (frame, sightings, _), own in zip(requests, logits, strict=True):
            frame.statistics.resume()
            replies.append(self._probabilities(own, sightings))
            frame.statistics.read += len(sightings)
            frame.statistics.non_finite += sum(not each for each in replies[-1])
            frame.statistics.lap("fuse")
        return replies

    def _logits(self, part: Part, requests: Sequence[Request], places: list[tuple[int, int]]) -> NDArray[np.float32]:
        """`places` are by request and row. The time is charged to the first."""
        backend, (frame, _, scenes) = self.backends[part], requests[places[0][0]]
        frame.statistics.resume()
        if part not in scenes:
            scenes[part] = self._any_scene[part] if part in self._any_scene else self._scene_of(frame, part)
            frame.statistics.lap("scene")
        pieces, inputs_of = [], uncut_inputs if backend.name in GPU_BACKENDS else object_inputs
        for number, own in groupby(places, itemgetter(0)):
            sightings = [requests[number].sightings[row] for _, row in own]
            instances, indices = [each.instance for each in sightings], [each.category.index for each in sightings]
            pieces.append(inputs_of(requests[number].frame.rgb, instances, indices, part.preprocessing))
        inputs = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        frame.statistics.lap("crop")
        logits = backend.infer(inputs, scenes[part])
        frame.statistics.lap("network")
        return logits

    def _scene_of(self, frame: Frame, part: Part) -> Any:
        boxes = [sighting.instance.box for sighting in frame.sightings]
        scene = self.backends[part].encode_scene(scene_inputs(frame.rgb, boxes, part.preprocessing))
        if not part.reads_scene:
            self._any_scene[part] = scene
        return scene

    def _probabilities(self, logits: NDArray[np.float32], sightings: Sequence[Sighting]) -> list[Probabilities]:
        rows_by_category = defaultdict(list)
        for row in np.flatnonzero(np.isfinite(logits).all(1)).tolist():
            rows_by_category[sightings[row].category.name].append(row)
        predictions: list[Probabilities] = [{} for _ in sightings]
        for category, rows in rows_by_category.items():
            chosen = logits[rows]
            for name, head in self.model.heads[category].items():
                for row, probabilities in zip(rows, head.probabilities(chosen), strict=True):
                    predictions[row][name] = probabilities
        return predictions
