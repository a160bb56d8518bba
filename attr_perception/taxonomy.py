"""Categories, their attributes and values, and the segmenter labels that map to them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from attr_perception.errors import InputError
from attr_perception.files import read_yaml
from attr_perception.from_track import FlashingSpec, MotionSpec, TrackSpec
from attr_perception.objects import UNKNOWN
from attr_perception.scale import Scale
from attr_perception.schema import NonNegative, Section, Share, choice, find_name, fold, one_of, parse, require_distinct

ANY_LABEL = "*"
FLAG_VALUES = ("yes", "no")
MAX_OUTPUTS = 20_000
UNREADABLE_PX = 5
"""The square root of an object's pixels, up to which nothing can be told of it."""
LAMPS = ("red", "yellow", "green", "dark", "any_green")
CONFIG = Path(__file__).parent / "config"
# What a taxonomy means where it does not say, so that the guards hold for every model.
_HUE_WORDS = {"red", "orange", "amber", "yellow", "green", "blue", "purple", "pink", "brown"}
_SIGNAL_LABELS = ("traffic light", "traffic signal")
_LAMP_OF_VALUE = {lamp: lamp for lamp in LAMPS[:4]} | {
    "amber": "yellow",
    "off": "dark",
    "black": "dark",
    "unlit": "dark",
}
_DARK_HOLD_S = 0.5


def _distinct(entries: dict[str, Any]) -> dict[str, Any]:
    require_distinct(entries)
    return entries


_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Names = Annotated[
    tuple[_Name, ...], BeforeValidator(lambda entry: [entry] if entry and isinstance(entry, str) else entry or ())
]
_OR_EMPTY = BeforeValidator(lambda entry: entry or {})
_Entries = Annotated[dict[_Name, Any], _OR_EMPTY, AfterValidator(_distinct)]


class _AttributeKeys(Section):
    """As in the file. docs/training.md explains them."""

    values: _Names = ()
    number: Scale | None = None
    gate: bool = False
    refresh_s: NonNegative = 0.5
    max_age_s: NonNegative = 0
    beyond_budget: bool = False
    mirror: Annotated[dict[_Name, _Name], _OR_EMPTY] = {}
    mirror_of: str = ""
    only_if: Annotated[dict[_Name, _Name], _OR_EMPTY] = {}
    label_allows: Annotated[dict[_Name, _Names], _OR_EMPTY] = {}
    prompts: Annotated[dict[_Name, _Names], _OR_EMPTY] = {}
    precision: Share = 0.9
    min_confidence: Annotated[dict[_Name, Share], _OR_EMPTY] = {}
    legible_px: Annotated[float, Field(gt=UNREADABLE_PX)] = 10
    needs_colour: bool = False
    lamps: Annotated[dict[_Name, Annotated[str, choice(LAMPS)]], _OR_EMPTY] = {}
    white_is_green: _Names = ()
    hold_s: Annotated[dict[_Name, NonNegative], _OR_EMPTY] = {}
    withheld: _Names = ()


class _CategoryKeys(Section):
    labels: _Names = ()
    attributes: _Entries = {}
    flags: _Names = ()
    mirrorable: bool = True
    from_track: Annotated[dict[_Name, TrackSpec], _OR_EMPTY] = {}
    rides: str = ""


class _TaxonomyKeys(Section):
    categories: _Entries = {}


class AttributeSpec(_AttributeKeys):
    """An attribute, with its defaults and one spelling for each name.

    `mirror` has its pairs both ways round. A number's `values` are the marks of its scale.
    """

    name: str
    outputs: slice
    """Its place in the category's output vector."""

    @property
    def is_paint(self) -> bool:
        """Whether it is a colour of reflected light, which a cast changes."""
        return self.needs_colour and not self.lamps

    def __hash__(self) -> int:
        return id(self)

    def __eq__(self, other: object) -> bool:
        return self is other


@dataclass(frozen=True, eq=False)
class Category:
    """A kind of object. The network gives each one vector, in which every attribute has a slice."""

    name: str
    index: int
    labels: tuple[str, ...]
    attributes: Mapping[str, AttributeSpec]
    mirrorable: bool
    from_track: Mapping[str, MotionSpec | FlashingSpec]
    rides: str
    """The category of what it may sit on."""

    @property
    def width(self) -> int:
        return sum(len(attribute.values) for attribute in self.attributes.values())


