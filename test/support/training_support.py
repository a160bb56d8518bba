"""A tiny dataset that a network can learn: discs that are red or blue, with a white dot on the left or the right."""

import json

import cv2
import numpy as np
import yaml
from pycocotools import mask as coco_mask

TAXONOMY = {
    "categories": {
        "disc": {
            "attributes": {
                "colour": {"values": ["red", "blue", "green"]},
                "dot": {"values": ["left", "right"], "mirror": {"left": "right"}},
                "price": {"values": ["low", "high"]},
            }
        },
        "lamp": {"flags": ["lit", "broken"]},
    }
}
_EXTRACTOR = {"backbone": "mobilenetv4_conv_small", "levels": [0, 1, 2], "width": 16}
SMALL_GLIDENET = {"crop_size": 32, "scene_size": 32, "local": _EXTRACTOR, "scene": _EXTRACTOR, "intrinsic": _EXTRACTOR}


def write_discs(folder, name, count, seed=0, attributes=("colour", "dot")):
    rng = np.random.default_rng(seed)
    images, annotations = [], []
    for number in range(count):
        rgb = rng.integers(60, 120, (90, 160, 3), dtype=np.uint8)
        x, y = int(rng.integers(20, 140)), int(rng.integers(20, 70))
        labels = {"colour": ("red", "blue")[number % 2], "dot": ("left", "right")[number // 2 % 2]}
        labels["warm"] = labels["colour"] == "red"
        cv2.circle(rgb, (x, y), 14, (220, 30, 30) if labels["warm"] else (30, 30, 220), -1)
        cv2.circle(rgb, (x + (7 if labels["dot"] == "right" else -7), y), 5, (255, 255, 255), -1)
        cv2.imwrite(str(folder / f"{name}{number}.png"), rgb[..., ::-1])
        encoded = coco_mask.encode(np.asfortranarray(cv2.circle(np.zeros((90, 160), np.uint8), (x, y), 14, 1, -1)))
        images.append({"id": number, "file_name": f"{name}{number}.png", "width": 160, "height": 90})
        annotations.append(
            {
                "id": number,
                "image_id": number,
                "category_id": 1,
                "bbox": [x - 14, y - 14, 29, 29],
                "segmentation": {"size": encoded["size"], "counts": encoded["counts"].decode()},
                "attributes": {key: labels[key] for key in attributes},
            }
        )
    document = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "Disc"}]}
    (folder / f"{name}.json").write_text(json.dumps(document))
    return folder / f"{name}.json"


def write_recipe(folder, taxonomy=TAXONOMY, attributes=("colour", "dot"), **changes):
    folder.mkdir(exist_ok=True)
    write_discs(folder, "train", 32, 0, attributes)
    write_discs(folder, "val", 24, 1, attributes)
    (folder / "taxonomy.yaml").write_text(yaml.safe_dump(taxonomy, sort_keys=False))
    recipe = {
        "taxonomy": "taxonomy.yaml",
        "network": SMALL_GLIDENET,
        "pretrained": False,
        "train": [{"path": "train.json"}],
        "val": [{"path": "val.json"}],
        "stage1_epochs": 2,
        "epochs": 40,
        "batch_size": 16,
        "learning_rate": 0.005,
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe | changes))
    return folder / "recipe.yaml"
