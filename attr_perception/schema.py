"""The one way in which taxonomies, settings, recipes and manifests are checked, and in which names are compared."""

import re
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from attr_perception.errors import InputError

Parsed = TypeVar("Parsed")
Share = Annotated[float, Field(ge=0, le=1)]
NonNegative = Annotated[float, Field(ge=0)]


@lru_cache(maxsize=8192)
@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """The form in which names are compared: `Traffic Light`, `traffic-light` and `traffic_light` are one."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def find_name(name: str, names: Iterable[str]) -> str | None:
    folded = fold(name)
    return next((known for known in names if fold(known) == folded), None)


def one_of(name: str, names: Iterable[str], place: str = "") -> str:
    """`name` as `names` spells it."""
    found = find_name(name, names)
    if found is None:
        raise InputError(f"{place} '{name}' is not one of {', '.join(names)}".strip())
    return found


def choice(names: Iterable[str]) -> AfterValidator:
    return AfterValidator(partial(one_of, names=names))


def require_distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if fold(name) in seen:
            raise InputError(f"'{name}' is given twice")
        seen.add(fold(name))


class Section(BaseModel):
    """Keys that a person has typed, in any letter case."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True, arbitrary_types_allowed=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry or {}
        require_distinct(entry)
        entries = {one_of(key, cls.model_fields): value for key, value in entry.items()}
        for key, value in entries.items():
            if isinstance(value, bool) and cls.model_fields[key].annotation in (int, float):
                raise InputError(f"{key}: expected a number, not {value}")
        return entries


def setting(default: Any, description: str, least: float | None = None, most: float | None = None) -> Any:
    """A field from which a node's parameter and a command's flag are made."""
    return Field(default, description=description, ge=least, le=most)


def parse(kind: type[Parsed], document: Any, source: object = "", **options: Any) -> Parsed:
    """`document` as a Section or a dataclass. A fault is an InputError that gives its place."""
    try:
        return TypeAdapter(kind).validate_python(document, **options)
    except ValidationError as error:
        faults = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:5]]
        texts = (f"{place}: " * bool(place) + text.removeprefix("Value error, ") for place, text in faults)
        raise InputError(f"{source}: " * bool(source) + "; ".join(texts)) from error