class Taxonomy:
    """What a model can say, and of which objects."""

    def __init__(self, document: Any, source: str = "taxonomy") -> None:
        self.document = document
        self.categories: dict[str, Category] = {}
        self._by_label: dict[str, Category] = {}
        outputs = 0
        entries = parse(_TaxonomyKeys, document, source).categories
        for index, (name, entry) in enumerate(entries.items()):
            category = self.categories[name] = _category(name, index, entry, f"{source}: {name}", entries)
            if (outputs := outputs + category.width) > MAX_OUTPUTS:
                raise InputError(f"{source}: more than the limit of {MAX_OUTPUTS} values")
            for label in (name, *category.labels):
                owner = self._by_label.setdefault(fold(label), category)
                if owner is not category:
                    raise InputError(f"{source}: label '{label}' maps to both {owner.name} and {name}")
        self.width = max((category.width for category in self.categories.values()), default=0)
        if not self.width:
            raise InputError(f"{source}: has no categories with an attribute")
        self._scales = {(fold(category.name), fold(spec.name)): spec.number for category, spec in self.attributes()}

    @classmethod
    def load(cls, path: Path) -> "Taxonomy":
        return cls(read_yaml(path), str(path))

    def attributes(self) -> list[tuple[Category, AttributeSpec]]:
        return [(category, spec) for category in self.categories.values() for spec in category.attributes.values()]

    def layout(self) -> list[tuple[str, str, tuple[str, ...]]]:
        """Equal for two taxonomies whose networks' outputs mean the same."""
        return [(category.name, spec.name, spec.values) for category, spec in self.attributes()]

    def scale_of(self, category: str, attribute: str) -> Scale | None:
        """None unless the attribute is a number."""
        return self._scales.get((fold(category), fold(attribute)))

    def scales_by_name(self) -> dict[str, Scale]:
        """Those of its numbers, by `category.attribute`."""
        return {".".join(key): scale for key, scale in self._scales.items() if scale}

    def scales(self) -> dict[str, Any]:
        """For a report."""
        return {name: scale.model_dump(exclude={"implied_by"}) for name, scale in self.scales_by_name().items()}

    def category_of(self, label: str) -> Category | None:
        return self._by_label.get(fold(label)) or self._by_label.get(ANY_LABEL)


@cache
def street_taxonomy() -> Taxonomy:
    """The default model's."""
    return Taxonomy.load(CONFIG / "street.yaml")


def _category(name: str, index: int, entry: Any, place: str, categories: Iterable[str]) -> Category:
    keys = parse(_CategoryKeys, entry, place)
    is_signal = any(find_name(label, _SIGNAL_LABELS) for label in (name, *keys.labels))
    attributes: dict[str, AttributeSpec] = {}
    start = 0
    for key, value in [*keys.attributes.items(), *((flag, {"values": FLAG_VALUES}) for flag in keys.flags)]:
        try:
            attributes[key] = _attribute(key, start, parse(_AttributeKeys, value), attributes, is_signal)
        except InputError as error:
            raise InputError(f"{place}.{key}: {error}") from error
        start = attributes[key].outputs.stop
    names = [*keys.attributes, *keys.flags, *keys.from_track]
    if len(set(map(fold, names))) < len(names):
        raise InputError(f"{place}: an attribute is given twice")
    if len({spec.kind for spec in keys.from_track.values()}) < len(keys.from_track):
        raise InputError(f"{place}: from_track takes one attribute of each kind")
    from_track = {key: _from_track(spec, attributes, f"{place}.{key}:") for key, spec in keys.from_track.items()}
    rides = keys.rides and one_of(keys.rides, [each for each in categories if each != name], f"{place}: rides:")
    return Category(name, index, keys.labels, attributes, keys.mirrorable, from_track, rides)


def _from_track(spec: TrackSpec, attributes: Mapping[str, AttributeSpec], place: str) -> TrackSpec:
    if isinstance(spec, FlashingSpec):
        signals = [name for name, each in attributes.items() if each.lamps and not each.refresh_s]
        return spec.model_copy(update={"of": one_of(spec.of, signals, f"{place} of (with lamps and refresh_s 0):")})
    angles = [name for name, each in attributes.items() if each.number and each.number.range == (-180, 180)]
    informs = spec.informs and one_of(spec.informs, angles, f"{place} informs (a number from -180 to 180):")
    return spec.model_copy(update={"informs": informs})


