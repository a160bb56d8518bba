"""The papers' claims at small scale."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from attr_perception.evaluation.metrics import Outcomes, score
from attr_perception.model.heads import Calibration, Head
from attr_perception.schema import parse
from attr_perception.taxonomy import CONFIG, Taxonomy
from attr_perception.training.data.batches import Samples
from attr_perception.training.data.packing import Pack
from attr_perception.training.export.calibration import infer_samples
from attr_perception.training.loop import fit
from attr_perception.training.readers import flag_taxonomy
from attr_perception.training.recipe import Recipe
from attr_perception.training.runs import Run
from attr_perception.training.start import create_network

STREET_TAXONOMY = CONFIG / "street.yaml"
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


def recipe_for(variant: str, street: Path) -> Recipe:
    common: dict[str, Any] = {"batch_size": 64, "learning_rate": 1e-3, "checkpoint_steps": 10_000} | VARIANTS[variant]
    if common["network"]["name"] == "glidenet":
        files: dict[str, Any] = {split: [{"path": street / "kitti" / f"{split}.json"}] for split in ("train", "val")}
        own = {"taxonomy": STREET_TAXONOMY, "stage1_epochs": 2, "epochs": 10, "augment": {"drop_scene": 0}}
    else:
        files = {
            split: [{"path": street / "pa100k" / f"vaw_layout_{split}.json", "format": "vaw"}]
            for split in ("train", "val")
        }
        own = {"epochs": 20, "balance": 0}
    return parse(Recipe, common | own | files)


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
    predictions = infer_samples(network.eval(), val_samples, degraded_too=False)
    probabilities = np.zeros_like(predictions.logits)
    for category in taxonomy.categories.values():
        rows = predictions.category == category.index
        for spec in category.attributes.values():
            head = Head(spec, Calibration(1, dict.fromkeys(spec.values, 0)))
            probabilities[rows, spec.outputs] = head.probabilities(predictions.logits[rows])
    truth = predictions.target[:, 0] > 0
    outcomes = Outcomes(
        predictions.category, predictions.category.astype(str), probabilities, truth, np.zeros_like(truth)
    )
    low_pixel = np.array([_mask_ratio(val, index) < LOW_PIXEL_RATIO for index in range(len(val.objects))])
    scores = {"all": score(outcomes, taxonomy), "low_pixel": score(outcomes.rows(low_pixel), taxonomy)}
    return {part: {"objects": found["objects"], **found["papers"]} for part, found in scores.items()}


def _mask_ratio(pack: Pack, index: int) -> float:
    packed = pack.objects[index]
    x0, y0, x1, y1 = packed.box_in_patch
    return float(pack.picture(packed.mask).sum() / ((x1 - x0) * (y1 - y0))) if packed.mask else 1


def report_ablations(street: Path, out: Path, precision: str | None) -> None:
    for variant in VARIANTS:
        recipe = recipe_for(variant, street)
        train, val = recipe.train[0].read(), recipe.val[0].read()
        taxonomy = Taxonomy.load(recipe.taxonomy) if recipe.taxonomy else Taxonomy(flag_taxonomy(train))
        run = Run.start(out / variant, recipe, taxonomy)
        preprocessing = create_network(recipe, taxonomy).preprocessing
        packs = [run.pack(records, preprocessing) for records in (train, val)]
        print(variant, json.dumps(measure(run, packs[0], packs[1], precision)))
