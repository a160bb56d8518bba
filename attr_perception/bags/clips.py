"""Labelled clips as a bag with ground truth."""

from collections.abc import Iterable
from pathlib import Path

from attr_perception.bags.writer import TRUTH_TOPIC, write_bag
from attr_perception.datasets.records import ClipFrame
from attr_perception.objects import ONE_OF, Attribute, ObjectAttributes, Result
from attr_perception.stamps import NS
from attr_perception.taxonomy import street_taxonomy

# A stamp of zero looks like an unset header.
_START_NS = NS
# Between two clips, long enough for every track and result to expire.
_PAUSE_NS = 15 * NS


def write_clips(folder: Path, frames: Iterable[ClipFrame]) -> int:
    """A frame whose stamp is not later than the one before starts another clip. Returns the number of frames."""
    taxonomy = street_taxonomy()
    tracks: dict[tuple[int, int], int] = {}
    count, start_ns, last_ns = 0, _START_NS, -1
    with write_bag(folder) as bag:
        for frame in frames:
            if frame.stamp_ns <= last_ns:
                start_ns += last_ns + _PAUSE_NS
            count, last_ns, stamp_ns = count + 1, frame.stamp_ns, start_ns + frame.stamp_ns
            instances = frame.instances()
            if frame.viewpoint:
                bag.write_viewpoint(stamp_ns, frame.viewpoint, frame.size)
            ids = bag.write_frame(stamp_ns, frame.rgb(), instances)
            objects = []
            for record, instance, value in zip(frame.records, instances, ids, strict=True):
                if value and (category := taxonomy.category_of(record.label)):
                    track_id = tracks.setdefault((start_ns, record.id), len(tracks) + 1)
                    known = record.attributes | frame.from_track.get(record.id, {})
                    labels = {name: Attribute(ONE_OF.join(each), 1, 0) for name, each in known.items()}
                    objects.append(ObjectAttributes(track_id, value, category.name, instance.box, labels))
            bag.write_result(TRUTH_TOPIC, Result(stamp_ns, objects, stamp_ns))
    return count
