"""Readers for storage files that were cut short, which rosbags refuses as a whole."""

import sqlite3
from collections.abc import Collection, Generator
from contextlib import suppress
from pathlib import Path

from rosbags.interfaces import Connection, ConnectionExtRosbag2, MessageDefinition, MessageDefinitionFormat
from rosbags.rosbag2.storage_mcap import McapReader

Rows = Generator[tuple[Connection, int, bytes], None, None]


class CutMcap(McapReader):
    """Goes through the records from the start, in place of the index at the end."""

    def open(self) -> None:
        self.bio = self.path.open("rb")
        self.data_start, self.data_end = len(b"\x89MCAP0\r\n"), self.path.stat().st_size
        with suppress(Exception):  # at the cut
            self.meta_scan()

    def messages(self, connections: Collection[Connection], start: int | None = None, stop: int | None = None) -> Rows:
        return self.messages_scan(connections, start, stop)


class CutSqlite:
    """Goes through the rows as they were written, in place of the index."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path.resolve().as_uri() + "?immutable=1", uri=True)
        self.connections: list[Connection] = []

    def open(self) -> None:
        # This makes SQLite accept a file that is shorter than its header says. Nothing is written.
        self._database.execute("PRAGMA writable_schema = ON")
        definitions = {}
        with suppress(sqlite3.Error):  # older bags have none
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions WHERE encoding = 'ros2msg'"
            definitions = {
                kind: MessageDefinition(MessageDefinitionFormat.MSG, text)
                for kind, text in self._database.execute(query)
            }
        missing = MessageDefinition(MessageDefinitionFormat.NONE, "")
        self.connections = [
            Connection(
                number, topic, kind, definitions.get(kind, missing), "", 0, ConnectionExtRosbag2("cdr", []), self
            )
            for number, topic, kind in self._database.execute("SELECT id, name, type FROM topics")
        ]

    def messages(self, connections: Collection[Connection]) -> Rows:
        wanted = {connection.id: connection for connection in connections}
        for number, time_ns, raw in self._database.execute("SELECT topic_id, timestamp, data FROM messages"):
            if number in wanted:
                yield wanted[number], time_ns, raw

    def close(self) -> None:
        self._database.close()
