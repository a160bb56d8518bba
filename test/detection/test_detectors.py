from unittest import mock

import numpy as np
import pytest
import torch
import transformers
from footage_support import NAMES, STILL, write_yolo
from inputs_support import street

from attr_perception.detection.cached import CachedDetector
from attr_perception.errors import InputError
from attr_perception.taxonomy import street_taxonomy

RGB = street()[0]


def detect(name, rgb=RGB, class_names=None):
    return CachedDetector(str(name), class_names or {}).detect(rgb)


@pytest.mark.parametrize("layout", ["v5", "v8", "end-to-end"])
@pytest.mark.parametrize("zoom", [1, 3])
def test_each_yolo_layout_gives_boxes_in_the_pictures_own_pixels(tmp_path, layout, zoom):
    found = detect(write_yolo(tmp_path / "yolo.onnx", layout), RGB.repeat(zoom, 0).repeat(zoom, 1))
    assert [each.label for each in found] == ["car", "person", "traffic light"]
    assert np.allclose([each.box for each in found], [np.multiply(box, zoom) for box, _, _ in STILL])
    assert np.allclose([each.score for each in found], [0.9, 0.85, 0.8])


@pytest.mark.parametrize("layout", ["v5", "v8", "end-to-end"])
def test_a_yolo_segmenter_gives_masks(tmp_path, layout):
    (car,) = detect(write_yolo(tmp_path / "yolo.onnx", layout, STILL[:1], masks=True))
    assert car.box == (120, 70, 150, 110) and car.mask.shape == (40, 30) and car.mask.all()


def test_doubles_and_weak_boxes_are_left_out(tmp_path):
    objects = [*STILL, ((101, 70, 150, 111), 0.7, 1), ((4, 50, 44, 80), 0.1, 1)]
    assert len(detect(write_yolo(tmp_path / "yolo.onnx", objects=objects))) == 3


def test_classes_without_names_need_them_given(tmp_path):
    path = write_yolo(tmp_path / "yolo.onnx", names=None)
    with pytest.raises(InputError, match="--class-names"):
        detect(path)
    assert [each.label for each in detect(path, class_names=NAMES | {1: "bus"})] == ["bus", "person", "traffic light"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("best.pt", "export it as ONNX"),
        ("gone.onnx", "no such file"),
        ("text.onnx", "as ONNX"),
        (".", "not a detector"),
    ],
)
def test_what_is_no_detector_is_refused(tmp_path, name, cause):
    (tmp_path / "text.onnx").write_text("version https://git-lfs")
    with pytest.raises(InputError, match=cause):
        detect(tmp_path / name)


def test_results_are_kept_until_the_picture_or_the_detector_changes(tmp_path):
    path = write_yolo(tmp_path / "yolo.onnx", masks=True)
    first = detect(path)
    with mock.patch("attr_perception.detection.yolo.YoloDetector", side_effect=LookupError):
        assert [(each.box, np.sum(each.mask)) for each in detect(path)] == [(e.box, np.sum(e.mask)) for e in first]
        with pytest.raises(LookupError):
            detect(path, street(1)[0])
    assert len(detect(write_yolo(path, objects=STILL[:1]))) == 1


def test_it_says_which_categories_it_cannot_find(tmp_path):
    detector = CachedDetector(str(write_yolo(tmp_path / "yolo.onnx", names=NAMES | {2: "stop sign"})), {})
    lacking = set(detector.cannot_find(street_taxonomy()))
    assert {"traffic_light", "traffic_sign other than stop sign"} <= lacking and not {"vehicle", "pedestrian"} & lacking


def saved(folder, model, processor, classifier):
    """Every query answers `car`."""
    with torch.no_grad():
        classifier.weight.zero_()
        classifier.bias.copy_(torch.tensor([0, 9.0, 0, 0]))
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def test_a_hugging_face_detector_is_loaded_from_a_folder(tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.YolosConfig(**sizes, image_size=[32, 32], num_detection_tokens=2, id2label=NAMES)
    model = transformers.YolosForObjectDetection(config)
    torch.nn.init.zeros_(model.bbox_predictor.layers[-1].weight)
    processor = transformers.YolosImageProcessor(size={"height": 32, "width": 32})
    found = detect(saved(tmp_path, model, processor, model.class_labels_classifier.layers[-1]))
    assert [(each.label, each.box) for each in found] == [("car", (40, 30, 120, 90))] * 2


def test_a_hugging_face_segmenter_gives_masks_in_the_pictures_own_pixels(tmp_path):
    torch.manual_seed(0)
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=[f"stage{at}" for at in (1, 2, 3, 4)]
    )
    sizes = dict.fromkeys(("feature_size", "mask_feature_size", "hidden_dim", "dim_feedforward"), 32)
    config = transformers.Mask2FormerConfig(
        backbone_config=backbone, **sizes, encoder_layers=1, decoder_layers=2, num_queries=2, id2label=NAMES
    )
    model = transformers.Mask2FormerForUniversalSegmentation(config)
    processor = transformers.Mask2FormerImageProcessor(size={"height": 64, "width": 64})
    found = detect(saved(tmp_path, model, processor, model.class_predictor), RGB.repeat(8, 0).repeat(8, 1))
    boxes = np.array([each.box for each in found], int)
    assert {each.label for each in found} == {"car"} and 640 < boxes[:, 2].max() <= 1280
    assert [each.mask.shape for each in found] == [(y1 - y0, x1 - x0) for x0, y0, x1, y1 in boxes]
