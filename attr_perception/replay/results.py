"""What a replay writes frame by frame."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from attr_perception.bags.writer import ATTRIBUTES_TOPIC, RESULT_TOPICS, files_of_bag, write_bag
from attr_perception.errors import MALFORMED
from attr_perception.evaluation.truth import Mistake
from attr_perception.files import read_json
from attr_perception.objects import Image, Instance, Result
from attr_perception.outputs.drawing import annotate
from attr_perception.outputs.video import video_writer
from attr_perception.replay.gallery import Gallery
from attr_perception.replay.lines import line_of
from attr_perception.replay.to_label import files_to_label
from attr_perception.stamps import NS
from attr_perception.taxonomy import Taxonomy, street_taxonomy

LINES, BAG, VIDEO, REPORT, PAGE = ("attributes.jsonl", "attributes", "video.mp4", "report.json", "report.html")
TRUTH = "truth.jsonl"


def earlier_files(folder: Path) -> list[str]:
    """What a replay wrote into this folder, if its report is there."""
    try:
        report = read_json(folder / REPORT)
        started = (folder / REPORT).stat().st_mtime - report["run_s"] if "thresholds" in report else None
    except MALFORMED:
        started = None
    if started is None:
        return []
    video = (folder / VIDEO).stat() if (folder / VIDEO).is_file() else None
    # A report of release 0.1.0 does not mention its video, which was written while that replay ran.
    is_our_video = video and (
        video.st_size == report["video_bytes"]
        if "video_bytes" in report
        else -2 < video.st_mtime - started < report["run_s"] + 2
    )
    bag = [f"{BAG}/{name}" for name in files_of_bag(folder / BAG, RESULT_TOPICS)]
    truth = [TRUTH] if "fingerprint" in report and report["truth"] else []
    to_label = files_to_label(folder, report.get("to_label", {}).get("sha256"))
    return [LINES, REPORT, PAGE, *bag, *([VIDEO] if is_our_video else []), *truth, *to_label]


class ResultFiles(ExitStack):
    """The files that grow with each frame. `taxonomy` is for drawing."""

    taxonomy: Taxonomy | None = None

    def __init__(
        self, folder: Path, expected_frames: int, video_hz: float | None, outputs: Sequence[str], has_truth: bool
    ) -> None:
        super().__init__()
        self._outputs = outputs
        self.pictures = Gallery(expected_frames)
        self.seconds = 0.0
        """The time that the stamps cover, not counting steps back."""
        self._number, self._last_ns = 0, 0
        self._lines = self.enter_context((folder / LINES).open("w", encoding="utf-8"))
        self._truth = self.enter_context((folder / TRUTH).open("w", encoding="utf-8")) if has_truth else None
        self._bag = self.enter_context(write_bag(folder / BAG))
        self._video = self.enter_context(video_writer(folder / VIDEO, video_hz)) if video_hz else None

    def add(
        self,
        result: Result,
        truth: Result | None,
        frame_id: str,
        mistakes: list[Mistake],
        rgb: Callable[[], Image | None],
        instances: list[Instance],
    ) -> None:
        """`rgb` is called only if a picture is needed."""
        self.seconds += max(result.stamp_ns - self._last_ns, 0) / NS if self._number else 0
        self._lines.write(line_of(result))
        if truth:
            self.add_truth(truth)
        self._bag.write_result(ATTRIBUTES_TOPIC, result, frame_id)
        for name in self._outputs:
            self._bag.write_standard(name, result, frame_id, self.taxonomy or street_taxonomy())
        rgb = cache(rgb)
        self.pictures.add(self._number, self.seconds, result.objects, mistakes, rgb)
        if self._video and (pixels := rgb()) is not None:
            caption = f"frame {self._number}, {self.seconds:.2f} s"
            self._video(annotate(pixels, result.objects, instances, caption, self.taxonomy))
        self._number, self._last_ns = self._number + 1, result.stamp_ns

    def add_truth(self, truth: Result) -> None:
        if self._truth:
            self._truth.write(line_of(truth))
