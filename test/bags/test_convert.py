import json
import math

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco_mask

from attr_perception.bags.frames import arrivals
from attr_perception.bags.reader import Bag
from attr_perception.bags.sources import Reading, Source
from attr_perception.bags.topics import Topics, choose_topics
from attr_perception.cli import main
from attr_perception.datasets.kitti import facing, kitti_sequences, read_kitti
from attr_perception.datasets.scalabel import read_scalabel, scalabel_frames
from attr_perception.inputs.ego import Ego, Viewpoints
from attr_perception.inputs.intake import Intake
from attr_perception.pipeline.settings import Settings


def converted(source, out, *flags):
    """Each frame of the new bag, with its true objects."""
    assert main(["convert", str(source), "--out", str(out), *flags]) == 0
    with Bag(out) as bag:
        topics, settings = choose_topics(bag, Topics(), {})
        frames = arrivals(
            bag, topics, Intake(settings, topics.image, topics.segmentation), Settings(), Viewpoints(Ego(), None)
        )
        return [(each.frame, each.truth.objects) for each in frames]


def labels(entry):
    return {name: attribute.value for name, attribute in entry.attributes.items()}


@pytest.fixture
def kitti(tmp_path):
    """Two frames with a car; in the second, its number is a label's that lies elsewhere."""
    root, mask = tmp_path / "kitti", np.zeros((40, 60), np.uint8, order="F")
    mask[10:30, 5:25] = 1
    counts = coco_mask.encode(mask)["counts"].decode()
    for folder in ("instances_txt", "training/label_02", "training/image_02/0003"):
        (root / folder).mkdir(parents=True)
    for number in range(2):
        cv2.imwrite(str(root / f"training/image_02/0003/{number:06}.png"), np.full((40, 60, 3), (1, 2, 3), np.uint8))
    rows = [f"0 1004 1 40 60 {counts}", f"0 10000 10 40 60 {counts}", f"1 1004 1 40 60 {counts}"]
    (root / "instances_txt/0003.txt").write_text("\ufeff" + "\r\n".join(rows) + "\r\n\r\n", encoding="utf-8")
    (root / "training/label_02/0003.txt").write_text("0 4 Van 0 1 0.1 5 10 25 30\n1 4 Van 0 1 0.1 40 10 55 30\n")
    return root


@pytest.mark.parametrize(
    ("degrees", "sides"),
    [(0, "right"), (90, "front"), (-90, "back"), (179, "left"), (-179, "left"), (34, "right"), (36, "front right")],
)
def test_the_observation_angle_gives_the_side_that_the_camera_sees(degrees, sides):
    assert facing(math.radians(degrees)) == tuple(sides.split())


def test_a_kitti_bag_has_pictures_masks_and_the_labels_that_belong_to_them(kitti, tmp_path):
    (first, (car,)), (second, (unlabelled,)) = converted(kitti, tmp_path / "bag")
    assert tuple(first.rgb[0, 0]) == (3, 2, 1) and second.stamp_ns - first.stamp_ns == 10**8
    assert [(each.label, each.box, each.instance_id) for each in first.instances] == [("car", car.box, car.instance_id)]
    assert labels(car) == {"form": "van", "facing": "right", "heading": "-96", "occlusion": "partial"}
    assert (unlabelled.track_id, labels(unlabelled)) == (car.track_id, {})


def test_bad_input_is_named_and_leaves_nothing_behind(kitti, tmp_path, capsys):
    out = tmp_path / "bag"
    assert main(["convert", str(kitti), "--out", str(out), "--sequence", "9"]) == 2
    assert main(["convert", str(kitti), "--out", str(kitti), "--overwrite"]) == 2
    (kitti / "training/label_02/0003.txt").write_text("0 4 Van\n")
    assert main(["convert", str(kitti), "--out", str(out)]) == 2
    errors = capsys.readouterr().err
    assert "it has 0003" in errors and "holds the input" in errors and "0003.txt: line 1" in errors
    assert [path.name for path in tmp_path.iterdir()] == ["kitti"]


def test_scalabel_videos_follow_each_other_with_tracks_of_their_own(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((40, 60, 3), np.uint8))
    light = {"id": "1", "category": "traffic light", "box2d": {"x1": 5, "y1": 5, "x2": 14, "y2": 24}}
    light["attributes"] = {"trafficLightColor": "red", "occluded": False}
    order = [("b", 7), ("a", 1), ("a", 0)]
    frames = [{"name": "a.png", "videoName": video, "frameIndex": at, "labels": [light]} for video, at in order]
    (tmp_path / "labels.json").write_text(json.dumps({"frames": frames}))
    found = converted(tmp_path / "labels.json", tmp_path / "bag")
    assert [(truth[0].track_id, labels(truth[0])) for _, truth in found] == [(n, {"state": "red"}) for n in (1, 1, 2)]
    assert found[0][0].instances[0].box == (5, 5, 15, 25)


def test_real_kitti_masks_survive_the_bag(data, tmp_path):
    root = data / "native" / "kitti_mots"
    assert main(["convert", str(root), "--sequence", "1", "--out", str(tmp_path / "bag")]) == 0
    for frame, source in zip(Source(tmp_path / "bag", Reading()).frames(), read_kitti(root, "0001"), strict=True):
        ours, theirs = ({each.box: each.mask.sum() for each in both} for both in (frame.instances, source.instances()))
        assert ours == theirs


def test_real_kitti_masks_are_read_without_images(data):
    root = data / "native" / "kitti_mots"
    assert len(kitti_sequences(root, with_images=False)) == 12
    assert sum(len(frame.instances()) for frame in read_kitti(root, "0012", with_images=False)) > 100


def test_real_bdd_outlines_match_their_run_length_masks(data, tmp_path):
    track = data / "native" / "bdd100k" / "track"
    source = track / "labels" / "b1c66a42-6f7d68ca.json"
    document = json.loads(source.read_text())[:1]
    for label in document[0]["labels"]:
        del label["rle"]
    (tmp_path / "outlines.json").write_text(json.dumps(document))
    clips = (read_scalabel(source), read_scalabel(tmp_path / "outlines.json", track / "images"))
    masks, outlines = (max(each.mask.sum() for each in next(clip).instances()) for clip in clips)
    assert outlines == pytest.approx(masks, rel=0.05)


def test_real_bdd_light_colours_become_ground_truth(data, tmp_path):
    ((_, truth),) = converted(data / "native/bdd100k/detect/labels/annotation.json", tmp_path / "bag")
    assert [labels(each)["state"] for each in truth if each.category == "traffic_light"] == ["red"] * 4 + ["green"]


def test_bdd100ks_other_layouts_are_read(tmp_path):
    light = {"id": 7, "category": "traffic light", "box2d": {"x1": 1, "y1": 2, "x2": 8, "y2": 20}}
    lane = {"id": 8, "category": "lane/road curb", "poly2d": [[1, 2, "L"], [3, 4, "L"]]}
    single = {"name": "abc", "frames": [{"objects": [light | {"attributes": {"trafficLightColor": "red"}}, lane]}]}
    video = [{"name": f"{index}.jpg", "video_name": "v", "index": index, "labels": [light]} for index in (1, 0)]
    for name, document in (("single", single), ("video", video)):
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
    ((_, image, (record,)),) = scalabel_frames(tmp_path / "single.json")
    assert (image.name, record.attributes) == ("abc.jpg", {"state": ("red",)})
    frames = scalabel_frames(tmp_path / "video.json")
    assert [(index, image.name, records[0].id) for index, image, records in frames] == [
        (0, "0.jpg", 1),
        (1, "1.jpg", 1),
    ]
