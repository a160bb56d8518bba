"""Networks from their descriptions, and from model folders."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from safetensors.torch import load
from torch import Tensor

from attr_perception.errors import InputError
from attr_perception.model.folder import WEIGHTS, Part
from attr_perception.networks import classifier, glidenet, vadn
from attr_perception.schema import fold, parse
from attr_perception.taxonomy import Taxonomy

Network = glidenet.GlideNet | vadn.Vadn | classifier.Classifier
Config = glidenet.GlideNetConfig | vadn.VadnConfig | classifier.ClassifierConfig
_NETWORKS: dict[str, tuple[Any, Mapping[str, Any]]] = {
    "glidenet": (glidenet.GlideNet, glidenet.PRESETS),
    "vadn": (vadn.Vadn, vadn.PRESETS),
    "classifier": (classifier.Classifier, classifier.PRESETS),
}


def configure(description: Mapping[str, Any]) -> Config:
    """`description` has `name`, `preset` (default `realtime`) and any fields of the configuration to change."""
    changes = dict(description)
    name, preset = fold(str(changes.pop("name", "glidenet"))), fold(str(changes.pop("preset", "realtime")))
    if name not in _NETWORKS or preset not in _NETWORKS[name][1]:
        known = "; ".join(f"{each}: {', '.join(presets)}" for each, (_, presets) in _NETWORKS.items())
        raise InputError(f"network: no '{preset}' preset of '{name}'; there are {known}")
    presets = _NETWORKS[name][1]
    fields = asdict(presets[preset])
    for key, value in changes.items():
        if isinstance(value, Mapping) and isinstance(fields.get(key), Mapping):
            value = {**fields[key], **value}
        fields[key] = None if value in ("none", "null") else value
    return parse(type(presets[preset]), fields, "network", extra="forbid")  # type: ignore[no-any-return]


def build_network(description: Mapping[str, Any], taxonomy: Taxonomy, pretrained: bool) -> Network:
    config = configure(description)
    network_class = next(each for each, presets in _NETWORKS.values() if type(presets["realtime"]) is type(config))
    try:
        return network_class(config, taxonomy, pretrained)  # type: ignore[no-any-return]
    except (ValueError, RuntimeError) as error:
        raise InputError(f"network: {error}") from error


def describe(network: Network) -> dict[str, Any]:
    name = next(name for name, (network_class, _) in _NETWORKS.items() if isinstance(network, network_class))
    return {"name": name, **asdict(network.config)}


def infer_batch(network: Network, batch: Mapping[str, Tensor]) -> Tensor:
    """Logits for objects that each come with a scene of their own, as in training."""
    scene = network.scene(batch["image"], batch["boxes"])
    return network.objects(batch["crops"], batch["masks"], batch["geometry"], batch["category"], **scene)


def load_network(part: Part) -> Network:
    network = build_network(part.network, part.taxonomy, pretrained=False)
    network.load_state_dict(load(part.read(WEIGHTS)))
    return network.eval()
