"""One replay, from a bag or footage to a folder of results."""

import json
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from attr_perception import __version__
from attr_perception.bags.reader import METADATA, Bag
from attr_perception.bags.sources import Reading, Source
from attr_perception.bags.topics import choose_recorded_topics
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, checksum, require_free, require_ours, stamp_of_files
from attr_perception.inputs.settings import InputSettings
from attr_perception.model.folder import Model
from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.settings import Settings
from attr_perception.replay import results, thresholds, to_label
from attr_perception.replay.report import write_report
from attr_perception.replay.results import ResultFiles
from attr_perception.replay.runs import run_pipeline, run_recorded
from attr_perception.replay.thresholds import Threshold
from attr_perception.schema import parse
from attr_perception.taxonomy import street_taxonomy


@dataclass(frozen=True)
class Replay:
    """What to replay an input with. `pipeline` has the settings that the user gave."""

    reading: Reading = field(default_factory=Reading)
    pipeline: dict[str, Any] = field(default_factory=dict)
    limits: Sequence[Threshold] = ()
    video: bool = False
    compare: bool = False
    recorded: bool = False
    outputs: Sequence[str] = ()
    """Standard outputs to write into the bag."""
    to_label: int = 0
    teacher: str | None = None
    is_one_of_many: bool = False
    """Then a threshold that it has no labels for does not apply to it."""

    def fingerprint(self, path: Path) -> str:
        """The same only where the results would be."""
        model = {} if self.recorded else Model.load(parse(Settings, self.pipeline).model).sha256
        detector = Path(self.reading.detector or "-").expanduser()
        parts = [__version__, repr(self), model, stamp_of_files(path), detector.exists() and stamp_of_files(detector)]
        return checksum(json.dumps(parts).encode())

    def run(self, path: Path, out: Path, overwrite: bool) -> dict[str, Any]:
        """Writes `out`, and returns the report."""
        started = time.perf_counter()
        require_free(out, overwrite, is_folder=True)
        require_free(out / results.BAG, overwrite, inputs=[path])
        planned = [results.LINES, results.REPORT, results.PAGE, f"{results.BAG}/{METADATA}"]
        planned += [results.VIDEO] * self.video + [to_label.FILE] * bool(self.to_label)
        require_ours(out, planned, results.earlier_files(out))
        with ExitStack() as stack:
            source = Bag(path) if self.recorded else Source(path, self.reading)
            stack.enter_context(source)
            teacher = Pipeline(model=self.teacher) if self.teacher else None
            folder = stack.enter_context(atomic_output(out, overwrite, results.earlier_files))
            folder.mkdir()
            measured, files = self._measure(source, folder)
            video = folder / results.VIDEO
            report = {
                "bag": str(path),
                "path": str(path.absolute()),
                "pictures_hz": self.reading.pictures_hz,
                "fingerprint": self.fingerprint(path),
                "damage": source.damage,
                "video_bytes": video.stat().st_size if video.exists() else None,
                "duration_s": files.seconds,
            } | measured
            if self.to_label:
                taxonomy = files.taxonomy or street_taxonomy()
                count = to_label.write_to_label(
                    folder, folder / results.LINES, report, self.to_label, taxonomy, teacher
                )
                report["to_label"] = {"objects": count, "sha256": checksum((folder / to_label.FILE).read_bytes())}
            report["run_s"] = time.perf_counter() - started
            report["thresholds"] = thresholds.check(self.limits, report, self.is_one_of_many)
            write_report(folder, report, files.pictures)
        return report

    def _measure(self, source: Bag | Source, folder: Path) -> tuple[dict[str, Any], ResultFiles]:
        if isinstance(source, Bag):
            topics = choose_recorded_topics(source, self.reading.topics)
            pace = source.count([str(topics.attributes)]), source.rate_hz(str(topics.attributes))
            if (self.video or self.to_label) and not topics.image:
                raise InputError(
                    f"--{'video' if self.video else 'to-label'} needs a camera topic, and the bag has none"
                )
        else:
            topics, pace = source.topics, source.pace(of_masks=parse(Settings, self.pipeline).output == "pairs")
        if not self.is_one_of_many:
            thresholds.require_measurable(self.limits, has_truth=bool(topics.truth))
        outputs = list(dict.fromkeys(self.outputs))
        with ResultFiles(folder, pace[0], pace[1] if self.video else None, outputs, bool(topics.truth)) as files:
            if isinstance(source, Bag):
                measured = run_recorded(source, topics, files, parse(InputSettings, self.reading.inputs).camera())
            else:
                measured = run_pipeline(source, files, self._keywords(), self.compare)
        return {"topics": asdict(topics)} | measured, files

    def _keywords(self) -> dict[str, Any]:
        # A budget that followed this machine's load would make every run differ.
        keywords = self.pipeline | {"adapt_to_load": False}
        if not self.reading.detector:
            return keywords
        settings, gap_s = parse(Settings, keywords), 1 / self.reading.detect_hz
        if settings.output == "pairs":
            return keywords
        if gap_s > settings.max_carry_s:
            raise InputError(
                f"--detect-hz leaves {gap_s:.3g} s between detections; raise it or --max-carry-s, or use --output pairs"
            )
        return keywords | {"output": "camera"}
