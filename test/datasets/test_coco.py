import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from attr_perception.datasets.coco import read_coco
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


def test_attributes_beside_the_box_are_labels_and_the_attributes_object_wins(tmp_path):
    record = read(tmp_path, form="van", Colour="red", type="rectangle", score=0.9, attributes={"colour": "blue"})
    assert record.attributes == {"form": ("van",), "colour": ("blue",)}
    assert read(tmp_path, attributes=[{"name": "form", "value": "van"}]).attributes == {"form": ("van",)}


def test_an_unchanged_guess_of_predict_is_no_label(tmp_path):
    guesses = {name: {"value": "red", "applied": name != "state"} for name in ("colour", "roof", "state")}
    record = read(tmp_path, attributes={"Colour": "red", "roof": "blue", "state": "red"}, predicted_attributes=guesses)
    assert (record.attributes, record.guesses) == ({"roof": ("blue",), "state": ("red",)}, ("Colour",))


@pytest.mark.parametrize(
    "annotation",
    [
        {"bbox": [1, 2, 6, 4], "attributes": {"rotation": 90.0}},
        {"bbox": [2, 1, 4, 6], "attributes": {"rotation": 0.0}, "id": "4f1c-77", "category_id": 3.0},
        {"bbox": [], "segmentation": [2, 1, 6, 1, 6, 7, 2, 7]},
        {"bbox": None, "segmentation": {"size": [8, 8], "counts": [17, 6, 2, 6, 2, 6, 2, 6, 17]}},
    ],
)
def test_every_tools_way_of_giving_a_region_is_one_box(tmp_path, annotation):
    assert read(tmp_path, **annotation).box == pytest.approx((2, 1, 6, 7))


def write(path, file_name="a.png", **image):
    path.parent.mkdir(exist_ok=True)
    document = {
        "images": [{"id": 0, "file_name": file_name, **image}],
        "categories": [{"id": 0, "name": "car"}],
        "annotations": [{"image_id": 0, "category_id": 0, "bbox": [1, 1, 6, 6], "segmentation": []}],
    }
    path.write_text(json.dumps(document))
    return read_coco(path)[0]


@pytest.mark.parametrize(
    ("file", "name", "picture"),
    [
        ("annotations/instances_default.json", "a.png", "images/default/a.png"),
        ("annotations/instances_val2017.json", "a.png", "val2017/a.png"),
        ("labels.json", "a.png", "data/a.png"),
        ("result.json", "/data/upload/1/my%20a.png", "images/my a.png"),
    ],
)
def test_pictures_are_found_where_each_tool_exports_them(tmp_path, file, name, picture):
    (tmp_path / picture).parent.mkdir(parents=True)
    (tmp_path / picture).touch()
    assert write(tmp_path / file, name, width=None).image.resolve() == tmp_path / picture


@pytest.mark.parametrize(("height", "width", "cause"), [(16, 24, "for 12 x 8: was it scaled"), (12, 8, "EXIF")])
def test_boxes_are_not_laid_on_a_picture_of_another_size(tmp_path, height, width, cause):
    with pytest.raises(InputError, match=cause):
        write(tmp_path / "coco.json", width=12, height=8).instance(height, width)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "x", "1"]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from(["size", "counts", "a"]), inner),
)
KEYS = ["id", "image_id", "bbox", "segmentation", "attributes", "model_labelled", "predicted_attributes", "rotation"]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(KEYS), ANY_JSON, max_size=2))
def test_no_annotation_brings_pythons_own_words_to_the_user(tmp_path_factory, change):
    try:
        read(tmp_path_factory.getbasetemp(), **change).instance(8, 8)
    except InputError as error:
        assert not re.search("Error|object (has|is)|NoneType|literal|convert|argument|operand", str(error))
