"""The papers' claims at small scale: python benchmarks/ablations.py STREET --out DIR [--only NAME ...]"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from attr_perception.backends.model import Calibration, Head
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.batches import Samples
from attr_perception.training.calibration import read_samples
from attr_perception.training.fitting import fit
from attr_perception.training.metrics import Outcomes, score
from attr_perception.training.packing import Pack
from attr_perception.training.readers import flag_taxonomy
from attr_perception.training.recipe import Recipe
from attr_perception.training.runs import Run
from attr_perception.training.train import create_network

STREET_TAXONOMY = Path(__file__).parent.parent / "config" / "street.yaml"
LOW_PIXEL_RATIO = 0.35
# As in the paper, only the intrinsic extractor and the descriptor see the mask, and nothing sees the box.
_SMALL = "mobilenetv4_conv_small.e2400_r224_in1k"
_GLIDENET = {
    "name": "glidenet",
    "local": {"backbone": _SMALL, "width": 192},
    "interpreter": (256, 192, 96),
    "local_sees_mask": False,
    "geometry_width": 0,
    "layout_width": 0,
}
_VADN = {
    "name": "vadn",
    "backbone": _SMALL,
    "level": 4,
    "roi_size": 3,
    "roi_channels": 64,
    "hidden": 128,
    "positives_only": True,
    "max_length": 12,
}
VARIANTS: dict[str, dict[str, Any]] = {
    "local": {"network": _GLIDENET | {"scene": None, "intrinsic": None}},
    "local+global": {"network": _GLIDENET | {"intrinsic": None}},
    "local+intrinsic": {"network": _GLIDENET | {"scene": None}},
    "glidenet": {"network": _GLIDENET},
    "binary": {"network": _VADN | {"decoder": "binary"}},
    "frequency": {"network": _VADN, "order": "frequency"},
    "vadn": {"network": _VADN},
}


def recipe_for(variant: str, street: Path, seed: int) -> Recipe:
    common = {"batch_size": 64, "learning_rate": 1e-3, "seed": seed, "checkpoint_steps": 10_000} | VARIANTS[variant]
    if common["network"]["name"] == "glidenet":
        files = {split: [{"path": street / "kitti" / f"{split}.json"}] for split in ("train", "val")}
        own = {"taxonomy": STREET_TAXONOMY, "stage1_epochs": 2, "epochs": 10, "augment": {"drop_scene": 0}}
    else:
        files = {
            split: [{"path": street / "pa100k" / f"vaw_layout_{split}.json", "format": "vaw"}]
            for split in ("train", "val")
        }
        own = {"epochs": 20, "balance": 0}
    return Recipe.model_validate(common | own | files)


def hide_half_of_the_positives(pack: Pack) -> None:
    """As in Visual Genome, an omitted positive then looks like a negative."""
    rng = np.random.default_rng(0)
    for packed in pack.objects:
        labels = packed.record.attributes
        labels.update({name: ("no",) for name, (value,) in labels.items() if value == "yes" and rng.random() < 0.5})


def measure(run: Run, train: Pack, val: Pack, precision: str | None) -> dict[str, Any]:
    taxonomy = run.taxonomy
    network = create_network(run.recipe, taxonomy)
    if run.recipe.taxonomy is None:
        hide_half_of_the_positives(train)
    train_samples, val_samples = (Samples([(pack, 1)], taxonomy, network.preprocessing) for pack in (train, val))
    fit(run, network, train_samples, val_samples, precision=precision)
    readings = read_samples(network.eval(), val_samples, degraded_too=False)
    probabilities = np.zeros_like(readings.logits)
    for category in taxonomy.categories.values():
        rows = readings.category == category.index
        for spec in category.attributes.values():
            head = Head(spec, Calibration(1, dict.fromkeys(spec.values, 0)))
            probabilities[rows, spec.outputs] = head.probabilities(readings.logits[rows])
    truth = readings.target[:, 0] > 0
    outcomes = Outcomes(readings.category, readings.category.astype(str), probabilities, truth, np.zeros_like(truth))
    low_pixel = np.array([_mask_ratio(val, index) < LOW_PIXEL_RATIO for index in range(len(val.objects))])
    scores = {"all": score(outcomes, taxonomy), "low_pixel": score(outcomes.rows(low_pixel), taxonomy)}
    return {part: {"objects": found["objects"], **found["papers"]} for part, found in scores.items()}


def _mask_ratio(pack: Pack, index: int) -> float:
    packed = pack.objects[index]
    x0, y0, x1, y1 = packed.box_in_patch
    return float(pack.picture(packed.mask).sum() / ((x1 - x0) * (y1 - y0))) if packed.mask else 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("street", type=Path, help="the folder with kitti/ and pa100k/")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--precision", help="as for `train`")
    arguments = parser.parse_args()
    for variant in arguments.only:
        recipe = recipe_for(variant, arguments.street, arguments.seed)
        train, val = recipe.train[0].read(), recipe.val[0].read()
        taxonomy = Taxonomy.load(recipe.taxonomy) if recipe.taxonomy else Taxonomy(flag_taxonomy(train))
        run = Run.start(arguments.out / f"{variant}-{arguments.seed}", recipe, taxonomy)
        preprocessing = create_network(recipe, taxonomy).preprocessing
        packs = [run.pack(records, preprocessing) for records in (train, val)]
        print(variant, json.dumps(measure(run, packs[0], packs[1], arguments.precision)))


if __name__ == "__main__":
    main()
