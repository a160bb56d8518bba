import array
import dataclasses

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from inputs_support import compressed_message, image_message

from attr_perception.errors import InputError
from attr_perception.inputs.camera import Camera
from attr_perception.inputs.images import decode_ids
from attr_perception.pictures import read_image

COLOUR = (200, 120, 40)
RGB = np.full((8, 12, 3), COLOUR, np.uint8)
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def decode_camera(message, **settings):
    return Camera(**settings).decode(message)


def mosaic(pattern):
    cell = np.array([COLOUR["rgb".index(letter)] for letter in pattern], np.uint8).reshape(2, 2)
    return np.tile(cell, (4, 6))


@quick
@given(
    st.sampled_from(["rgb8", "bgr8", "rgba8", "bgra8", "mono8", "mono16", "rgb16", "bgra16"]),
    st.tuples(st.integers(1, 9), st.integers(1, 9)),
    st.integers(0, 7),
    st.booleans(),
)
def test_any_padding_and_byte_order_gives_the_same_picture(encoding, size, padding, big_endian):
    rgba = np.random.default_rng(size).integers(0, 256, (*size, 4), np.uint8)
    rgba[0, 0] = 255
    order = ["rgba".index(letter) for letter in encoding.rstrip("816").replace("mono", "r")]
    pixels = rgba[..., order].astype(np.uint16) << 8 if encoding.endswith("16") else rgba[..., order]
    decoded = decode_camera(image_message(pixels, encoding, padding=padding, big_endian=big_endian))
    np.testing.assert_array_equal(decoded, rgba[..., [0, 0, 0] if "mono" in encoding else [0, 1, 2]])


@quick
@given(
    st.sampled_from(["rgb8", "mono16", "32SC1", "yuv422", "bayer_rggb8", "bayer_grbg16", "32FC1", "8UC3", ""]),
    st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(0, 16)),
    st.integers(-1, 1),
)
def test_any_header_gives_a_picture_of_its_size_or_an_input_error(encoding, layout, extra):
    height, width, step = layout
    data = np.ones(max(height * step + extra, 0), np.uint8)
    message = dataclasses.replace(image_message(RGB, encoding), height=height, width=width, step=step, data=data)
    for decode in (decode_camera, lambda message: decode_ids(message)[0]):
        try:
            pixels = decode(message)
        except InputError:
            continue
        assert pixels.shape[:2] == (height, width) and extra == 0


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_patterns_keep_red_red(pattern):
    for message in (
        image_message(mosaic(pattern), f"bayer_{pattern}8", padding=3),
        image_message(mosaic(pattern).astype(np.uint16) << 8, f"bayer_{pattern}16", big_endian=True),
        compressed_message(mosaic(pattern), "png", label=f"bayer_{pattern}8; png compressed "),
    ):
        assert tuple(decode_camera(message)[4, 4]) == COLOUR


@pytest.mark.parametrize(("encoding", "order"), [("yuv422", "uyvy"), ("uyvy", "uyvy"), ("yuv422_yuy2", "yuyv")])
def test_yuv_keeps_red_red(encoding, order):
    red = {"y": 81, "u": 90, "v": 240}
    pixels = np.tile(np.array([red[letter] for letter in order], np.uint8).reshape(1, 2, 2), (4, 3, 1))
    np.testing.assert_allclose(decode_camera(image_message(pixels, encoding, padding=2))[1, 1], (255, 0, 0), atol=2)


def test_a_twelve_bit_sensor_is_not_black():
    assert decode_camera(image_message(np.full((2, 2), 4000, np.uint16), "mono16")).min() == 250


@pytest.mark.parametrize(
    ("label", "order"), [("jpeg", -1), ("rgb8; jpeg compressed bgr8", -1), ("rgb8;jpeg compressed rgb8", -1)]
)
def test_compressed_images_come_out_as_rgb(label, order):
    np.testing.assert_allclose(decode_camera(compressed_message(RGB[..., ::order], "jpg", label=label)), RGB, atol=3)


def test_half_a_jpeg_is_refused():
    message = compressed_message(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), "jpg")
    message.data = message.data[: len(message.data) // 2]
    with pytest.raises(InputError, match="not a whole"):
        decode_camera(message)


@pytest.mark.parametrize("encoding", ["rgb8", "bgr8"])
def test_the_usual_encodings_are_not_copied(encoding):
    message = image_message(RGB, encoding, padding=4)
    message.data = array.array("B", message.data.tobytes())
    assert np.shares_memory(decode_camera(message), np.frombuffer(message.data, np.uint8))


def test_bad_images_are_refused_by_cause():
    cut = compressed_message(RGB, "png")
    cut.data = cut.data[:50]
    for message, cause in [
        (dataclasses.replace(image_message(RGB, "rgb8"), step=35), "step"),
        (dataclasses.replace(image_message(RGB, "rgb8"), width=20_000), "limit"),
        (compressed_message(np.zeros((1, 20_000), np.uint8), "png"), "limit"),
        (image_message(RGB, "8UC3"), "8UC3"),
        (cut, "not a whole"),
    ]:
        with pytest.raises(InputError, match=cause):
            decode_camera(message)


def test_an_id_image_may_be_a_png_but_not_a_jpeg():
    ids = np.full((4, 4), 26_001, np.uint16)
    np.testing.assert_array_equal(decode_ids(compressed_message(ids, "png"))[0], ids)
    with pytest.raises(InputError, match="PNG only"):
        decode_ids(compressed_message(RGB, "jpg"))


@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "bgra8", "bayer_grbg8"])
def test_decoding_agrees_with_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge", exc_type=ImportError).CvBridge()
    pixels = {"bgra8": cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA), "bayer_grbg8": mosaic("grbg")}.get(encoding, RGB)
    message = bridge.cv2_to_imgmsg(pixels)
    message.encoding = encoding
    np.testing.assert_array_equal(decode_camera(message), bridge.imgmsg_to_cv2(message, "rgb8"))


