"""A recipe: the YAML file that says what to train, on what, and how."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from attr_perception.errors import InputError
from attr_perception.files import read_yaml
from attr_perception.records import Record
from attr_perception.taxonomy import fold
from attr_perception.training.readers import read_dataset


def _locate(path: Path, info: ValidationInfo) -> Path:
    """A path in a recipe starts from the recipe's folder, and may use ~ and $VARIABLES."""
    if not info.context:
        return path
    expanded = Path(os.path.expandvars(path)).expanduser()
    if "$" in str(expanded):
        raise ValueError(f"{path} uses an environment variable that is not set")
    return Path(info.context["folder"], expanded).resolve()


Location = Annotated[Path, AfterValidator(_locate)]
Share = Annotated[float, Field(ge=0, le=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _any_letter_case(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        folded = {fold(key): value for key, value in entry.items()}
        if len(folded) < len(entry):
            raise ValueError("a key is given twice, in different spellings")
        return folded


class Dataset(_Section):
    path: Location
    format: Annotated[str, AfterValidator(fold)] = "coco"
    images: Location | None = None
    split: str | None = None
    weight: PositiveFloat = 1
    """How often each of its objects is drawn, relative to other datasets' objects."""

    def read(self) -> list[Record]:
        return read_dataset(self.format, self.path, self.images, self.split)


class Augmentation(_Section):
    """Each number is the share of samples that get the treatment."""

    enabled: bool = True
    drop_mask: Share = 0.25
    drop_scene: Share = 0.5
    occlude: Share = 0
    """Paste another object in front, and set `occlusion` to `partial` or `heavy`."""


class Teacher(_Section):
    run: Location
    categories: tuple[str, ...]
    weight: PositiveFloat = 1
    lend_backbone: bool = False
    """Start a VADN from the local backbone of a GlideNet teacher."""


class Recipe(_Section):
    taxonomy: Location | None = None
    """Without one, every attribute in the training data becomes a yes/no attribute of one category."""
    network: dict[str, Any] = {}
    pretrained: bool = True
    start_from: str | None = None
    freeze: bool = True
    """With `start_from`: train only the outputs that have labels, so that all others stay exactly as they are."""
    train: tuple[Dataset, ...] = Field(min_length=1)
    val: tuple[Dataset, ...] = ()
    augment: Augmentation = Augmentation()
    teacher: Teacher | None = None
    stage1_epochs: Annotated[float, Field(ge=0)] = 0
    epochs: PositiveFloat = 10
    batch_size: Annotated[int, Field(ge=2)] = 64
    learning_rate: PositiveFloat = 1e-3
    backbone_rate_factor: Annotated[float, Field(ge=0)] = 1
    weight_decay: Annotated[float, Field(ge=0)] = 0.05
    schedule: Literal["cosine", "constant", "vadn"] = "cosine"
    attribute_loss: Literal["softmax", "bce"] = "softmax"
    balance: Share = 0.5
    """How far rare values are favoured: 0 aims at accuracy, 1 at balanced accuracy."""
    order: Literal["similarity", "frequency"] = "similarity"
    unknown_penalty: Annotated[float, Field(ge=0)] = 0.1
    word_vectors: str = "sentence-transformers/all-MiniLM-L6-v2"
    checkpoint_steps: PositiveInt = 500
    seed: NonNegativeInt = 0
    licence: str = "unspecified"

    @classmethod
    def load(cls, path: Path) -> "Recipe":
        folder = path.parent
        try:
            recipe = cls.model_validate(read_yaml(path), context={"folder": folder})
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}" for fault in error.errors()]
            raise InputError(f"{path}: {'; '.join(faults)}") from error
        # These two are a name, or a path.
        names = {key: getattr(recipe, key) for key in ("start_from", "word_vectors") if getattr(recipe, key)}
        paths = {key: folder / Path(os.path.expandvars(name)).expanduser() for key, name in names.items()}
        return recipe.model_copy(update={key: str(found.resolve()) for key, found in paths.items() if found.exists()})
