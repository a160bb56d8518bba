"""Starting from a trained model whose taxonomy may differ."""

import numpy as np
import torch
from numpy.typing import NDArray

from attr_perception.errors import InputError
from attr_perception.model.folder import Part
from attr_perception.networks.building import Network, build_network, load_network
from attr_perception.networks.glidenet import GlideNet
from attr_perception.taxonomy import Taxonomy


@torch.no_grad()
def inherit_network(part: Part, taxonomy: Taxonomy, freeze: bool) -> Network:
    """The part's network for `taxonomy`: every layer that still fits is copied, and GlideNet's outputs by name."""
    source, network = load_network(part), build_network(part.network, taxonomy, pretrained=False)
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    fitting = {name: tensor for name, tensor in source.state_dict().items() if shapes[name] == tensor.shape}
    network.load_state_dict(fitting, strict=False)
    if isinstance(network, GlideNet) and isinstance(source, GlideNet):
        old, new, old_rows = source.head_output.linear, network.head_output.linear, _output_rows(part.taxonomy)
        for key, row in _output_rows(taxonomy).items():
            new.weight[row] = old.weight[old_rows[key]] if key in old_rows else 0
            new.bias[row] = old.bias[old_rows[key]] if key in old_rows else 0
    if freeze:
        if not isinstance(network, GlideNet) or list(taxonomy.categories) != list(part.taxonomy.categories):
            raise InputError("`freeze` needs a GlideNet and its own categories, in their order; or set `freeze: no`")
        network.requires_grad_(False).head_output.requires_grad_(True)
    return network


def fix_outputs(network: Network, fixed: NDArray[np.bool_]) -> None:
    """Keeps training from changing these outputs, [categories, width], of a frozen GlideNet."""
    layer, learns = network.get_submodule("head_output.linear"), torch.from_numpy(~fixed.ravel())
    layer.get_parameter("weight").register_hook(lambda gradient: gradient * learns.to(gradient.device)[:, None])
    layer.get_parameter("bias").register_hook(lambda gradient: gradient * learns.to(gradient.device))


def lend_backbone(teacher: Network, student: Network) -> None:
    try:
        lent, backbone = (
            teacher.get_submodule("extractors.local.backbone").state_dict(),
            student.get_submodule("backbone"),
        )
        backbone.load_state_dict({name: lent[name] for name in backbone.state_dict()})
    except (AttributeError, KeyError, RuntimeError) as error:
        raise InputError("`lend_backbone` needs a VADN with the local backbone of a GlideNet teacher") from error


def _output_rows(taxonomy: Taxonomy) -> dict[tuple[str, str, str], int]:
    return {
        (category.name, spec.name, value): category.index * taxonomy.width + position
        for category in taxonomy.categories.values()
        for spec in category.attributes.values()
        for position, value in enumerate(spec.values, spec.outputs.start)
    }
