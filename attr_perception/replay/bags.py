"""Reads ROS 2 and ROS 1 bags: a folder or a bare file, split or compressed, whole or damaged."""

import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import MessageDefinition, MessageDefinitionFormat
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from attr_perception.errors import InputError
from attr_perception.files import read_yaml
from attr_perception.inputs.stamps import NS
from attr_perception.replay.messages import typestore
from attr_perception.replay.salvage import CutMcap, CutSqlite

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_STORAGE_NAME = re.compile(r".*\.(mcap|db3|bag)(\.zstd|\.active)?", re.IGNORECASE)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class BagMessage(NamedTuple):
    topic: str
    type: str
    time_ns: int
    """When it was recorded."""
    raw: bytes
    definition: MessageDefinition
    is_ros1: bool
    """If not, `raw` is CDR and can be published as it is."""

    def deserialize(self) -> Any:
        try:
            store = _typestore_of(self.type, self.definition)
            return (store.deserialize_ros1 if self.is_ros1 else store.deserialize_cdr)(self.raw, self.type)
        except Exception as error:  # rosbags passes on whatever damaged bytes provoke
            raise InputError(f"{self.topic}: a message cannot be read as {self.type}: {error!r}") from error


class Bag(ExitStack):
    """A context manager. What cannot be read is left out and named in `damage`."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.damage: list[str] = []
        self.topics: dict[str, str] = {}
        """The message type of each topic that has messages."""
        self._readers: list[tuple[str, Any, bool]] = []

    def __enter__(self) -> "Bag":
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            for file in self._files():
                self._open(file)
            for _, reader, is_whole in self._readers:
                self.topics |= {
                    each.topic: each.msgtype for each in reader.connections if each.msgcount or not is_whole
                }
            if not self.topics:
                raise InputError(f"{self.path}: no message can be read: {'; '.join(self.damage) or 'the bag is empty'}")
            on_failure.pop_all()
        return self

    def count(self, topics: Collection[str]) -> int:
        """The messages on these topics, not counting those of damaged files."""
        return sum(
            each.msgcount for _, reader, _ in self._readers for each in reader.connections if each.topic in topics
        )

    def rate_hz(self, topic: str) -> float:
        """At the start of the bag, within what a video can have."""
        times = [message.time_ns for message in islice(self.messages([topic]), 20)]
        gaps = [later - earlier for earlier, later in pairwise(times) if later > earlier]
        return min(max(NS / statistics.median(gaps or [NS]), 1), 120)

    def messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        """In the order of recording. Run one such iterator at a time."""
        for name, reader, is_whole in self._readers:
            connections = [each for each in reader.connections if each.topic in topics]
            is_ros1 = isinstance(reader, rosbag1.Reader)
            try:
                for each, time_ns, raw in reader.messages(connections) if connections else ():
                    if not is_ros1 and raw[:4] == _ZSTD_MAGIC:
                        raw = zstd.decompress(raw)
                    yield BagMessage(each.topic, each.msgtype, time_ns, raw, each.msgdef, is_ros1)
            except Exception as error:
                if is_whole:
                    self._note(f"{name} is damaged ({error}); it was read up to there")

    def _files(self) -> list[Path]:
        folder = self.path.parent if self.path.name == "metadata.yaml" else self.path
        if not self.path.exists():
            raise InputError(f"{self.path}: no such bag")
        files = sorted(folder.iterdir() if folder.is_dir() else [folder], key=_natural_order)
        files = [file for file in files if _STORAGE_NAME.fullmatch(file.name) and file.is_file()]
        if not files:
            raise InputError(f"{self.path}: not a bag; expected an .mcap, .db3 or .bag file, or a folder of them")
        if not folder.is_dir() or files[0].suffix == ".bag":
            return files
        try:
            listed = read_yaml(folder / "metadata.yaml")["rosbag2_bagfile_information"]["relative_file_paths"]
            named = [folder / Path(name).name for name in listed]
        except (InputError, KeyError, TypeError):
            named = []
        if not set(named) & set(files):
            self._note("metadata.yaml is missing or damaged; the storage files were read in the order of their names")
            # A compressed file whose original is still there was being written when the recorder stopped.
            return [file for file in files if file.with_suffix("") not in files]
        for file in named:
            if file not in files:
                self._note(f"{file.name} is listed in metadata.yaml but missing")
        return [file for file in named if file in files]

    def _open(self, file: Path) -> None:
        name = file.name
        if file.suffix.lower() == ".zstd":
            packed, file = file, Path(self.enter_context(tempfile.TemporaryDirectory()), file.stem)
            with zstd.open(packed) as source, file.open("wb") as target, suppress(EOFError, zstd.ZstdError):
                shutil.copyfileobj(source, target)
        if (journal := file.with_name(f"{file.name}-wal")).exists() and journal.stat().st_size:
            self._note(f"{journal.name} holds messages that were not read; run `ros2 bag reindex` to keep them")
        is_ros1 = ".bag" in (file.suffix.lower(), Path(file.name.removesuffix(".active")).suffix)
        try:
            self._readers.append((name, self.enter_context((rosbag1 if is_ros1 else rosbag2).Reader(file)), True))
        except Exception as error:
            fault = f"{name} is truncated or damaged ({error})"
            if is_ros1:
                return self._note(f"{fault}; `rosbag reindex` can restore its index")
            reader = (CutMcap if file.suffix.lower() == ".mcap" else CutSqlite)(file)
            self.callback(reader.close)
            with suppress(Exception):
                reader.open()
            self._readers.append((name, reader, False))
            self._note(f"{fault}; it was read up to there" if reader.connections else fault)

    def _note(self, text: str) -> None:
        if text not in self.damage:
            self.damage.append(text)


@cache
def _typestore_of(kind: str, definition: MessageDefinition) -> Typestore:
    if definition.format != MessageDefinitionFormat.MSG or not definition.data:
        return typestore(with_segmenters=True)
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition.data, kind))
    return store


def _natural_order(path: Path) -> list[Any]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]
