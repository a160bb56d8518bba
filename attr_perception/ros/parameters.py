"""The node's parameters, made from the settings of the pipeline, of the inputs and of the node itself. Needs no ROS."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from attr_perception.errors import InputError, blame
from attr_perception.files import read_yaml
from attr_perception.inputs.settings import InputSettings
from attr_perception.pipeline.settings import Settings
from attr_perception.schema import Section, choice, fold, parse, require_distinct, setting

MAX_CAMERAS = 32
_DECLARED_BY_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")
_NEAR_MISS = 0.85
_RELIABILITIES = ("auto", "reliable", "best_effort")
_Reliability = Annotated[str, choice(_RELIABILITIES)]
_CHOICES = f"{', '.join(_RELIABILITIES)}; auto matches the publisher"


class NodeSettings(Section):
    """How the node starts and subscribes."""

    cameras: str = setting("", "names for several cameras, each with its topics under its name; empty: one camera")
    autostart: bool = setting(True, "configure and activate at start, without a lifecycle manager")
    image_qos: _Reliability = setting("auto", f"reliability of the camera subscription: {_CHOICES}")
    segmentation_qos: _Reliability = setting("auto", f"reliability of the segmenter subscriptions: {_CHOICES}")

    def camera_names(self) -> list[str]:
        """One empty name for a single camera."""
        names = re.sub(r"[][,'\"]", " ", self.cameras).split()
        if len(names) > MAX_CAMERAS:
            raise InputError(f"cameras: more than the limit of {MAX_CAMERAS}")
        if wrong := [name for name in names if not re.fullmatch(r"/?[a-z_]\w*(/[a-z_]\w*)*", name, re.I | re.A)]:
            raise InputError(f"cameras: '{wrong[0]}' cannot be part of a topic's name")
        with blame("cameras"):
            require_distinct(names)
        return names or [""]


class Parameters(NamedTuple):
    """All of the node's parameters, checked."""

    pipeline: Settings
    inputs: InputSettings
    node: NodeSettings

    def values(self) -> dict[str, Any]:
        return self.pipeline.model_dump() | self.inputs.model_dump() | self.node.model_dump()


_GROUPS: tuple[type[Section], ...] = (Settings, InputSettings, NodeSettings)
FIELDS = {name: entry for group in _GROUPS for name, entry in group.model_fields.items()}


def foreign(names: Iterable[str]) -> list[str]:
    """Those that are neither ours nor ROS's own."""
    return [name for name in names if name not in FIELDS and name.partition(".")[0] not in _DECLARED_BY_ROS]


def parse_parameters(values: Mapping[str, Any]) -> Parameters:
    # Under /**, a file may hold other nodes' parameters too. Only a near miss of one of ours is a mistake.
    for name in foreign(values):
        if close := difflib.get_close_matches(fold(name), FIELDS, n=1, cutoff=_NEAR_MISS):
            raise InputError(f"'{name}' is not a parameter; did you mean '{close[0]}'?")
    groups: list[Any] = [
        parse(group, {name: _as_meant(name, values[name]) for name in group.model_fields if name in values})
        for group in _GROUPS
    ]
    parameters = Parameters(*groups)
    parameters.inputs.mountings(len(parameters.node.camera_names()))
    return parameters


def read_parameter_file(path: Path) -> dict[str, Any]:
    """The checked values that a file gives the node, by name, for commands that run without ROS."""
    sections = [values for _, values in _sections(read_yaml(path)) if values.keys() & FIELDS.keys()]
    with blame(str(path)):
        if len(sections) != 1:
            raise InputError(f"expected one ros__parameters section with the node's parameters, not {len(sections)}")
        checked = parse_parameters(sections[0]).values()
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


def _as_meant(name: str, value: Any) -> Any:
    """ROS types a value by its spelling, and so makes a list or a number of what was meant as text."""
    if FIELDS[name].annotation is str and type(value) in (list, int):
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return value
