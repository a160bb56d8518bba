"""JAAD's 30 Hz clips, and single pictures, as scenes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from attr_perception.benchmark.scenes import Scene, Shot
from attr_perception.datasets.coco import read_coco
from attr_perception.datasets.records import Record, pictures_of
from attr_perception.detection.cached import DEFAULT_DETECTOR, CachedDetector
from attr_perception.objects import Instance
from attr_perception.pipeline import Pipeline
from attr_perception.taxonomy import street_taxonomy
from attr_perception.tracking.overlap import overlaps
from attr_perception.tracking.silhouettes import boxes_of

_JAAD_HZ, _JAAD_MOST_GAP = 30, 8
DETECTED_EVERY, MOST_STILLS = 10, 200
_SAME_PERSON = 0.2


def jaad_scenes(folder: Path) -> list[Scene]:
    """The clips of its `val.json`, with their labelled people."""
    groups = sorted({record.group for record in read_coco(folder / "val.json")})
    return [Scene(group, partial(_jaad_clip, folder, group)) for group in groups]


def with_detections(scene: Scene) -> Scene:
    """Adds what a detector finds on every tenth frame, carried through the frames between."""
    detector, pipeline = CachedDetector(DEFAULT_DETECTOR, {}), Pipeline(output="camera", objects_per_frame=1)
    added = []
    for number, (rgb, labelled, stamp, _) in enumerate(scene.shots()):
        is_detected = number % DETECTED_EVERY == 0
        results = pipeline.process(rgb, detector.detect(rgb), stamp) if is_detected else pipeline.carry(rgb, stamp)
        found = [Instance(each.label, each.box, score=each.score) for each in results or [] if each.track_id]
        is_labelled = (overlaps(boxes_of(found), boxes_of(labelled)) > _SAME_PERSON).any(1)
        added.append([each for each, is_there in zip(found, is_labelled, strict=True) if not is_there])
    return Scene(scene.name, partial(_with_added, scene, added))


def stills_scene(path: Path) -> Scene:
    """The first pictures of a COCO file, too far apart in time for anything to be reused."""
    return Scene(f"{path.parent.name}/{path.stem}", partial(_stills, path))


def _with_added(scene: Scene, added: list[list[Instance]]) -> Iterator[Shot]:
    for shot, more in zip(scene.shots(), added, strict=True):
        yield shot._replace(instances=shot.instances + more, labels=shot.labels + [{} for _ in more])


def _stills(path: Path) -> Iterator[Shot]:
    for number, (rgb, instances) in enumerate(islice(pictures_of(read_coco(path)), MOST_STILLS)):
        yield Shot(rgb, list(instances.values()), 60.0 * number, list(map(_known_labels, instances)))


def _known_labels(record: Record) -> dict[str, tuple[str, ...]]:
    category = street_taxonomy().category_of(record.label)
    return {name: values for name, values in record.attributes.items() if category and name in category.attributes}


def _jaad_clip(folder: Path, group: str) -> Iterator[Shot]:
    """Only every eighth frame has labels. Between them, the boxes are interpolated."""
    tracks: defaultdict[str, dict[int, Record]] = defaultdict(dict)
    for record in (record for record in read_coco(folder / "val.json") if record.group == group):
        tracks[record.track][int(record.image.stem.rpartition("_")[2])] = record
    video = cv2.VideoCapture(str(folder / "clips" / f"val_{group.rpartition('_')[2]}.mp4"))
    for number in range(max(max(track) for track in tracks.values()) + 1):
        instances, labels = [], []
        for identity, track in enumerate(tracks.values(), 1):
            near = sorted(at for at in track if abs(at - number) < _JAAD_MOST_GAP)
            if near and near[0] <= number <= near[-1]:
                x0, y0, x1, y1 = (
                    np.interp(number, near, edge) for edge in zip(*(track[at].box for at in near), strict=True)
                )
                instances.append(Instance("pedestrian", (x0, y0, x1, y1), None, identity))
                labels.append(track[number].attributes if number in track else {})
        rgb = np.asarray(cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2RGB), np.uint8)
        yield Shot(rgb, instances, number / _JAAD_HZ, labels)
