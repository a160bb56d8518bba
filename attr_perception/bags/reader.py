"""Reads ROS 2 and ROS 1 bags: a folder or a bare file, split or compressed, whole or damaged."""

import heapq
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from itertools import islice, pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any

from attr_perception.bags.storage import BagMessage, Mcap, Ros1, Sqlite, Storage
from attr_perception.errors import MALFORMED, InputError
from attr_perception.files import read_yaml
from attr_perception.stamps import NS

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

METADATA = "metadata.yaml"
_STORAGE_NAME = re.compile(r".*\.(mcap|db3|bag)(\.zstd|\.active)?", re.IGNORECASE)
_STORAGES: dict[str, type[Storage]] = {"mcap": Mcap, "db3": Sqlite, "bag": Ros1}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# Between the pieces of one recording.
_MOST_GAP_NS, _MOST_OVERLAP = 2 * NS, 0.1


class Bag(ExitStack):
    """A recording, as a context manager. What cannot be read is left out and named in `damage`."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.damage: list[str] = []
        self.topics: dict[str, str] = {}
        """The message type of each topic that has messages."""
        self._storages: list[Storage] = []

    def __enter__(self) -> "Bag":
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            files, is_listed = self._files()
            self._storages = [storage for storage in map(self._open, files) if storage.counts.total()]
            if not is_listed:
                self._require_one_recording()
            self.topics = {channel.topic: channel.type for storage in self._storages for channel in +storage.counts}
            if not self.topics:
                raise InputError(f"{self.path}: no message can be read: {'; '.join(self.damage) or 'the bag is empty'}")
            on_failure.pop_all()
        return self

    def count(self, topics: Collection[str]) -> int:
        return sum(n for storage in self._storages for channel, n in storage.counts.items() if channel.topic in topics)

    def rate_hz(self, topic: str) -> float:
        """At the start of the bag, within what a video can have."""
        times = [message.time_ns for message in islice(self.messages([topic]), 20)]
        gaps = [later - earlier for earlier, later in pairwise(times) if later > earlier]
        return min(max(NS / statistics.median(gaps or [NS]), 1), 120)

    def messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        """In the order of recording. Run one such iterator at a time."""
        overlapping: list[list[Storage]] = []
        for storage in sorted(self._storages, key=attrgetter("start_ns")):
            if not overlapping or storage.start_ns >= max(other.end_ns for other in overlapping[-1]):
                overlapping.append([])
            overlapping[-1].append(storage)
        for group in overlapping:
            yield from heapq.merge(*(self._read(storage, topics) for storage in group), key=attrgetter("time_ns"))

    def _read(self, storage: Storage, topics: Collection[str]) -> Iterator[BagMessage]:
        channels = {each for each in +storage.counts if each.topic in topics and each.type == self.topics[each.topic]}
        missing = sum(storage.counts[channel] for channel in channels)
        with suppress(Exception):
            for message in storage.messages(channels) if channels else ():
                is_packed = message.channel.encoding == "cdr" and message.raw[:4] == _ZSTD_MAGIC
                yield message._replace(raw=zstd.decompress(message.raw)) if is_packed else message
                missing -= 1
        if missing > 0 and storage.is_whole:
            self._note(f"{storage.path.name} is damaged; it was read up to there")

    def _files(self) -> tuple[list[Path], bool]:
        """The storage files, and whether they are known to belong together."""
        folder = self.path.parent if self.path.name == METADATA else self.path
        if not self.path.exists():
            raise InputError(f"{self.path}: no such bag")
        files = sorted(folder.iterdir() if folder.is_dir() else [folder], key=natural_order)
        files = [file for file in files if _STORAGE_NAME.fullmatch(file.name) and file.is_file()]
        if not files:
            raise InputError(f"{self.path}: not a bag; expected an .mcap, .db3 or .bag file, or a folder of them")
        if not folder.is_dir() or files[0].suffix == ".bag":
            return files, False
        # A compressed file whose original is still there was being written when the recorder stopped.
        finished = [file for file in files if file.with_suffix("") not in files]
        named = [folder / name for name in listed_files(folder)]
        if not set(named) & set(files):
            self._note(f"{METADATA} is missing or damaged; the storage files were read in the order of their times")
            return finished, False
        for file in named:
            if file not in files:
                self._note(f"{file.name} is listed in {METADATA} but missing")
        for file in finished:
            if file not in named and file.with_name(f"{file.name}.zstd") not in named:
                self._note(f"{file.name} is not listed in {METADATA} and was not read; `ros2 bag reindex` lists it")
        return [file for file in named if file in files], True

    def _open(self, file: Path) -> Storage:
        name = file.name
        if file.suffix.lower() == ".zstd":
            packed, file = file, Path(self.enter_context(tempfile.TemporaryDirectory()), file.stem)
            with zstd.open(packed) as source, file.open("wb") as target, suppress(EOFError, zstd.ZstdError):
                shutil.copyfileobj(source, target)
        file.open("rb").close()  # a file that may not be read is not a damaged one
        storage = _STORAGES[_STORAGE_NAME.sub(r"\1", name).lower()](file, self)
        if not storage.is_whole:
            advice = "; `rosbag reindex` can restore its index" if isinstance(storage, Ros1) else ""
            self._note(f"{name} is truncated or damaged" + ("; it was read up to there" if storage.counts else advice))
        return storage

    def _require_one_recording(self) -> None:
        """The pieces of a split bag differ in their numbers alone, and each starts where the one before it ended."""
        for first, second in pairwise(self._storages):
            gap_ns, names = second.start_ns - first.end_ns, (first.path.name, second.path.name)
            follows = second.start_ns > first.start_ns and gap_ns >= -_MOST_OVERLAP * (first.end_ns - first.start_ns)
            is_alike = len({re.sub(r"\d+|\.active$", "", name) for name in names}) == 1
            if not (is_alike and follows and (gap_ns <= _MOST_GAP_NS or not first.is_whole)):
                fault = "overlap in time" if gap_ns < 0 else f"are {gap_ns / NS:.1f} s apart"
                raise InputError(
                    f"{self.path} holds several recordings, not one split bag: {' and '.join(names)} "
                    f"{fault if is_alike else 'are not numbered pieces of one name'}; give one file at a time"
                )

    def _note(self, text: str) -> None:
        if text not in self.damage:
            self.damage.append(text)


def holds_storage(folder: Path) -> bool:
    return any(_STORAGE_NAME.fullmatch(file.name) for file in folder.iterdir())


def read_metadata(folder: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged."""
    try:
        return dict(read_yaml(folder / METADATA)["rosbag2_bagfile_information"])
    except MALFORMED:
        return {}


def listed_files(folder: Path) -> list[str]:
    return [Path(str(name)).name for name in read_metadata(folder).get("relative_file_paths") or ()]


def natural_order(path: Path) -> list[Any]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]
