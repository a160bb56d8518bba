"""Videos of the drawn street, and YOLO exports that always find the same objects."""

from fractions import Fraction

import av
import numpy as np
import onnx
from inputs_support import street
from onnx import helper, numpy_helper
from vehicle_support import texture

NAMES = {0: "person", 1: "car", 2: "traffic light"}
STILL = [((100, 70, 150, 110), 0.9, 1), ((110, 10, 130, 50), 0.85, 0), ((20, 4, 36, 36), 0.8, 2)]
"""The street's objects that do not move: box, score and class."""
TOP = 20
"""Of the street, in the detector's square input."""


def pictures(count=20):
    """With one background, so that it can be followed. The light turns green in frame 5."""
    background = street(0)[0]
    background[:48, :56] = texture(0, 48, 56)
    for number in range(count):
        rgb = background.copy()
        rgb[4:36, 20:36] = street(0, "red" if number < 5 else "green")[0][4:36, 20:36]
        rgb[0, :8] = 8 * number % 256
        yield rgb


def write_video(path, frames, milliseconds=None, rotation=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 20, options={"crf": "8"}, time_base=Fraction(1, 1000))
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for at, rgb in zip(milliseconds or range(0, 50 * len(frames), 50), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
            frame.pts, frame.time_base = at, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def h264_packets(frames):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 20)
    encoder.options = {"crf": "8", "tune": "zerolatency", "g": "10"}
    return [bytes(packet) for rgb in frames for packet in encoder.encode(av.VideoFrame.from_ndarray(rgb, "rgb24"))]


def write_yolo(path, layout="v8", objects=STILL, names=NAMES, masks=False):
    """`layout` is v5, v8 or end-to-end. A mask is the part of its box that lies right of x = 120."""
    rows = []
    for (x0, y0, x1, y1), score, number in objects:
        middle = [(x0 + x1) / 2, (y0 + y1) / 2 + TOP, x1 - x0, y1 - y0]
        row = {
            "v5": [*middle, score, *np.eye(3)[number]],
            "v8": [*middle, *np.eye(3)[number] * score],
            "end-to-end": [x0, y0 + TOP, x1, y1 + TOP, score, number],
        }[layout]
        rows.append(row + [1, 0] * masks)
    rows = np.pad(np.float32(rows), ((0, 50), (0, 0)))
    outputs = {"output0": (rows.T if layout == "v8" else rows)[None]}
    if masks:
        outputs["output1"] = np.broadcast_to(np.arange(40, dtype=np.float32) - 29.5, (1, 2, 40, 40))
    graph = helper.make_graph(
        [
            helper.make_node("Constant", [], [name], value=numpy_helper.from_array(each))
            for name, each in outputs.items()
        ],
        "yolo",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, [1, 3, 160, 160])],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, each.shape) for name, each in outputs.items()],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"names": repr(names)} if names else {})
    onnx.save(model, path)
    return path
