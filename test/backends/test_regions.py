"""The GPU backends' cropping, run on the CPU, against OpenCV's."""

import numpy as np
import onnx
import onnx.parser
import pytest

from attr_perception.backends.gpu import MAX_BATCH
from attr_perception.backends.onnx_runtime import Session
from attr_perception.backends.regions import PIXELS, region_arrays, stage_regions
from attr_perception.backends.tensorrt.cropping import crop_inside
from attr_perception.model.crops import Region

SHAPE = (24, 40)
RGB = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)


def under_onnx_runtime(arrays):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 18]>
        g (uint8[n, 24, 40, 3] crops) => (float[n, 24, 40, 3] seen) { seen = Cast <to = 1> (crops) }""")
    crop_inside(model.graph)
    onnx.checker.check_model(model, full_check=True)
    return Session(model.SerializeToString(), "cropping").run(arrays)["seen"]


def under_torch(arrays):
    torch = pytest.importorskip("torch")
    from attr_perception.backends.torch_cuda import cut_crops

    return cut_crops(**{name: torch.from_numpy(array) for name, array in arrays.items()}).numpy()


@pytest.fixture(params=[under_onnx_runtime, under_torch])
def cut(request):
    arrays = region_arrays(SHAPE, MAX_BATCH)

    def cut(regions):
        used = stage_regions(regions, arrays)
        # No more than those are uploaded.
        arrays[PIXELS][used:] = -1
        return request.param(arrays)[: len(regions)]

    return cut


@pytest.mark.parametrize("rgb", [RGB, RGB[..., ::-1], RGB[::-1, ::2]], ids=["plain", "backwards", "strided"])
def test_boxes_of_any_size_and_place_give_opencvs_crops(cut, rgb):
    random = np.random.default_rng(1)
    for count in (MAX_BATCH, 1, 7, MAX_BATCH):
        centres, halves = random.uniform(0, rgb.shape[1::-1], (count, 2)), 2 ** random.uniform(-1, 7.5, (count, 2))
        regions = [Region.around(tuple(box), rgb) for box in np.hstack([centres - halves, centres + halves]).tolist()]
        gaps = np.abs(cut(regions) - [region.resampled(*SHAPE) for region in regions])
        # OpenCV 4 rounds places to a 32nd of a pixel, and here neighbours differ by up to 255.
        assert gaps.max() <= 8 and gaps.mean() < 1


def test_crops_that_are_cut_already_pass_unchanged(cut):
    crops = RGB[:96, :40].reshape(4, *SHAPE, 3)
    np.testing.assert_array_equal(cut([Region.whole(crop) for crop in crops]), crops)


@pytest.mark.parametrize("extra_rows", [0, 1])
def test_a_full_batch_of_the_largest_regions_fits(cut, extra_rows):
    region = Region.whole(RGB[: 96 + extra_rows, :120])
    assert np.abs(cut([region] * MAX_BATCH) - region.resampled(*SHAPE)).max() <= 8
