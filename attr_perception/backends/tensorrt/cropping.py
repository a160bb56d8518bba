"""The operators that make an objects graph cut its own crops, from what backends/regions.py stages."""

import onnx
import onnx.parser
from onnx import helper

from attr_perception.backends.gpu import MAX_BATCH
from attr_perception.backends.regions import PIXELS, region_arrays

# Integers, since TensorRT gathers no bytes, and might compute floats in FP16.
_CROPPING = """
cropping () => (crops)
<int32 opaque = {16777216}, int32[3] shifts = {1, 256, 65536}, int32 byte = {256}, int64[2] taps = {3, 4}> {
    places = Add (region_rows, region_columns)
    signed = Gather (region_pixels, places)
    words = Add (signed, opaque)
    shifted = Div (words, shifts)
    higher = Div (shifted, byte)
    excess = Mul (higher, byte)
    channels = Sub (shifted, excess)
    values = Cast <to = 1> (channels)
    weights = Mul (row_weights, column_weights)
    weighted = Mul (values, weights)
    sums = ReduceSum <keepdims = 0> (weighted, taps)
    crops = Round (sums)
}"""


def crop_inside(graph: onnx.GraphProto) -> None:
    """Replaces its input `crops`, if it has one, which it must cast before any other use."""
    crops = next((tensor for tensor in graph.input if tensor.name == "crops"), None)
    if crops is None:
        return
    batch, rows, columns, _ = crops.type.tensor_type.shape.dim
    arrays = region_arrays((rows.dim_value, columns.dim_value), MAX_BATCH)
    for name, array in arrays.items():
        shape = array.shape if name == PIXELS else (batch.dim_param, *array.shape[1:])
        graph.input.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape))
    graph.input.remove(crops)
    cropping = onnx.compose.add_prefix_graph(onnx.parser.parse_graph(_CROPPING), "cropping/", rename_outputs=False)
    graph.initializer.extend(cropping.initializer)
    for node in reversed(cropping.node):
        graph.node.insert(0, node)
