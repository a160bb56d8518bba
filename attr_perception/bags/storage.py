"""One storage file of a bag: MCAP, sqlite3 or ROS 1, whole or cut short."""

import heapq
import math
import shutil
import sqlite3
import tempfile
from abc import ABC, abstractmethod
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from mcap import records
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader
from rosbags import rosbag1

from attr_perception.bags.message_types import deserialize


class Channel(NamedTuple):
    """A topic as one file describes it."""

    topic: str
    type: str
    definition: str = ""
    """The text of its .msg files, if the bag has it."""
    encoding: str = "cdr"


class BagMessage(NamedTuple):
    """A message as it was recorded."""

    channel: Channel
    time_ns: int
    """When it was recorded."""
    raw: bytes

    def deserialize(self) -> Any:
        return deserialize(self.raw, *self.channel)


class Storage(ABC):
    """One file, which `resources` closes. Its library passes on whatever damaged bytes provoke."""

    def __init__(self, path: Path, resources: ExitStack) -> None:
        self.path, self._resources = path, resources
        self.counts: Counter[Channel] = Counter()
        self.start_ns, self.end_ns = math.inf, -math.inf
        self.is_whole = True
        try:
            self._survey()
        except Exception:
            self.is_whole = False

    @abstractmethod
    def messages(self, channels: Collection[Channel]) -> Iterator[BagMessage]:
        """In the order of recording. It raises where the file is damaged."""

    @abstractmethod
    def _survey(self) -> None:
        """Fill in `counts` and the times, as far as the file can be read."""

    def _note(self, channel: Channel, time_ns: int) -> None:
        self.counts[channel] += 1
        self.start_ns, self.end_ns = min(self.start_ns, time_ns), max(self.end_ns, time_ns)


class Mcap(Storage):
    """An MCAP file, read through its index, or without one from the start."""

    def _survey(self) -> None:
        self._indexed: dict[int, Channel] = {}
        self._is_by_topic = False
        with suppress(Exception):
            self._read_index()
        if self._indexed:
            return
        newest: dict[Channel, int] = {}
        steps_back = topic_steps_back = False
        for message in self._scan():
            steps_back |= message.time_ns < self.end_ns
            topic_steps_back |= message.time_ns < newest.get(message.channel, 0)
            newest[message.channel], self._is_by_topic = message.time_ns, steps_back and not topic_steps_back
            self._note(message.channel, message.time_ns)

    def _read_index(self) -> None:
        with self.path.open("rb") as stream:
            summary = SeekingReader(stream).get_summary()
        if summary and summary.chunk_indexes and summary.statistics:
            counts = summary.statistics.channel_message_counts
            self._indexed = {number: _channel(summary.channels[number], summary.schemas) for number in counts}
            for number, channel in self._indexed.items():
                self.counts[channel] += counts[number]
            self.start_ns, self.end_ns = summary.statistics.message_start_time, summary.statistics.message_end_time

    def messages(self, channels: Collection[Channel]) -> Iterator[BagMessage]:
        if self._indexed:
            with self.path.open("rb") as stream:
                topics = {channel.topic for channel in channels}
                for _, _, message in SeekingReader(stream, validate_crcs=True).iter_messages(topics):
                    if self._indexed[message.channel_id] in channels:
                        yield BagMessage(self._indexed[message.channel_id], message.log_time, message.data)
        else:
            # A file that was written one topic after the other is gone through once for each.
            passes = [[channel] for channel in channels] if self._is_by_topic else [channels]
            yield from heapq.merge(*map(self._scan_for, passes), key=attrgetter("time_ns"))

    def _scan_for(self, channels: Collection[Channel]) -> Iterator[BagMessage]:
        remaining, messages = sum(self.counts[channel] for channel in channels), self._scan()
        while remaining:
            if (message := next(messages)).channel in channels:
                remaining -= 1
                yield message

    def _scan(self) -> Iterator[BagMessage]:
        schemas: dict[int, records.Schema] = {}
        channels: dict[int, Channel] = {}
        with self.path.open("rb") as stream:
            for record in StreamReader(stream, validate_crcs=True, record_size_limit=self.path.stat().st_size).records:
                if isinstance(record, records.Message):
                    yield BagMessage(channels[record.channel_id], record.log_time, record.data)
                elif isinstance(record, records.Channel):
                    channels[record.id] = _channel(record, schemas)
                elif isinstance(record, records.Schema):
                    schemas[record.id] = record


