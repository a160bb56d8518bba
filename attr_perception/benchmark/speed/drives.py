"""Accuracy against CPU time on real video, for us and for a crop classifier."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from attr_perception.backends.onnx_runtime import FP32_NAME
from attr_perception.benchmark.measuring import Contender, SceneScores
from attr_perception.benchmark.scenes import Scene
from attr_perception.benchmark.speed.peers import CropClassifier, DeepStreamRule
from attr_perception.files import atomic_output
from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.loaded_model import LoadedModel
from attr_perception.tables import print_table

CLASSIFIER, CACHED_CLASSIFIER, OURS = "classifier", "classifier, DeepStream's rule", "ours"
BUDGETS = (1, 2)
THRESHOLDS = {"default": -1, "best guess": 0}

logger = logging.getLogger(__name__)


class Entrant(NamedTuple):
    """How to start it on a clip."""

    name: str
    thresholds: str
    timed: Callable[[], Contender]
    scored: Callable[[], Contender] | None = None
    """A twin that publishes, where the timed one does not."""


class Outcome(NamedTuple):
    """Of one entrant on one set of clips."""

    name: str
    thresholds: str
    cpu_ms: float
    accuracy: float | None
    precision: float | None


class Contest:
    """`classifier` is a model folder. Unless it `is_trained`, only its time is reported."""

    def __init__(self, settings: dict[str, Any], classifier: Path, is_trained: bool) -> None:
        ours = Pipeline(**settings)
        self._ours, self._lean = ours.loaded_model, CropClassifier(classifier, ours.settings.threads)
        self._theirs = Pipeline(model=classifier, backend=FP32_NAME).loaded_model if is_trained else None

    def run(self, scenes: Sequence[Scene], is_video: bool) -> list[Outcome]:
        """All take each frame in turn, so that the machine's changes of speed fall on all alike."""
        entrants = list(self._entrants(is_video))
        seconds, scores, frames = [0.0] * len(entrants), [SceneScores() for _ in entrants], 0
        for scene in scenes:
            logger.info("timing %s", scene.name)
            running = [(each.timed(), each.scored and each.scored()) for each in entrants]
            for shot in scene.shots():
                frames += 1
                for position, (timed, twin) in enumerate(running):
                    start = time.process_time()
                    results = timed.process(shot.rgb, shot.instances, shot.stamp)
                    seconds[position] += time.process_time() - start
                    if twin:
                        results = twin.process(shot.rgb, shot.instances, shot.stamp)
                    if twin or isinstance(timed, Pipeline):
                        scores[position].add(shot, results)
            for each in scores:
                each.end_scene()
        return [
            Outcome(entrant.name, entrant.thresholds, 1e3 * spent / frames, summary["accuracy"], summary["precision"])
            for entrant, spent, summary in zip(entrants, seconds, map(SceneScores.summary, scores), strict=True)
        ]

    def _entrants(self, is_video: bool) -> Iterator[Entrant]:
        for thresholds, least in THRESHOLDS.items():
            ours, theirs = (partial(_pipeline, model, least) for model in (self._ours, self._theirs))
            twin = partial(theirs, reuse=False) if self._theirs else None
            yield Entrant(CLASSIFIER, thresholds, lambda: self._lean, twin)
            if not is_video:
                yield Entrant(OURS, thresholds, partial(ours, reuse=False))
                continue
            cached = partial(_cached, theirs) if self._theirs else None
            yield Entrant(CACHED_CLASSIFIER, thresholds, partial(DeepStreamRule, self._lean.predict), cached)
            for budget in BUDGETS:
                yield Entrant(f"{OURS}, budget {budget}", thresholds, partial(ours, objects_per_frame=budget))
            yield Entrant(OURS, thresholds, ours)


def _pipeline(model: LoadedModel | None, min_confidence: float, **settings: Any) -> Pipeline:
    return Pipeline(model=model, min_confidence=min_confidence, adapt_to_load=False, **settings)


def _cached(make: Callable[[], Pipeline]) -> DeepStreamRule:
    return DeepStreamRule(make().predict)


def report_drives(
    contest: Contest, videos: Mapping[str, Sequence[Scene]], stills: Sequence[Scene], plot: Path | None
) -> None:
    cv2.setNumThreads(1)
    outcomes = {title: contest.run(scenes, is_video=True) for title, scenes in videos.items() if scenes}
    outcomes |= {scene.name: contest.run([scene], is_video=False) for scene in stills}
    for title, own in outcomes.items():
        usual = {each.thresholds: each.cpu_ms for each in own if each.name == CLASSIFIER}
        rows = [[*each[:3], each.cpu_ms / usual[each.thresholds], *each[3:]] for each in own]
        header = ["Contender", "Thresholds", "CPU, ms", "Of the classifier's", "Accuracy", "Right if published"]
        print_table(title, header, rows)
    if plot:
        _draw({title: outcomes[title] for title in videos if title in outcomes}, plot)


def _draw(outcomes: Mapping[str, Sequence[Outcome]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure((5 * len(outcomes), 3.2 * len(THRESHOLDS)), layout="constrained")
    for row, thresholds in zip(figure.subplots(len(THRESHOLDS), len(outcomes), squeeze=False), THRESHOLDS, strict=True):
        for axes, (title, own) in zip(row, outcomes.items(), strict=True):
            for family in (OURS, CLASSIFIER):
                points = [each for each in own if each.thresholds == thresholds and each.name.startswith(family)]
                points = sorted((each for each in points if each.accuracy is not None), key=lambda each: each.cpu_ms)
                axes.plot([each.cpu_ms for each in points], [each.accuracy for each in points], "o-", label=family)
                for each in points:
                    name = each.name.partition(", ")[2] or ("default" if family == OURS else "every object")
                    axes.annotate(name, (each.cpu_ms, each.accuracy), (4, -10), textcoords="offset points", size=7)
            axes.margins(0.2)
            axes.set(title=f"{title}, {thresholds}", xlabel="CPU time a frame, ms", ylabel="Accuracy", xlim=(0, None))
            axes.legend()
    with atomic_output(path) as draft, rc_context({"svg.fonttype": "none"}):
        figure.savefig(draft, format="svg", metadata={"Date": None})
