"""Time, memory and accuracy of a contender on a scene."""

import multiprocessing
import os
import platform
import resource
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeVar

import cv2
import numpy as np

from attr_perception.benchmark.scenes import Scene, Shot
from attr_perception.evaluation.tally import Tally
from attr_perception.evaluation.truth import TruthScores
from attr_perception.objects import ONE_OF, Attribute, Image, Instance, ObjectAttributes, Result
from attr_perception.pipeline import Pipeline
from attr_perception.taxonomy import street_taxonomy

T = TypeVar("T")
_PACKAGES = ("attr_perception", "numpy", "scipy", "onnxruntime", "torch", "timm", "tensorrt", "trackers")


class Contender(Protocol):
    """Anything that gives attributes for a frame."""

    def process(self, rgb: Image, instances: list[Instance], stamp: float) -> list[ObjectAttributes]: ...


@dataclass
class Timing:
    """Each list has an entry per frame."""

    wall_ms: list[float] = field(default_factory=list)
    cpu_ms: list[float] = field(default_factory=list)
    objects: list[int] = field(default_factory=list)
    inferred: list[int] = field(default_factory=list)
    stale: list[int] = field(default_factory=list)
    network_ms: list[float] = field(default_factory=list)
    oldest_s: float = 0
    memory_mb: float = 0

    def percentile(self, rank: float) -> float:
        return float(np.percentile(self.wall_ms, rank))


def isolated(function: Callable[..., T], *arguments: Any) -> T:
    """Call it in a process of its own, so that no contender pays for another's memory or threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def time_scenes(make: Callable[[], Contender], scenes: Sequence[Scene], frames: int | None = None) -> list[Timing]:
    cv2.setNumThreads(1)
    return [_time_scene(make(), scene, frames) for scene in scenes]


def _time_scene(contender: Contender, scene: Scene, frames: int | None) -> Timing:
    first = next(scene.shots())
    # The warm-up is long before the scene, so that nothing of it is reused.
    contender.process(first.rgb[::-1].copy(), first.instances[:2], first.stamp - 3600)
    timing = Timing()
    for shot in islice(scene.shots(), frames):
        wall, cpu = time.perf_counter(), time.process_time()
        results = contender.process(shot.rgb, shot.instances, shot.stamp)
        timing.wall_ms.append((time.perf_counter() - wall) * 1e3)
        timing.cpu_ms.append((time.process_time() - cpu) * 1e3)
        timing.objects.append(len(shot.instances))
        if isinstance(contender, Pipeline):
            statistics = contender.statistics
            timing.inferred.append(statistics.read)
            timing.stale.append(statistics.stale)
            timing.network_ms.append((statistics.seconds["scene"] + statistics.seconds["network"]) * 1e3)
            ages = [shot.stamp - attribute.stamp for result in results for attribute in result.attributes.values()]
            timing.oldest_s = max([timing.oldest_s, *ages])
        timing.memory_mb = max(timing.memory_mb, _resident_mb())
    return timing


def _resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


class SceneScores:
    """One contender's results against the labels, scene after scene."""

    def __init__(self) -> None:
        self._scores, self._tally = TruthScores(street_taxonomy()), Tally(street_taxonomy())
        self._published: set[str] = set()
        self._flips = 0

    def add(self, shot: Shot, results: list[ObjectAttributes]) -> None:
        result = Result(round(shot.stamp * 1e9), results, 0)
        self._tally.add(result)
        self._scores.add(result, result._replace(objects=_truth(shot, results)))

    def end_scene(self) -> None:
        self._published |= set(self._tally.published)
        self._flips += sum(entry["flips"] for entry in self._tally.summary()["attributes"].values())
        self._tally = Tally(street_taxonomy())

    def summary(self) -> dict[str, Any]:
        """That of TruthScores, and `flips`."""
        return self._scores.summary(self._published) | {"flips": self._flips}


def score_scenes(make: Callable[[], Contender], scenes: Sequence[Scene]) -> dict[str, Any]:
    scores = SceneScores()
    for scene in scenes:
        contender = make()
        for shot in scene.shots():
            scores.add(shot, contender.process(shot.rgb, shot.instances, shot.stamp))
        scores.end_scene()
    return scores.summary()


def _truth(shot: Shot, results: list[ObjectAttributes]) -> list[ObjectAttributes]:
    return [
        ObjectAttributes(
            instance.instance_id,
            instance.instance_id,
            result.category,
            result.box,
            {name: Attribute(ONE_OF.join(values), 1.0, shot.stamp) for name, values in labels.items()},
        )
        for instance, labels, result in zip(shot.instances, shot.labels, results, strict=True)
    ]


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.split(":")[1].strip() for line in lines if "model name" in line), platform.machine())
    versions = [
        f"{name} {found.version}" for name in _PACKAGES for found in list(metadata.distributions(name=name))[:1]
    ]
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    return f"{processor}, {cores} cores, load {load:.1f}; Python {platform.python_version()}, {', '.join(versions)}"
