"""A recipe: the YAML file that says what to train, on what, and how."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationInfo, model_validator

from attr_perception.datasets.formats import read_dataset
from attr_perception.datasets.records import Record
from attr_perception.errors import InputError, blame
from attr_perception.files import read_yaml
from attr_perception.model.folder import PartName
from attr_perception.schema import NonNegative, Section, Share, fold, parse, require_distinct
from attr_perception.taxonomy import Taxonomy


def _locate(path: Path, info: ValidationInfo) -> Path:
    """A path in a recipe starts from the recipe's folder, and may use ~ and $VARIABLES."""
    if not info.context:
        return path
    expanded = Path(os.path.expandvars(path)).expanduser()
    if "$" in str(expanded):
        raise ValueError(f"{path} uses an environment variable that is not set")
    return Path(info.context["folder"], expanded).resolve()


def _name_or_path(name: str, info: ValidationInfo) -> str:
    found = Path(info.context["folder"], Path(os.path.expandvars(name)).expanduser()) if info.context and name else None
    return str(found.resolve()) if found and found.exists() else name


Location = Annotated[Path, AfterValidator(_locate)]
NameOrPath = Annotated[str, AfterValidator(_name_or_path)]


class Dataset(Section):
    """Where some records are, and how much they count."""

    path: Location
    format: Annotated[str, AfterValidator(fold)] = "coco"
    images: Location | None = None
    split: str | None = None
    weight: PositiveFloat = 1
    """How often each of its objects is drawn, relative to other datasets' objects."""
    min_pixels: NonNegativeInt = 0
    """Objects with a smaller box are left out."""

    def read(self) -> list[Record]:
        records = read_dataset(self.format, self.path, self.images, self.split)
        return [record for record in records if not self.min_pixels or record.pixels >= self.min_pixels]


class Augmentation(Section):
    """Each number is the share of samples that get the treatment."""

    enabled: bool = True
    cast: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    """No share, but how far a colour channel may be scaled."""
    drop_mask: Share = 0.25
    drop_scene: Share = 0.5
    occlude: Share = 0
    """Paste another object in front, where an attribute has the values augment.HIDDEN_LEVELS."""
    shrink: Share = 0.2
    darken: Share = 0.08
    sodium: Share = 0
    turn: Share = 0


class Teacher(Section):
    """A finished run or a model to distil from."""

    run: Location | None = None
    model: NameOrPath = ""
    categories: tuple[str, ...] = ()
    """By default, all that it knows."""
    weight: PositiveFloat = 1
    blend: Share = 0
    """The share of samples that are mixed with another, and then labelled by the teacher alone."""
    lend_backbone: bool = False
    """Start a VADN from the local backbone of a GlideNet teacher."""

    @model_validator(mode="after")
    def _is_one(self) -> "Teacher":
        if bool(self.run) == bool(self.model):
            raise ValueError("give either `run` or `model`")
        return self


class Recipe(Section):
    """docs/training.md explains the keys."""

    taxonomy: Location | None = None
    """Without one, every attribute in the training data becomes a yes/no attribute of one category."""
    categories: tuple[str, ...] = ()
    """Those that this network answers for; by default, all."""
    network: dict[str, Any] = {}
    pretrained: bool = True
    start_from: NameOrPath | None = None
    freeze: bool = True
    """With `start_from`: train only the outputs that have labels, so that all others stay exactly as they are."""
    train: tuple[Dataset, ...] = Field(min_length=1)
    val: tuple[Dataset, ...] = ()
    augment: Augmentation = Augmentation()
    teacher: Teacher | None = None
    stage1_epochs: NonNegative = 0
    epochs: PositiveFloat = 10
    batch_size: Annotated[int, Field(ge=2)] = 64
    learning_rate: PositiveFloat = 1e-3
    backbone_rate_factor: NonNegative = 1
    weight_decay: NonNegative = 0.05
    schedule: Literal["cosine", "constant", "vadn"] = "cosine"
    attribute_loss: Literal["softmax", "bce"] = "softmax"
    balance: Share = 0.5
    """How far rare values are favoured: 0 aims at accuracy, 1 at balanced accuracy."""
    order: Literal["similarity", "frequency"] = "similarity"
    unknown_penalty: NonNegative = 0.1
    word_vectors: NameOrPath = "sentence-transformers/all-MiniLM-L6-v2"
    checkpoint_steps: PositiveInt = 500
    seed: NonNegativeInt = 0
    licence: str = "unspecified"

    def covered(self, records: Iterable[Record], taxonomy: Taxonomy) -> list[Record]:
        """Those that are not of another part's category."""
        others = [each for name, each in taxonomy.categories.items() if self.categories and name not in self.categories]
        return [record for record in records if taxonomy.category_of(record.label) not in others]


_OF_THE_WHOLE = ("taxonomy", "start_from", "freeze", "licence")


def read_recipes(path: Path) -> dict[str, Recipe]:
    """By part. A recipe without `parts` is one part with an empty name."""
    common = _by_key(read_yaml(path), path)
    parts = parse(dict[PartName, Any], common.pop("parts", None) or {}, f"{path}: parts")
    require_distinct(parts)
    if parts and common.get("start_from"):
        raise InputError(f"{path}: `start_from` brings its own parts: leave out `parts`")
    recipes = {} if parts else {"": _recipe(common, path, path)}
    for name, entry in parts.items():
        place = f"{path}: parts.{name}"
        own = _by_key(entry, place)
        if not own.get("categories") or own.keys() & _OF_THE_WHOLE:
            raise InputError(f"{place}: a part needs `categories`, and takes no {', '.join(_OF_THE_WHOLE)}")
        recipes[name] = _recipe(common | own, path, place)
    return recipes


def _by_key(entry: Any, place: object) -> dict[str, Any]:
    keys = parse(dict[str, Any], entry or {}, place)
    with blame(str(place)):
        require_distinct(keys)
    return {fold(key): value for key, value in keys.items()}


def _recipe(keys: dict[str, Any], path: Path, place: object) -> Recipe:
    return parse(Recipe, keys, place, context={"folder": path.parent})
