"""The objects of a replay that are most worth labelling, as COCO for CVAT and FiftyOne."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from attr_perception.datasets.coco_writing import add_predictions, annotation_entry, category_entries, image_entry
from attr_perception.datasets.records import Record
from attr_perception.errors import MALFORMED
from attr_perception.evaluation.tally import differ
from attr_perception.files import checksum, read_json
from attr_perception.objects import CARRIED, UNKNOWN, Image, Instance, ObjectAttributes
from attr_perception.pipeline import Pipeline
from attr_perception.replay.lines import Moment, read_lines
from attr_perception.replay.revisit import pictures_at
from attr_perception.taxonomy import Taxonomy

FOLDER, FILE = "to_label", "to_label.json"
LEAST_SIDE, _CLEAR_SIDE = 12, 64
_ASKED_OF_THE_TEACHER = 3
"""For each object that is wanted."""


class _Candidate(NamedTuple):
    worth: float
    moment: Moment
    entry: ObjectAttributes
    reason: str


@dataclass
class _Track:
    known: dict[str, str] = field(default_factory=dict)
    best: dict[str, _Candidate] = field(default_factory=dict)
    """By reason."""


def write_to_label(
    folder: Path, lines: Path, report: Mapping[str, Any], count: int, taxonomy: Taxonomy, teacher: Pipeline | None
) -> int:
    """At most two objects of a track, and `count` in all. Returns how many there are."""
    candidates = _best(
        list(_candidates(lines, taxonomy, bool(teacher))), count * (_ASKED_OF_THE_TEACHER if teacher else 1)
    )
    by_moment = defaultdict(list)
    for candidate in candidates:
        by_moment[candidate.moment].append(candidate)
    if teacher:
        pictures = pictures_at(report, by_moment)
        judged = [_judged(each, rgb, teacher, taxonomy) for moment, rgb in pictures for each in by_moment.pop(moment)]
        for candidate in _best([each for each in judged if each.reason], count):
            by_moment[candidate.moment].append(candidate)
    (folder / FOLDER).mkdir()
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for (lap, stamp_ns), rgb in pictures_at(report, by_moment):
        name = f"{FOLDER}/{lap}_{stamp_ns}.jpg"
        options = (cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
        cv2.imencode(".jpg", rgb[..., ::-1], options)[1].tofile(folder / name)
        images.append(image_entry(len(images) + 1, name, rgb, Path(report["bag"]).name))
        for _, _, entry, reason in by_moment[lap, stamp_ns]:
            category = taxonomy.categories[entry.category].index + 1
            annotation = annotation_entry(len(annotations) + 1, len(images), category, entry.box, None)
            add_predictions(annotation, Record(Path(), entry.category, entry.box), entry, replace_labels=False)
            annotations.append(annotation | {"track": entry.track_id, "reason": reason})
    document = {"images": images, "annotations": annotations, "categories": category_entries(taxonomy.categories)}
    (folder / FILE).write_text(json.dumps(document), encoding="utf-8")
    return len(annotations)


def files_to_label(folder: Path, written: str | None) -> list[str]:
    """Those that a replay wrote, unless someone has changed the file since: it may hold their labels."""
    with suppress(*MALFORMED, OSError):
        if written == checksum((folder / FILE).read_bytes()):
            return [FILE, *(image["file_name"] for image in read_json(folder / FILE)["images"])]
    return []


def _best(candidates: list[_Candidate], count: int) -> list[_Candidate]:
    return heapq.nlargest(count, candidates, key=lambda each: each.worth)


def _candidates(lines: Path, taxonomy: Taxonomy, also_sure: bool) -> Iterator[_Candidate]:
    """Of each track, the clearest view with the most unknowns, and the clearest in which a value flipped."""
    tracks: defaultdict[int, _Track] = defaultdict(_Track)
    for moment, objects in read_lines(lines):
        for entry in (each for each in objects if each.track_id and each.category in taxonomy.categories):
            specs, track = taxonomy.categories[entry.category].attributes, tracks[entry.track_id]
            learnt = {name: each for name, each in entry.attributes.items() if name in specs}
            entry.attributes = {
                name: each for name, each in learnt.items() if len(specs[name].withheld) < len(specs[name].values)
            }
            known = {name: each.value for name, each in entry.attributes.items() if each.value != UNKNOWN}
            # What is read anew from every frame is meant to change.
            flips = sum(
                bool(specs[name].refresh_s) and differ(track.known.get(name, value), value, specs[name].number)
                for name, value in known.items()
            )
            track.known |= known
            x0, y0, x1, y1 = entry.box
            if min(x1 - x0, y1 - y0) < LEAST_SIDE:
                continue
            clearness = min(((x1 - x0) * (y1 - y0)) ** 0.5 / _CLEAR_SIDE, 1) * (
                0.5 if entry.instance_id == CARRIED else 1
            )
            unknown = 1 - len(known) / max(len(entry.attributes), 1) if entry.attributes else 0
            for reason, worth in (("unknown", unknown + 0.01 * also_sure), ("flip", min(flips, 1))):
                if worth * clearness > (track.best[reason].worth if reason in track.best else 0):
                    track.best[reason] = _Candidate(
                        worth * clearness, moment, entry, reason if reason == "flip" or unknown else ""
                    )
    for track in tracks.values():
        yield from {each.moment: each for each in track.best.values()}.values()


def _judged(candidate: _Candidate, rgb: Image, teacher: Pipeline, taxonomy: Taxonomy) -> _Candidate:
    entry = candidate.entry
    (opinion,) = teacher.predict(rgb, [Instance(entry.category, entry.box)])
    pairs = {
        name: (each.value, opinion.attributes[name].value)
        for name, each in entry.attributes.items()
        if name in opinion.attributes
    }
    if any(
        UNKNOWN not in values and differ(*values, taxonomy.scale_of(entry.category, name))
        for name, values in pairs.items()
    ):
        return candidate._replace(worth=candidate.worth + 1, reason="teacher")
    return candidate
