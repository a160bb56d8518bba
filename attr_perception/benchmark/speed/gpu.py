"""Both GlideNet configurations on a GPU, with nothing cached."""

import logging
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

from attr_perception.benchmark.measuring import isolated, time_scenes
from attr_perception.benchmark.scenes import crowd_scene
from attr_perception.benchmark.speed.timings import uncached, untrained
from attr_perception.errors import InputError
from attr_perception.pipeline.settings import Settings
from attr_perception.schema import parse
from attr_perception.tables import print_table

OBJECTS = 30

logger = logging.getLogger(__name__)


def report_gpu(backends: Sequence[str], frames: int, settings: dict[str, Any], folder: Path, with_paper: bool) -> bool:
    """Whether any backend ran."""
    models = {"realtime": parse(Settings, settings).model}
    if with_paper:
        models["paper"] = str(untrained(folder, "paper", models["realtime"]))
    rows = []
    for name, model in models.items():
        for backend in backends:
            logger.info("timing %s under %s", name, backend)
            make = uncached(settings | {"model": model, "backend": backend})
            try:
                (timing,) = isolated(time_scenes, make, [crowd_scene(OBJECTS, frames)])
            except InputError as error:
                print(f"\n{name}: {error}")
            else:
                whole = (fmean(timing.wall_ms), timing.percentile(50), timing.percentile(99))
                rows.append([name, backend, median(timing.network_ms), *whole])
    header = ["Configuration", "Backend", "Network p50", "Frame mean", "Frame p50", "Frame p99"]
    print_table(f"Milliseconds a frame at 1080p with {OBJECTS} objects, nothing cached", header, rows)
    return bool(rows)
