"""Informed convolution (GlideNet, equations 16 and 17), and a backbone rewritten to use it."""

from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.nn import functional

SUPPORT_FLOOR = 1e-3
"""Where less of the window than this is object, the output fades to zero. It keeps 1 / support within FP16."""


def informed_convolution(convolution: nn.Conv2d, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """The convolution of the object's pixels alone, and the next mask. Masks are FP32 [N, 1, H, W]."""
    if convolution.kernel_size == (1, 1) and convolution.stride == (1, 1):
        return convolution(features), mask  # The mask cancels.
    support = functional.avg_pool2d(mask, convolution.kernel_size, convolution.stride, convolution.padding)  # type: ignore[arg-type]
    output = convolution(features * mask.to(features.dtype))
    return output * support.clamp(min=SUPPORT_FLOOR).reciprocal().to(output.dtype), support


class InformedBackbone(nn.Module):
    """Runs a convolutional backbone with every convolution informed. It keeps the backbone's weights.

    A mask follows each feature map through the traced graph; a residual sum takes its main branch's.
    """

    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone
        self.steps = list(_LayerTracer().trace(backbone).nodes)
        for module in backbone.modules():
            if isinstance(module, nn.Conv2d) and (module.bias is not None or module.dilation != (1, 1)):
                raise ValueError("an informed backbone needs convolutions without bias or dilation, as in ResNet")

    def forward(self, image: Tensor, mask: Tensor) -> list[Tensor]:
        values: dict[fx.Node, Any] = {}
        masks: dict[fx.Node, Tensor] = {}
        *steps, output = self.steps
        for step in steps:
            if step.op == "placeholder":
                values[step], masks[step] = image, mask
                continue
            arguments: Any = fx.node.map_arg(step.args, values.__getitem__)
            masks[step] = masks[step.all_input_nodes[0]]
            layer = self.backbone.get_submodule(step.target) if step.op == "call_module" else step.target
            if isinstance(layer, nn.Conv2d):
                values[step], masks[step] = informed_convolution(layer, arguments[0], masks[step])
                continue
            values[step] = layer(*arguments, **step.kwargs)
            if isinstance(layer, nn.MaxPool2d):
                masks[step] = layer(masks[step])
        # Equation 16's "0 otherwise", which batch norm's shift has undone.
        return [values[level] * torch.sign(masks[level]).to(values[level].dtype) for level in output.args[0]]


class _LayerTracer(fx.Tracer):
    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return isinstance(module, nn.BatchNorm2d) or super().is_leaf_module(module, name)
