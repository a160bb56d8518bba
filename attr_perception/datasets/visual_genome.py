"""Visual Genome's attributes.json (Krishna et al., 2017), prepared as in section 4.1 of the VADN paper."""

import re
import zlib
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

from attr_perception.datasets import parsing
from attr_perception.datasets.parsing import POSITIVE, corners, id_text, names
from attr_perception.datasets.records import Record

VOCABULARY_SIZE = 100
TRAIN_IMAGES, TEST_IMAGES = 46_164, 10_000

_SYNONYMS = {
    "gray": "grey", "wood": "wooden", "metallic": "metal", "golden": "gold", "blond": "blonde", "big": "large",
    "little": "small", "stripped": "striped", "stripes": "striped", "colourful": "colorful", "seated": "sitting",
    "circular": "round", "opened": "open", "shut": "closed", "grassy": "grass", "checked": "checkered",
}  # fmt: skip
_SEPARATORS = re.compile(r"\band\b|[,&/;]")
_FILLERS = re.compile(r"^(?:(?:is|are|a|an|the|very|made of|colou?r(?:ed)?) )+| (?:in colou?r|colou?r(?:ed)?)$")


def read_visual_genome(path: Path, images: Path | None = None, split: str | None = None) -> list[Record]:
    """Positive labels only, of the commonest attributes. An object with none of them is left out."""
    image_of, split = parsing.genome_images(images or path.parent), parsing.named_split(split)

    def records_of(entry: Any) -> list[Record]:
        image = image_of(id_text(entry["image_id"]))
        return [
            Record(
                image=image,
                label=(names(item.get("names")) or ["object"])[0],
                box=corners([item[key] for key in "xywh"]),
                attributes={name: POSITIVE for text in names(item["attributes"]) for name in normalise(text)},
                group=id_text(entry["image_id"]),
                id=int(item.get("object_id", 0)),
            )
            for item in entry["attributes"]
            if item.get("attributes")
        ]

    records = [record for of_image in parsing.parse_json_list(path, records_of) for record in of_image]
    counts = Counter(name for record in records for name in record.attributes)
    vocabulary = set(sorted(counts, key=lambda name: (-counts[name], name))[:VOCABULARY_SIZE])
    for record in records:
        record.attributes = {name: POSITIVE for name in record.attributes if name in vocabulary}
    records = [record for record in records if record.attributes]
    if split is None:
        return records
    chosen = _images_of_split({record.group for record in records}, split)
    return [record for record in records if record.group in chosen]


@lru_cache(maxsize=1 << 17)
def normalise(text: str) -> tuple[str, ...]:
    """`Black and white` is two attributes, `gray` is `grey`, and `playing tennis` is `playing`."""
    attributes = []
    for part in _SEPARATORS.split(text.casefold()):
        words = _FILLERS.sub("", " ".join(re.findall(r"\w+", part))).split()
        if words and words[0].endswith("ing"):
            words = words[:1]
        if words:
            attributes.append(" ".join(_SYNONYMS.get(word, word) for word in words))
    return tuple(attributes)


def _images_of_split(ids: set[str], split: str) -> set[str]:
    """The paper's split is random and unpublished. This one has its sizes, or their ratio in a smaller file."""
    shuffled = sorted(ids, key=lambda name: (zlib.crc32(name.encode()), name))
    test = min(TEST_IMAGES, len(ids) * TEST_IMAGES // (TRAIN_IMAGES + TEST_IMAGES))
    return set(shuffled[:test] if split == "test" else shuffled[test : test + TRAIN_IMAGES])