def _attribute(
    name: str, start: int, keys: _AttributeKeys, earlier: Mapping[str, AttributeSpec], is_signal: bool
) -> AttributeSpec:
    values = _values(keys)
    require_distinct(values)
    if len(values) < 2 or find_name(UNKNOWN, values):
        raise InputError(f"needs a list of at least two values, of which '{UNKNOWN}' is reserved for an unsure result")
    if len(keys.only_if) > 1:
        raise InputError("only_if takes one attribute")
    given = {key: getattr(keys, key) for key in keys.model_fields_set}
    for key in given.keys() & {"mirror", "prompts", "min_confidence", "lamps", "hold_s"}:
        given[key] = {one_of(value, values, f"{key}:"): entry for value, entry in given[key].items()}
    given = _defaults(name, keys, given.get("lamps"), is_signal) | given
    if given["max_age_s"] < keys.refresh_s:
        raise InputError("max_age_s is less than refresh_s")
    pairs = {left: one_of(right, values, "mirror:") for left, right in given.get("mirror", {}).items()}
    if keys.number and keys.number.mirror_negates:
        pairs = {value: values[keys.number.nearest_mark(-float(value))] for value in values}
    twin = keys.mirror_of and one_of(keys.mirror_of, earlier, "mirror_of (an attribute listed above it):")
    if twin and earlier[twin].values != values:
        raise InputError(f"mirror_of: {twin} has other values")
    conditions = {
        one_of(other, earlier, "only_if (an attribute listed above it):"): keys.only_if[other] for other in keys.only_if
    }
    if any(earlier[other].number or earlier[other].gate for other in conditions):
        raise InputError("only_if cannot name a number or a gate")
    resolved = {
        "values": values,
        "number": keys.number and keys.number.model_copy(update={"implied_by": _implying(keys.number, earlier)}),
        "mirror_of": twin,
        "mirror": pairs | {right: left for left, right in pairs.items()},
        "only_if": {other: one_of(value, earlier[other].values, "only_if:") for other, value in conditions.items()},
        "label_allows": {
            fold(label): tuple(one_of(value, values, "label_allows:") for value in allowed)
            for label, allowed in keys.label_allows.items()
        },
        "white_is_green": tuple(one_of(value, values, "white_is_green:") for value in keys.white_is_green),
        "withheld": tuple(one_of(value, values, "withheld:") for value in given["withheld"]),
        "hold_s": {value: _DARK_HOLD_S for value, lamp in given["lamps"].items() if lamp == "dark"}
        | given.get("hold_s", {}),
    }
    return AttributeSpec.model_construct(name=name, outputs=slice(start, start + len(values)), **given | resolved)


def _values(keys: _AttributeKeys) -> tuple[str, ...]:
    if not keys.number and not keys.gate:
        return keys.values
    allowed = {
        "number",
        "refresh_s",
        "max_age_s",
        "beyond_budget",
        "only_if",
        "precision",
        "legible_px",
        "needs_colour",
    }
    if extra := keys.model_fields_set - (allowed if keys.number else {"gate"}):
        raise InputError(f"a {'number' if keys.number else 'gate'} takes no {', '.join(sorted(extra))}")
    return tuple(f"{mark:.9g}" for mark in keys.number.marks) if keys.number else FLAG_VALUES


def _implying(scale: Scale, earlier: Mapping[str, AttributeSpec]) -> dict[str, dict[str, tuple[float, float]]]:
    names = {one_of(name, earlier, "implied_by (an attribute listed above it):"): name for name in scale.implied_by}
    return {
        name: {
            one_of(value, earlier[name].values, "implied_by:"): ends for value, ends in scale.implied_by[key].items()
        }
        for name, key in names.items()
    }


def _defaults(name: str, keys: _AttributeKeys, lamps: dict[str, str] | None, is_signal: bool) -> dict[str, Any]:
    if lamps is None:
        is_state = is_signal and find_name("red", keys.values) and find_name("green", keys.values)
        lamps = {
            value: _LAMP_OF_VALUE[fold(value)] for value in keys.values if is_state and fold(value) in _LAMP_OF_VALUE
        }
    words = re.findall("[a-z]+", " ".join((name,) if keys.values == FLAG_VALUES else keys.values).casefold())
    return {
        "max_age_s": 4 * keys.refresh_s,
        "beyond_budget": is_signal and not keys.refresh_s,
        "needs_colour": bool(lamps or _HUE_WORDS.intersection(words)),
        "lamps": lamps,
        "withheld": [value for value, lamp in lamps.items() if lamp == "dark"],
    }
