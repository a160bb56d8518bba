"""One replay, from a bag to a folder of results."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from attr_perception.bags.reader import METADATA, Bag
from attr_perception.bags.topics import Topics, choose_recorded_topics, choose_topics
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, require_free, require_ours
from attr_perception.inputs.settings import InputSettings
from attr_perception.pipeline.settings import Settings
from attr_perception.replay import results, thresholds
from attr_perception.replay.report import write_report
from attr_perception.replay.results import ResultFiles
from attr_perception.replay.runs import run_pipeline, run_recorded
from attr_perception.replay.thresholds import Threshold
from attr_perception.schema import parse


@dataclass(frozen=True)
class Replay:
    """What to replay a bag with. `inputs` and `pipeline` are the settings that the user gave."""

    topics: Topics
    inputs: dict[str, Any]
    pipeline: dict[str, Any]
    limits: Sequence[Threshold] = ()
    video: bool = False
    compare: bool = False
    recorded: bool = False
    outputs: Sequence[str] = ()
    """Standard outputs to write into the bag."""

    def run(self, path: Path, out: Path, overwrite: bool) -> dict[str, Any]:
        """Writes `out`, and returns the report."""
        started = time.perf_counter()
        require_free(out, overwrite, is_folder=True)
        require_free(out / results.BAG, overwrite, inputs=[path])
        planned = [results.LINES, results.REPORT, results.PAGE, f"{results.BAG}/{METADATA}"]
        require_ours(out, planned + [results.VIDEO] * self.video, results.earlier_files(out))
        with Bag(path) as bag, atomic_output(out, overwrite, results.earlier_files) as folder:
            if self.recorded:
                topics, inputs = choose_recorded_topics(bag, self.topics), parse(InputSettings, self.inputs)
            else:
                topics, inputs = choose_topics(bag, self.topics, self.inputs)
            thresholds.require_measurable(self.limits, has_truth=bool(topics.truth))
            if self.video and not topics.image:
                raise InputError("--video needs a camera topic, and the bag has none")
            folder.mkdir()
            in_pairs = parse(Settings, self.pipeline).output == "pairs"
            paced_by = str(topics.attributes or (topics.segmentation if in_pairs else topics.image))
            video, video_hz = folder / results.VIDEO, bag.rate_hz(paced_by) if self.video else None
            with ResultFiles(folder, bag.count([paced_by]), video_hz, list(dict.fromkeys(self.outputs))) as files:
                if self.recorded:
                    measured = run_recorded(bag, topics, files, inputs.camera())
                else:
                    measured = run_pipeline(bag, topics, files, inputs, self.pipeline, self.compare)
            report = {
                "bag": str(path),
                "topics": asdict(topics),
                "damage": bag.damage,
                "video_bytes": video.stat().st_size if video.exists() else None,
                "duration_s": files.seconds,
                "run_s": time.perf_counter() - started,
            } | measured
            report["thresholds"] = thresholds.check(self.limits, report)
            write_report(folder, report, files.pictures)
        return report
