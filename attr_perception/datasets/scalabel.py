"""BDD100K clips and other files in Scalabel's JSON format."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from attr_perception.datasets.parsing import corners
from attr_perception.datasets.records import ClipFrame, Record
from attr_perception.errors import InputError, blame
from attr_perception.files import read_json
from attr_perception.pictures import read_image
from attr_perception.schema import fold

PERIOD_NS = 200_000_000
_STATES = {"r": "red", "red": "red", "y": "yellow", "yellow": "yellow", "g": "green", "green": "green"}
_FORMS = {"truck": ("truck", "pickup"), "bus": ("bus",), "train": ("tram",)}
_CURVE = np.linspace(0, 1, 9)[1:, None]


def scalabel_frames(path: Path, images: Path | None = None) -> list[tuple[int, Path, list[Record]]]:
    """Each frame's index, image and objects, by video and time. No image is opened.

    Crowds are left out. Images are looked for in `images`, by default `images` beside the file or its folder.
    """
    document = read_json(path)
    images = images or next((folder for up in path.resolve().parents[:2] if (folder := up / "images").is_dir()), None)
    tracks: dict[tuple[str, str], int] = {}
    frames = []
    with blame(f"{path}: top level: not a Scalabel frame"):
        entries = _frames(document)
    for position, entry in enumerate(entries):
        with blame(f"{path}: frame {position}: not a Scalabel frame"):
            video, name = str(_either(entry, "videoName", "video_name") or ""), entry["name"].replace("\\", "/")
            image = (images or path.parent) / name
            if not image.exists():
                image = (images or path.parent) / video / name
            records = []
            for label in entry.get("labels") or ():
                if record := _record(label, image, video):
                    # Without a video, an id means nothing beyond its picture.
                    record.id = tracks.setdefault((video or name, str(label["id"])), len(tracks) + 1)
                    record.track = str(record.id)
                    records.append(record)
            index = _either(entry, "frameIndex", "frame_index", "index")
            frames.append((video, position if index is None or not video else int(index), image, records))
    frames.sort(key=lambda frame: frame[:2])
    return [
        (index - clip[0][1], image, records)
        for clip in (list(group) for _, group in groupby(frames, lambda frame: frame[0]))
        for _, index, image, records in clip
    ]


def read_scalabel(path: Path, images: Path | None = None) -> Iterator[ClipFrame]:
    """The frames at BDD100K's 5 Hz. Each video starts again from stamp 0."""
    for index, image, records in scalabel_frames(path, images):
        height, width = read_image(image).shape[:2]
        visible = [record for record in records if record.box[0] < width and record.box[1] < height]
        yield ClipFrame(index * PERIOD_NS, image, (height, width), visible)


def _frames(document: Any) -> list[Any]:
    """BDD100K's files for one picture have its name, without `.jpg`, at the top, and `objects` for `labels`."""
    if not isinstance(document, dict):
        return list(document)
    if "frames" not in document and "labels" in document:
        return [document]
    name = str(document.get("name", "")).removesuffix(".jpg") + ".jpg"
    return [
        {"name": name, "labels": frame["objects"]} | frame if "objects" in frame else frame
        for frame in document["frames"]
    ]


def _either(entry: Any, *keys: str) -> Any:
    return next((entry[key] for key in keys if entry.get(key) is not None), None)


def _record(label: Any, image: Path, video: str) -> Record | None:
    given = {fold(name): fold(str(value)) for name, value in (label.get("attributes") or {}).items()}
    segmentation: Any = label.get("rle")
    if segmentation:
        box = corners(coco_mask.toBbox(segmentation))
    elif outlines := [_outline(shape) for shape in label.get("poly2d") or () if _is_closed(shape)]:
        segmentation, points = [outline.ravel().tolist() for outline in outlines], np.concatenate(outlines)
        box = (*points.min(0).tolist(), *points.max(0).tolist())
    elif given_box := label.get("box2d"):
        # Scalabel's x2 and y2 are the last pixel.
        x0, y0, x1, y1 = (float(given_box[key]) for key in ("x1", "y1", "x2", "y2"))
        box = (x0, y0, x1 + 1, y1 + 1)
    else:
        return None
    if not np.isfinite(box).all():
        raise InputError(f"object {label['id']} has the box {box}")
    if given.get("crowd") == "true" or not (max(box[0], 0) < box[2] and max(box[1], 0) < box[3]):
        return None
    category = str(label["category"])
    return Record(image, category, box, segmentation, _attributes(fold(category), given), group=video)


def _attributes(category: str, given: dict[str, str]) -> dict[str, tuple[str, ...]]:
    if category == "traffic_light":
        state = _STATES.get(given.get("trafficlightcolor", ""))
        return {"state": (state,)} if state else {}
    attributes = {"form": _FORMS[category]} if category in _FORMS else {}
    if category != "traffic_sign" and given.get("occluded") in ("true", "false"):
        attributes["occlusion"] = ("partial", "heavy") if given["occluded"] == "true" else ("none",)
    return attributes


def _is_closed(shape: Any) -> bool:
    """The files for one picture give lanes and road areas as bare lists of points."""
    return isinstance(shape, dict) and bool(shape.get("closed", True))


def _outline(shape: Any) -> np.ndarray:
    """A poly2d's points. A pair of vertices of type C holds the control points of a Bezier curve."""
    vertices = np.array(shape["vertices"], float).reshape(-1, 2)
    types = shape.get("types") or "L" * len(vertices)
    points, position = [vertices[:1]], 1
    while position < len(vertices):
        if types[position : position + 2] == "CC":
            a, b, c, d = vertices.take(range(position - 1, position + 3), 0, mode="wrap")
            t, rest = _CURVE, 1 - _CURVE
            points.append(rest**3 * a + 3 * rest**2 * t * b + 3 * rest * t**2 * c + t**3 * d)
            position += 3
        else:
            points.append(vertices[position : position + 1])
            position += 1
    return np.concatenate(points)


def read_bdd100k(path: Path, images: Path | None = None) -> list[Record]:
    """`path` is a JSON file, or a folder with one for each video."""
    files = sorted(path.glob("*.json")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: has no JSON files")
    return [record for file in files for _, _, records in scalabel_frames(file, images) for record in records]
