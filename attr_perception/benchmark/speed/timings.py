"""Six ways to get attributes, timed on the same frames."""

import logging
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any

from attr_perception.backends.onnx_runtime import FP32_NAME
from attr_perception.benchmark.measuring import Contender, Timing, isolated, time_scenes
from attr_perception.benchmark.scenes import Scene
from attr_perception.benchmark.speed.peers import CropClassifier, under_deepstreams_rule
from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.settings import Settings
from attr_perception.schema import parse
from attr_perception.tables import print_table

PAPER, PAPER_OPTIMISED = "paper, as published", "paper, optimised"
CLASSIFIER, DEEPSTREAM = "crop classifier", "DeepStream's rule"
EVERY_FRAME, SHIPPED = "ours, every frame", "ours"
PAPER_FRAMES = 2
_PAPER_SCENES = ("1080p, 1", "1080p, 15")

logger = logging.getLogger(__name__)


def uncached(settings: dict[str, Any]) -> Callable[[], Contender]:
    return partial(Pipeline, reuse=False, **settings)


def with_our_model(settings: dict[str, Any]) -> dict[str, Callable[[], Contender]]:
    return {
        DEEPSTREAM: partial(under_deepstreams_rule, **settings),
        EVERY_FRAME: uncached(settings),
        SHIPPED: partial(Pipeline, **settings),
    }


def with_torch(name: str, *arguments: Any) -> Any:
    """Call a member of benchmark.speed.networks. Only the processes that need torch import it."""
    from attr_perception.benchmark.speed import networks

    return getattr(networks, name)(*arguments)


def has_torch() -> bool:
    return all(map(find_spec, ("torch", "timm", "onnxscript")))


def untrained(folder: Path, name: str, model: str) -> Path:
    """`paper` or `classifier` with random weights, which is written into `folder` when it is first asked for."""
    description = {"paper": {"name": "glidenet", "preset": "paper"}, "classifier": {"name": "classifier"}}[name]
    if not (folder / name).exists():
        isolated(with_torch, "write_untrained", folder / name, description, model)
    return folder / name


def report_speed(scenes: list[Scene], settings: dict[str, Any], folder: Path, with_paper: bool) -> None:
    chosen = parse(Settings, settings)
    timings: dict[str, dict[str, Timing]] = {scene.name: {} for scene in scenes}

    def measure(name: str, make: Callable[[], Contender], some: list[Scene], frames: int | None = None) -> None:
        logger.info("timing %s", name)
        for scene, timing in zip(some, isolated(time_scenes, make, some, frames), strict=True):
            timings[scene.name][name] = timing

    if not has_torch():
        print("\nThe paper's network and the crop classifier are left out: building them needs the `train` extra.")
    if has_torch() and with_paper:
        paper = untrained(folder, "paper", chosen.model)
        small = [scene for scene in scenes if scene.name in _PAPER_SCENES]
        measure(PAPER, partial(with_torch, "PublishedGlideNet", paper, chosen.threads), small, PAPER_FRAMES)
        measure(PAPER_OPTIMISED, uncached(settings | {"model": paper, "backend": FP32_NAME}), small, PAPER_FRAMES)
        same, different = isolated(with_torch, "compare_paths", paper, chosen.threads)
        print(f"\nThe paper's two paths differ by at most {same:.1e} in a logit; different objects by {different:.1e}.")
    if has_torch():
        classifier = untrained(folder, "classifier", chosen.model)
        measure(CLASSIFIER, partial(CropClassifier, classifier, chosen.threads), scenes)
    for name, make in with_our_model(settings).items():
        measure(name, make, scenes)
    print(f"\nOur model runs under {chosen.backend}; the others in FP32.")
    _print_timings(timings)
    _print_ratios(timings)
    print(f"\nFrom starting Python to a ready Pipeline: {_start_up_s(settings):.2f} s.")


def _print_timings(timings: dict[str, dict[str, Timing]]) -> None:
    header = ["Scene", "Contender", "Frames", "Objects", "Inferred", "Mean", "p50", "p95", "p99", "CPU", "Memory, MB"]
    rows = [
        [
            *(scene, name, len(timing.wall_ms), fmean(timing.objects)),
            fmean(timing.inferred) if timing.inferred else None,
            *(fmean(timing.wall_ms), *map(timing.percentile, (50, 95, 99)), fmean(timing.cpu_ms), timing.memory_mb),
        ]
        for scene, by_contender in timings.items()
        for name, timing in by_contender.items()
    ]
    print_table("Milliseconds a frame", header, rows)


def _print_ratios(timings: dict[str, dict[str, Timing]]) -> None:
    rows = []
    for scene, by_contender in timings.items():
        ours, paper, peer = by_contender[SHIPPED], by_contender.get(PAPER), by_contender.get(CLASSIFIER)
        # The paper's few frames are compared with ours only where every frame has as many objects.
        is_steady = len(set(ours.objects)) == 1
        settled = slice(len(ours.stale) // 2, None)
        optimised = fmean(paper.wall_ms) / fmean(by_contender[PAPER_OPTIMISED].wall_ms) if paper else None
        shipped = fmean(paper.wall_ms) / fmean(ours.wall_ms) if paper and is_steady else None
        cost = fmean(ours.cpu_ms) / fmean(peer.cpu_ms) if peer else None
        stale = sum(ours.stale[settled]) / max(sum(ours.objects[settled]), 1)
        rows.append([scene, optimised, shipped, cost, stale, ours.oldest_s])
    header = ["Scene", "Paper / optimised", "Paper / ours", "CPU, ours / classifier", "Stale, second half", "Oldest, s"]
    print_table("Ratios", header, rows)


def _start_up_s(settings: dict[str, Any]) -> float:
    script = f"from attr_perception.pipeline import Pipeline; Pipeline(**{settings!r})"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], check=True)
    return time.perf_counter() - start
