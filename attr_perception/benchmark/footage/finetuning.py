"""`finetune` for a camera unlike any in training: KITTI's val drives through a fisheye and a colour cast."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from attr_perception.benchmark.replay import command
from attr_perception.datasets.coco import read_coco
from attr_perception.datasets.coco_writing import annotation_entry, category_entries, image_entry
from attr_perception.datasets.records import Record, pictures_of
from attr_perception.evaluation.changes import Changes
from attr_perception.evaluation.stills import evaluate_records
from attr_perception.objects import Image, masked_instance
from attr_perception.pipeline import Pipeline
from attr_perception.tables import print_table

CORRECTED, TAUGHT_DRIVES = 300, ("0009", "0071", "0096")
_FOCAL_PX, _FISHEYE_FOCAL_PX, _CAST = 720, 430, (0.45, 1.25, 0.5)
_HEADER = ["Set", "Labels", "Right before", "Right after", "Wrong before", "Wrong after", "Largest loss", "In"]


def through_fisheye(picture: Image, interpolation: int) -> Image:
    """An equidistant lens that looks 20 degrees up, so that the street bends."""
    height, width = picture.shape[:2]
    x, y = np.meshgrid(np.arange(-400, 400), np.arange(-20, 340))
    angle, around = np.hypot(x, y) / _FISHEYE_FOCAL_PX, np.arctan2(y, x)
    right, down, ahead = np.sin(angle) * np.cos(around), np.sin(angle) * np.sin(around), np.cos(angle)
    cos, sin = np.cos(np.radians(20)), np.sin(np.radians(20))
    depth = ahead * cos + down * sin
    places = (right / depth * _FOCAL_PX + width / 2, (down * cos - ahead * sin) / depth * _FOCAL_PX + height / 2)
    columns, rows = (each.astype(np.float32) for each in places)
    return np.asarray(cv2.remap(picture, columns, rows, interpolation), np.uint8)


def write_unlike(records: Sequence[Record], labelled: Iterable[Record], path: Path) -> Path:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    labels, labelled = sorted({record.label for record in records}), set(labelled)
    for rgb, instances in pictures_of(records):
        seen = cv2.transform(through_fisheye(rgb, cv2.INTER_LINEAR), np.diag(_CAST))
        name = f"{path.stem}{len(images)}.png"
        cv2.imwrite(str(path.with_name(name)), seen[..., ::-1])
        images.append(image_entry(len(images) + 1, name, np.asarray(seen, np.uint8), next(iter(instances)).group))
        for record, instance in instances.items():
            whole, (x0, y0, x1, y1) = np.zeros(rgb.shape[:2], np.uint8), map(int, instance.box)
            whole[y0:y1, x0:x1] = 1 if instance.mask is None else instance.mask
            mask = through_fisheye(whole, cv2.INTER_NEAREST) > 0
            if bent := masked_instance(record.label, mask, 1):
                place = len(annotations) + 1, len(images), labels.index(record.label) + 1, bent.box
                entry = annotation_entry(*place, None if instance.mask is None else mask)
                annotations.append(entry | {"attributes": record.attributes if record in labelled else {}})
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": category_entries(labels)}))
    return path


def report_finetuning(street: Path, others: Sequence[Path], folder: Path, parent: str) -> None:
    """`others` are more val sets on which nothing should be lost. `finetune` sees none of them."""
    records = read_coco(street / "kitti" / "val.json")
    taught = [record for record in records if record.group.endswith(TAUGHT_DRIVES)]
    unseen = [record for record in records if not record.group.endswith(TAUGHT_DRIVES)]
    chosen = [taught[row] for row in np.random.default_rng(0).permutation(len(taught))[:CORRECTED].tolist()]
    corrected = write_unlike(taught, chosen, folder / "corrected.json")
    print(f"finetune took {command('finetune', corrected, '--model', parent, '--out', folder / 'model')[0]:.0f} s")
    sets = {"other drives, unlike": read_coco(write_unlike(unseen, unseen, folder / "unseen.json"))}
    sets |= {"other drives, plain": unseen} | {path.parent.name: read_coco(path) for path in others}
    changes, pipelines = Changes(), (Pipeline(model=parent), Pipeline(model=folder / "model"))
    for name, own in sets.items():
        before, after = (evaluate_records(pipeline, own, name).results for pipeline in pipelines)
        changes.add_results(name, before, after, pipelines[0].model.taxonomy.scales_by_name())
    print_table("Fine-tuning", _HEADER, [_row(name, rows) for name, rows in changes.by_drive().items()])


def _row(name: str, changes: list[dict[str, Any]]) -> list[Any]:
    right, wrong = ([each for each in changes if each["measure"] == measure] for measure in ("right", "wrong"))
    labels = sum(each["cases"] for each in right)
    shares = [sum(each[side] * each["cases"] for each in rows) / labels for rows in (right, wrong) for side in "ab"]
    worst = max((each for each in right if each["cases"] >= min(100, labels // 4)), key=lambda e: e["a"] - e["b"])
    return [name, labels, *shares, max(worst["a"] - worst["b"], 0.0), worst["attribute"]]