def _channel(channel: records.Channel, schemas: dict[int, records.Schema]) -> Channel:
    if not channel.schema_id:
        return Channel(channel.topic, "no type", "", channel.message_encoding)
    schema = schemas[channel.schema_id]
    definition = schema.data.decode(errors="replace") if schema.encoding in ("ros1msg", "ros2msg") else ""
    kind = schema.name.replace("/", "/msg/") if schema.name.count("/") == 1 else schema.name
    return Channel(channel.topic, kind, definition, channel.message_encoding)


class Sqlite(Storage):
    """A .db3 file."""

    def _survey(self) -> None:
        self._times: defaultdict[Channel, array[int]] = defaultdict(lambda: array("q"))
        self._rows: defaultdict[Channel, array[int]] = defaultdict(lambda: array("q"))
        database = self._database = self._resources.enter_context(closing(self._connect()))
        try:
            database.execute("SELECT count(*) FROM sqlite_master")
        except sqlite3.DatabaseError:
            self.is_whole = False
            # This makes SQLite accept a file that is shorter than its header says. Nothing is written.
            database.execute("PRAGMA writable_schema = ON")
        definitions = {}
        with suppress(sqlite3.Error):  # older bags have none
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions WHERE encoding = 'ros2msg'"
            definitions = dict(database.execute(query))
        channels = {
            number: Channel(topic, kind, definitions.get(kind, ""), encoding or "cdr")
            for number, topic, kind, encoding in database.execute(
                "SELECT id, name, type, serialization_format FROM topics"
            )
        }
        for row, number, time_ns in database.execute("SELECT rowid, topic_id, timestamp FROM messages NOT INDEXED"):
            self._times[channels[number]].append(time_ns)
            self._rows[channels[number]].append(row)
            self._note(channels[number], time_ns)

    def _connect(self) -> sqlite3.Connection:
        journal = self.path.with_name(f"{self.path.name}-wal")
        if not (journal.exists() and journal.stat().st_size):
            return sqlite3.connect(self.path.resolve().as_uri() + "?immutable=1", uri=True)
        # A recorder that was killed leaves its last messages in the journal, and reading those changes the files.
        folder = self._resources.enter_context(tempfile.TemporaryDirectory())
        shutil.copyfile(journal, Path(folder, journal.name))
        return sqlite3.connect(shutil.copyfile(self.path, Path(folder, self.path.name)))

    def messages(self, channels: Collection[Channel]) -> Iterator[BagMessage]:
        places = [(*at, each) for each in channels for at in zip(self._times[each], self._rows[each], strict=True)]
        for time_ns, row, channel in sorted(places):
            (raw,) = self._database.execute("SELECT data FROM messages WHERE rowid = ?", (row,)).fetchone()
            yield BagMessage(channel, time_ns, raw)


class Ros1(Storage):
    """A .bag file."""

    def _survey(self) -> None:
        self._reader = self._resources.enter_context(rosbag1.Reader(self.path))
        self._channels = {
            each.id: Channel(each.topic, each.msgtype, each.msgdef.data, "ros1") for each in self._reader.connections
        }
        for each in self._reader.connections:
            self.counts[self._channels[each.id]] += each.msgcount
        self.start_ns, self.end_ns = self._reader.start_time, self._reader.end_time - 1

    def messages(self, channels: Collection[Channel]) -> Iterator[BagMessage]:
        connections = [each for each in self._reader.connections if self._channels[each.id] in channels]
        for each, time_ns, raw in self._reader.messages(connections):
            yield BagMessage(self._channels[each.id], time_ns, raw)
