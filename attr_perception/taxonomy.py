"""Categories, their attributes and values, and the segmenter labels that map to them."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from attr_perception.errors import InputError
from attr_perception.files import read_yaml
from attr_perception.objects import UNKNOWN

ANY_LABEL = "*"
FLAG_VALUES = ("yes", "no")
MAX_OUTPUTS = 20_000
LAMPS = ("red", "yellow", "green", "dark")
# What a taxonomy means where it does not say, so that the guards hold for every model.
_HUE_WORDS = {"red", "orange", "amber", "yellow", "green", "blue", "purple", "pink", "brown"}
_SIGNAL_LABELS = ("traffic light", "traffic signal")
_LAMP_OF_VALUE = {lamp: lamp for lamp in LAMPS} | {"amber": "yellow", "off": "dark", "black": "dark", "unlit": "dark"}
_DARK_HOLD_S = 0.5


@lru_cache(maxsize=8192)
def fold(name: str) -> str:
    """The form in which names are compared: `Traffic Light`, `traffic-light` and `traffic_light` are one."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def find_name(name: str, names: Iterable[str]) -> str | None:
    folded = fold(name)
    return next((known for known in names if fold(known) == folded), None)


@dataclass(frozen=True, eq=False)
class AttributeSpec:
    name: str
    values: tuple[str, ...]
    outputs: slice
    """Its place in the category's output vector."""
    refresh_s: float
    """How long a reading is reused. 0: read in every frame and never fused."""
    max_age_s: float
    mirrored: Mapping[str, str]
    only_if: tuple[str, str] | None
    """The earlier attribute and value without which this one has no meaning."""
    label_allows: Mapping[str, tuple[str, ...]]
    """By folded segmenter label, the only values that it leaves possible."""
    prompts: Mapping[str, tuple[str, ...]]
    precision: float
    """The share of published values that must be right; sets the default thresholds."""
    min_confidence: Mapping[str, float]
    """By value, a floor under any threshold but 0."""
    needs_colour: bool
    lamps: Mapping[str, str]
    """By value, the one of LAMPS that it stands for. It is not published against what the lamp's hue shows."""
    hold_s: Mapping[str, float]
    """By value, for how long video must show it without a break."""
    withheld: tuple[str, ...]
    """Values that are learnt, and published as `unknown`."""


@dataclass(frozen=True, eq=False)
class Category:
    name: str
    index: int
    labels: tuple[str, ...]
    attributes: Mapping[str, AttributeSpec]
    mirrorable: bool

    @property
    def width(self) -> int:
        return sum(len(attribute.values) for attribute in self.attributes.values())


class Taxonomy:
    def __init__(self, document: Any, source: str = "taxonomy") -> None:
        self.document = document
        named = _names(_fields(document, source, {"categories"}).get("categories"), f"{source}: categories")
        if not named:
            raise InputError(f"{source}: has no categories")
        self.categories: dict[str, Category] = {}
        self._by_label: dict[str, Category] = {}
        outputs = 0
        for index, (name, entry) in enumerate(named.items()):
            category = self.categories[name] = _category(name, index, entry, f"{source}: {name}")
            outputs += category.width
            if outputs > MAX_OUTPUTS:
                raise InputError(f"{source}: more than the limit of {MAX_OUTPUTS} values")
            for label in (name, *category.labels):
                owner = self._by_label.setdefault(fold(label), category)
                if owner is not category:
                    raise InputError(f"{source}: label '{label}' maps to both {owner.name} and {name}")
        self.width = max(category.width for category in self.categories.values())
        if not self.width:
            raise InputError(f"{source}: no category has an attribute")

    @classmethod
    def load(cls, path: Path) -> "Taxonomy":
        return cls(read_yaml(path), str(path))

    def layout(self) -> list[tuple[str, str, tuple[str, ...]]]:
        """Equal for two taxonomies whose networks' outputs mean the same."""
        return [
            (category.name, spec.name, spec.values)
            for category in self.categories.values()
            for spec in category.attributes.values()
        ]

    def category_of(self, label: str) -> Category | None:
        return self._by_label.get(fold(label)) or self._by_label.get(ANY_LABEL)


@cache
def street_taxonomy() -> Taxonomy:
    """The default model's."""
    return Taxonomy.load(Path(__file__).parent / "config" / "street.yaml")


def _category(name: str, index: int, entry: Any, place: str) -> Category:
    fields = _fields(entry, place, {"labels", "attributes", "flags", "mirrorable"})
    entries = list(_names(fields.get("attributes"), f"{place}: attributes").items())
    entries += [(flag, {"values": list(FLAG_VALUES)}) for flag in _texts(fields.get("flags"), f"{place}: flags")]
    _require_distinct([key for key, _ in entries], place)
    attributes: dict[str, AttributeSpec] = {}
    labels = _texts(fields.get("labels"), f"{place}: labels")
    is_signal = any(find_name(label, _SIGNAL_LABELS) for label in (name, *labels))
    start = 0
    for key, value in entries:
        attributes[key] = _attribute(key, start, value, attributes, is_signal, f"{place}.{key}")
        start = attributes[key].outputs.stop
    return Category(name, index, labels, attributes, _switch(fields.get("mirrorable", True), f"{place}: mirrorable"))


