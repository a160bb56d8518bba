"""The node's parameters, made from the settings of the pipeline, of the inputs and of the node itself. Needs no ROS."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import Field, dataclass, fields
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from attr_perception.errors import InputError
from attr_perception.files import read_yaml
from attr_perception.inputs.settings import InputSettings
from attr_perception.settings import Settings, check_fields, setting
from attr_perception.taxonomy import find_name, fold

RELIABILITIES = ("auto", "reliable", "best_effort")
_DECLARED_BY_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")
_NEAR_MISS = 0.85
_SWITCH_WORDS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}
_RELIABILITY = f"{', '.join(RELIABILITIES)}; auto matches the publisher"


@dataclass(frozen=True)
class NodeSettings:
    autostart: bool = setting(True, "configure and activate at start, without a lifecycle manager")
    image_qos: str = setting("auto", f"reliability of the camera subscription: {_RELIABILITY}")
    segmentation_qos: str = setting("auto", f"reliability of the segmenter subscriptions: {_RELIABILITY}")

    def __post_init__(self) -> None:
        check_fields(self)
        for name in ("image_qos", "segmentation_qos"):
            choice = find_name(getattr(self, name), RELIABILITIES)
            if choice is None:
                raise InputError(f"{name}: '{getattr(self, name)}' is not one of {', '.join(RELIABILITIES)}")
            object.__setattr__(self, name, choice)


class Parameters(NamedTuple):
    pipeline: Settings
    inputs: InputSettings
    node: NodeSettings


_GROUPS = (Settings, InputSettings, NodeSettings)
FIELDS: dict[str, "Field[Any]"] = {each.name: each for group in _GROUPS for each in fields(group)}


def foreign(names: Iterable[str]) -> list[str]:
    """Those that are neither ours nor ROS's own."""
    return [name for name in names if name not in FIELDS and name.partition(".")[0] not in _DECLARED_BY_ROS]


def parse(values: Mapping[str, Any]) -> Parameters:
    # Under /**, a file may hold other nodes' parameters too. Only a near miss of one of ours is a mistake.
    for name in foreign(values):
        if close := difflib.get_close_matches(fold(name), FIELDS, n=1, cutoff=_NEAR_MISS):
            raise InputError(f"'{name}' is not a parameter; did you mean '{close[0]}'?")
    groups: list[Any] = [
        group(**{each.name: _as_meant(values[each.name], each) for each in fields(group) if each.name in values})
        for group in _GROUPS
    ]
    return Parameters(*groups)


def read_parameter_file(path: Path) -> dict[str, Any]:
    """The checked values that a file gives the node, by name, for commands that run without ROS."""
    sections = [values for _, values in _sections(read_yaml(path)) if values.keys() & FIELDS.keys()]
    try:
        if len(sections) != 1:
            raise InputError(f"expected one ros__parameters section with the node's parameters, not {len(sections)}")
        checked = {name: value for group in parse(sections[0]) for name, value in vars(group).items()}
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return {name: checked[name] for name in sections[0] if name in checked}


def parameter_files(arguments: Sequence[str]) -> dict[Path, Any]:
    """Read before ROS does, whose errors name neither line nor cause, and which lets a repeated key pass."""
    paths = [Path(path) for flag, path in pairwise(arguments) if flag == "--params-file"]
    return {path: read_yaml(path) for path in paths}


def require_addressed(files: Mapping[Path, Any], node_name: str) -> None:
    """ROS ignores a section that is headed by another node's name. Refuse one that can only be meant for us."""
    for path, document in files.items():
        sections = dict(_sections(document))
        if any(_addresses(heading, node_name) for heading in sections):
            continue
        for heading, values in sections.items():
            if values.keys() & FIELDS.keys() and values.keys() <= {*FIELDS, *_DECLARED_BY_ROS}:
                raise InputError(f"{path}: its parameters are for '{heading}', and this is '{node_name}'; use /**")


def _addresses(heading: str, node_name: str) -> bool:
    """As in rclpy: /* stands for one part of the name, and /** for any number."""
    pattern = re.escape(heading).replace(r"/\*\*", r"(/\w+)*").replace(r"/\*", r"/\w+")
    return re.fullmatch(pattern, node_name) is not None


def _sections(entry: Any, heading: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    for key, value in entry.items() if isinstance(entry, dict) else ():
        if key == "ros__parameters":
            yield heading, value if isinstance(value, dict) else {}
        else:
            yield from _sections(value, f"{heading}/{key.strip('/')}")


def _as_meant(value: Any, entry: "Field[Any]") -> Any:
    """ROS types a value by its spelling: `2` and `2.0`, or `off` and `"off"`, mean the same to their writer."""
    kind = type(entry.default)
    if kind is bool:
        return _SWITCH_WORDS.get(str(value).lower(), value)
    if isinstance(value, bool):
        return value
    if kind is str:
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value) if type(value) is int else value
    try:
        number = float(value)
    except (TypeError, ValueError):
        return value
    return int(number) if kind is int and number.is_integer() else number
