import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from attr_perception.coco import read_coco
from attr_perception.errors import InputError

SQUARE = np.pad(np.ones((4, 4), np.uint8), 2)


def read(tmp_path, encoding="utf-8", **annotation):
    document = {
        "images": [{"id": 1, "file_name": "frames\\a.png"}],
        "categories": [{"id": 3, "name": "car"}],
        "annotations": [{"id": 7, "image_id": "1", "category_id": 3, "bbox": [1, 1, 6, 6]} | annotation],
    }
    (tmp_path / "coco.json").write_text(json.dumps(document), encoding=encoding)
    return read_coco(tmp_path / "coco.json")[0]


@pytest.mark.parametrize(
    "segmentation",
    [
        [[2, 2, 6, 2, 6, 6, 2, 6]],
        {"size": [8, 8], "counts": [18, 4, 4, 4, 4, 4, 4, 4, 18]},
        {"size": [8, 8], "counts": coco_mask.encode(np.asfortranarray(SQUARE))["counts"].decode()},
    ],
)
def test_polygons_and_both_kinds_of_rle_give_one_mask(tmp_path, segmentation):
    np.testing.assert_array_equal(read(tmp_path, segmentation=segmentation).instance(8, 8).mask, SQUARE[1:7, 1:7])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_cvats_values_become_text(tmp_path, encoding):
    values = {"speed": 30.0, "lit": True, "form": ["van", "suv"], "colour": "__undefined__", "facing": None}
    record = read(tmp_path, encoding, attributes=values)
    assert record.attributes == {"speed": ("30",), "lit": ("yes",), "form": ("van", "suv")}
    assert record.image == tmp_path / "frames" / "a.png"


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"image_id": 2}, "image_id 2"), ({"bbox": [1, 2]}, "four numbers"), ({"bbox": [0, 0, "nan", 1]}, "four numbers")],
)
def test_a_faulty_annotation_names_file_place_and_cause(tmp_path, change, cause):
    with pytest.raises(InputError, match=rf"coco.json: annotations\[0\]: .*{cause}"):
        read(tmp_path, **change)


@pytest.mark.parametrize("counts", [[18, 4], [60, 60]])
def test_run_lengths_that_do_not_fill_the_image_are_refused(tmp_path, counts):
    with pytest.raises(InputError, match="mask of object 7"):
        read(tmp_path, segmentation={"size": [8, 8], "counts": counts}).instance(8, 8)