def _attribute(
    name: str, start: int, entry: Any, earlier: Mapping[str, AttributeSpec], is_signal: bool, place: str
) -> AttributeSpec:
    fields = _fields(
        entry,
        place,
        {"values", "refresh_s", "max_age_s", "mirror", "only_if", "label_allows", "prompts", "precision",
         "min_confidence", "needs_colour", "lamps", "hold_s", "withheld"},
    )  # fmt: skip
    values = _texts(fields.get("values"), f"{place}: values")
    _require_distinct(values, place)
    if len(values) < 2:
        raise InputError(f"{place}: needs a list of at least two values")
    if find_name(UNKNOWN, values):
        raise InputError(f"{place}: '{UNKNOWN}' is reserved for an unsure result and cannot be a value")

    def section(key: str) -> list[tuple[str, Any, str]]:
        return [(left, right, f"{place}: {key}") for left, right in _names(fields.get(key), f"{place}: {key}").items()]

    refresh_s = _number(fields.get("refresh_s", 0.5), math.inf, f"{place}: refresh_s")
    max_age_s = _number(fields.get("max_age_s", 4 * refresh_s), math.inf, f"{place}: max_age_s")
    if max_age_s < refresh_s:
        raise InputError(f"{place}: max_age_s is less than refresh_s")
    pairs = {_one_of(left, values, at): _one_of(right, values, at) for left, right, at in section("mirror")}
    conditions = []
    for other, value, at in section("only_if"):
        other = _one_of(other, earlier, f"{at} (an attribute listed above it)")
        conditions.append((other, _one_of(value, earlier[other].values, at)))
    if len(conditions) > 1:
        raise InputError(f"{place}: only_if takes one attribute")
    lamps = {_one_of(value, values, at): _one_of(lamp, LAMPS, at) for value, lamp, at in section("lamps")}
    if "lamps" not in fields and is_signal and find_name("red", values) and find_name("green", values):
        lamps = {value: _LAMP_OF_VALUE[fold(value)] for value in values if fold(value) in _LAMP_OF_VALUE}
    dark = [value for value, lamp in lamps.items() if lamp == "dark"]
    hold_s = {_one_of(value, values, at): _number(seconds, math.inf, at) for value, seconds, at in section("hold_s")}
    words = re.findall("[a-z]+", " ".join((name,) if values == FLAG_VALUES else values).casefold())
    return AttributeSpec(
        name=name,
        values=values,
        outputs=slice(start, start + len(values)),
        refresh_s=refresh_s,
        max_age_s=max_age_s,
        mirrored=pairs | {right: left for left, right in pairs.items()},
        only_if=conditions[0] if conditions else None,
        label_allows={
            fold(label): tuple(_one_of(value, values, at) for value in _texts(allowed, at))
            for label, allowed, at in section("label_allows")
        },
        prompts={_one_of(value, values, at): _texts(texts, at) for value, texts, at in section("prompts")},
        precision=_number(fields.get("precision", 0.9), 1, f"{place}: precision"),
        min_confidence={
            _one_of(value, values, at): _number(floor, 1, at) for value, floor, at in section("min_confidence")
        },
        needs_colour=_switch(
            fields.get("needs_colour", bool(lamps or _HUE_WORDS.intersection(words))), f"{place}: needs_colour"
        ),
        lamps=lamps,
        hold_s=dict.fromkeys(dark, _DARK_HOLD_S) | hold_s,
        withheld=tuple(
            _one_of(value, values, f"{place}: withheld")
            for value in _texts(fields.get("withheld", dark), f"{place}: withheld")
        ),
    )


def _names(entry: Any, place: str) -> dict[str, Any]:
    if not entry:
        return {}
    if not isinstance(entry, dict):
        raise InputError(f"{place}: expected `name: ...` entries")
    _require_distinct(list(entry), place)
    return {key.strip(): value for key, value in entry.items()}


def _fields(entry: Any, place: str, known: set[str]) -> dict[str, Any]:
    return {_one_of(key, sorted(known), place): value for key, value in _names(entry, place).items()}


def _texts(entry: Any, place: str) -> tuple[str, ...]:
    items = [entry] if entry and isinstance(entry, str) else entry or []
    if not isinstance(items, list) or not all(isinstance(item, str) and item.strip() for item in items):
        raise InputError(f"{place}: expected a list of names, such as [a, b]")
    return tuple(item.strip() for item in items)


def _one_of(name: Any, names: Iterable[str], place: str) -> str:
    found = find_name(name, names) if isinstance(name, str) else None
    if found is None:
        shown = f"'{name}'" if isinstance(name, str) else f"a {type(name).__name__}"
        raise InputError(f"{place}: {shown} is not one of {', '.join(names)}")
    return found


def _switch(entry: Any, place: str) -> bool:
    return (
        entry if isinstance(entry, bool) else _one_of(entry, ("yes", "true", "no", "false"), place) in ("yes", "true")
    )


def _number(entry: Any, most: float, place: str) -> float:
    try:
        number = float(entry)
    except (TypeError, ValueError):
        number = math.nan
    if not (math.isfinite(number) and 0 <= number <= most):
        raise InputError(f"{place}: expected a number from 0" + (f" to {most}" if most < math.inf else " up"))
    return number


def _require_distinct(names: Iterable[str], place: str) -> None:
    seen = set()
    for name in names:
        if fold(name) in seen:
            raise InputError(f"{place}: '{name}' is given twice")
        seen.add(fold(name))