@pytest.mark.parametrize(
    ("stored", "codec", "label", "settings"),
    [
        (RGB, "tiff", "rgb8; tiff compressed ", {}),
        (RGB[..., ::-1], "tiff", "bgr8; tiff compressed ", {}),
        (RGB[..., ::-1], "tiff", "tiff", {}),
        (RGB[..., ::-1], "png", "rgb8; png compressed bgr8", {}),
        (RGB[..., ::-1], "jpg", "bayer_rggb8; jpeg compressed ", {}),
        (RGB[..., ::-1], "png", "8UC3; png compressed ", {"channel_order": "bgr"}),
        (RGB, "png", "8UC3; png compressed ", {"channel_order": "rgb"}),
        (RGB, "jpg", "jpeg", {"channel_order": "bgr"}),
        (RGB[..., ::-1].astype(np.uint16) << 4, "png", "rgb16; png compressed bgr16", {}),
    ],
)
def test_every_way_of_labelling_a_compressed_image_keeps_red_red(stored, codec, label, settings):
    np.testing.assert_allclose(decode_camera(compressed_message(stored, codec, label=label), **settings), RGB, atol=3)


def test_a_mosaic_that_was_turned_grey_is_not_given_colours():
    decoded = decode_camera(compressed_message(mosaic("rggb"), "png", label="bayer_rggb8; jpeg compressed mono8"))
    np.testing.assert_array_equal(decoded, mosaic("rggb")[..., None].repeat(3, 2))


@pytest.mark.parametrize(("encoding", "chroma"), [("nv12", (90, 240)), ("NV21", (240, 90))])
@pytest.mark.parametrize("header", [{"height": 4}, {"height": 6}, {"height": 4, "step": 12}])
def test_planar_yuv_keeps_red_red_whatever_height_and_step_count(encoding, chroma, header):
    planes = np.vstack([np.full((4, 8), 81), np.tile(chroma, (2, 4))]).astype(np.uint8)
    decoded = decode_camera(dataclasses.replace(image_message(planes, encoding), **header))
    np.testing.assert_allclose(decoded, np.full((4, 8, 3), (255, 0, 0)), atol=2)


@pytest.mark.parametrize("encoding", ["8UC3", "rgb8", "bgr8"])
def test_channel_order_says_which_channel_is_red(encoding):
    for order, stored in (("rgb", RGB), ("bgr", RGB[..., ::-1])):
        np.testing.assert_array_equal(decode_camera(image_message(stored, encoding), channel_order=order), RGB)


def twelve_bits(brightest=250):
    pixels = np.full((60, 80, 3), 20, np.uint16)
    pixels[10:14, 10:14, 0] = brightest
    return pixels << 4


@pytest.mark.parametrize("hot", [np.s_[30, 30], np.s_[30:32, 50:52], np.s_[:, 7, 1]])
def test_hot_pixels_do_not_set_the_brightness_of_a_topic_or_a_file(hot, tmp_path):
    pixels = twelve_bits()
    pixels[hot] = 65535
    cv2.imwrite(str(tmp_path / "a.png"), pixels[..., ::-1])
    for decoded in (decode_camera(image_message(pixels, "rgb16")), read_image(tmp_path / "a.png")):
        assert (tuple(decoded[11, 11]), decoded[hot].min()) == ((250, 20, 20), 255)


def test_the_bit_depth_is_steady_for_a_stream_and_outlives_a_damaged_frame():
    camera, noise = Camera(), np.random.default_rng(0).integers(0, 1 << 16, (60, 80, 3), np.uint16)
    frames = [twelve_bits(), twelve_bits(30), twelve_bits(), twelve_bits(), *[twelve_bits(30)] * 50]
    assert {camera.decode(image_message(frame, "rgb16"))[0, 0, 0] for frame in frames} == {20}
    assert [camera.decode(image_message(frame, "rgb16"))[0, 0, 0] for frame in [noise, *frames]][-1] == 20


def test_the_bit_depth_can_be_set_and_alpha_does_not_count():
    assert decode_camera(image_message(twelve_bits(30), "rgb16"), bit_depth=12)[0, 0, 0] == 20
    opaque = np.dstack([twelve_bits(), np.full((60, 80), 65535, np.uint16)])
    assert decode_camera(image_message(opaque, "rgba16"))[0, 0, 0] == 20


def test_an_oversized_file_is_named(tmp_path):
    cv2.imwrite(str(tmp_path / "wide.png"), np.zeros((1, 20_000), np.uint8))
    with pytest.raises(InputError, match=r"wide.png.*limit"):
        read_image(tmp_path / "wide.png")
