import numpy as np

from attr_perception.model.crops import Preprocessing, object_inputs
from attr_perception.objects import Instance

RGB = np.random.default_rng(0).integers(1, 256, (200, 300, 3), dtype=np.uint8)
PREPROCESSING = Preprocessing(crop_size=40, margin=0.125, scene_size=16, scene_max_age_s=1)


def crop(instance, rgb=RGB):
    return {name: array[0] for name, array in object_inputs(rgb, [instance], [0], PREPROCESSING).items()}


def test_pixels_and_mask_land_in_the_same_place():
    mask = RGB[50:82, 100:132, 0] > 128
    inputs = crop(Instance("car", (100, 50, 132, 82), mask))
    np.testing.assert_array_equal(inputs["crops"], RGB[46:86, 96:136])
    np.testing.assert_array_equal(inputs["masks"], np.pad(mask, 4))
    np.testing.assert_allclose(inputs["geometry"], [1 / 3, 0.25, 0.44, 0.41, 5 / 8, 5 / 8, 1])


def test_outside_the_frame_is_black():
    pixels = crop(Instance("car", (0, 0, 32, 32)))["crops"]
    assert not pixels[:4].any() and not pixels[:, :4].any() and pixels[4:, 4:].all()


def test_an_empty_or_full_mask_is_the_box():
    plain = crop(Instance("car", (10, 10, 60, 40)))
    for fill in (False, True):
        np.testing.assert_equal(crop(Instance("car", (10, 10, 60, 40), np.full((30, 50), fill))), plain)


def test_a_reversed_view_of_a_bgr_frame_gives_the_same_crop():
    instance = Instance("car", (20.5, 10, 280, 190))
    np.testing.assert_equal(crop(instance, RGB[..., ::-1].copy()[..., ::-1]), crop(instance))
