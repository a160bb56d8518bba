import json

import pytest

from attr_perception.datasets.car import CAR_TAXONOMY
from attr_perception.datasets.formats import read_dataset
from attr_perception.datasets.visual_genome import normalise
from attr_perception.errors import InputError
from attr_perception.pictures import read_image
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.readers import flag_taxonomy

YES, NO = ("yes",), ("no",)
SQUARE = [[2, 2], [6, 2], [6, 6], [2, 6]]


def saved(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def vaw_entry(**changes):
    entry = {"image_id": 7, "instance_id": "70", "instance_bbox": [0, 0, 8, 8], "instance_polygon": None}
    return entry | {"object_name": "cat", "positive_attributes": ["furry"], "negative_attributes": ["wet"]} | changes


def test_the_real_vaw_layout_file_gives_26_flags(data):
    records = read_dataset("VAW", data / "street/pa100k/vaw_layout_val.json")
    category = Taxonomy(flag_taxonomy(records)).category_of("anything")
    assert (len(records), len(category.attributes)) == (400, 26)
    assert (records[0].attributes["Backpack"], records[0].attributes["Hat"]) == (YES, NO)
    assert read_image(records[0].image).shape == (160, 58, 3)


@pytest.mark.parametrize("polygon", [SQUARE, [SQUARE], [[], SQUARE]])
def test_vaw_polygons_of_either_depth_give_the_same_mask(tmp_path, polygon):
    [record] = read_dataset("vaw", saved(tmp_path / "val.json", [vaw_entry(instance_polygon=polygon)]))
    assert record.instance(8, 8).mask.sum() == 16
    assert record.attributes == {"furry": YES, "wet": NO}


def test_vaw_finds_images_in_both_of_visual_genomes_folders(tmp_path):
    for name in ("VG_100K/7.jpg", "VG_100K_2/8.jpg"):
        saved(tmp_path / "genome" / name, "")
    path = saved(tmp_path / "val.json", [vaw_entry(image_id=7.0), vaw_entry(image_id="8")])
    assert [record.image.parent.name for record in read_dataset("vaw", path, tmp_path / "genome")] == [
        "VG_100K",
        "VG_100K_2",
    ]


def test_a_vaw_attribute_that_is_both_positive_and_negative_is_unlabelled(tmp_path):
    path = saved(tmp_path / "val.json", [vaw_entry(negative_attributes=["wet", "furry"])])
    assert read_dataset("vaw", path)[0].attributes == {"wet": NO}


@pytest.mark.parametrize(
    ("format", "document", "message"),
    [
        ("vaw", [vaw_entry(), vaw_entry(instance_bbox=[1, 2, 3])], "entry 2: bbox must be four numbers"),
        ("vaw", [{"image_id": 1}], "entry 1: 'positive_attributes' is missing"),
        ("vaw", [vaw_entry(object_name=None)], "entry 1: 'object_name' must be text"),
        ("vaw", {"annotations": []}, "expected a list"),
        ("car", [{"unique_id": "a.png"}], "entry 1: unique_id must be"),
        ("visual_genome", [{"image_id": 1, "attributes": [{"attributes": ["red"]}]}], "entry 1: 'x' is missing"),
    ],
)
def test_a_bad_entry_is_named(tmp_path, format, document, message):
    with pytest.raises(InputError, match=rf"val\.json: {message}"):
        read_dataset(format, saved(tmp_path / "val.json", document))


@pytest.mark.parametrize(
    ("format", "message"),
    [
        ("voc", "not one of coco"),
        ("coco", "is one split"),
        ("cub", "not one of train, test"),
        ("visual genome", "not one of train, test"),
    ],
)
def test_a_wrong_format_or_split_is_refused(tmp_path, format, message):
    with pytest.raises(InputError, match=message):
        read_dataset(format, tmp_path, split="val")


def test_the_car_taxonomy_has_the_papers_sizes():
    taxonomy = Taxonomy.load(CAR_TAXONOMY)
    categories = list(taxonomy.categories.values())
    # The paper's heads also have `Unclear` in each attribute but the speed, and a light's type `Unknown`.
    widths = [category.width + len(category.attributes) for category in categories]
    assert widths == [41, 20, 38, 16 - 1, 98 + 1, 7, 0, 0, 6, 6, 14, 8, 11]
    assert sum(len(category.attributes) for category in categories) == 38
    assert taxonomy.category_of("bicycle").attributes["Vehicle Direction"].mirror["Right Side"] == "Left Side"
    assert taxonomy.category_of("traffic light").attributes["Traffic Light Type"].mirror["Left Arrow"] == "Right Arrow"
    assert not taxonomy.category_of("traffic sign").mirrorable


def car_record(root, category, attributes, polygon=SQUARE):
    entry = {"unique_id": "leftImg8bit/val/a/a.png::gtFine/val/a/a.json::1", "category": category}
    path = saved(root / "attributes/val.json", [entry | {"polygon_annotations": polygon, "attributes": attributes}])
    return read_dataset("car", path)[0]


@pytest.mark.parametrize("polygon", [SQUARE, [{"x": x, "y": y} for x, y in SQUARE], None, []])
def test_a_car_polygon_comes_from_the_entry_or_from_cityscapes(tmp_path, polygon):
    saved(tmp_path / "gtFine/val/a/a.json", {"objects": [{}, {"polygon": SQUARE}]})
    record = car_record(tmp_path, "Sky", None, polygon)
    assert (record.image, record.box) == (tmp_path / "leftImg8bit/val/a/a.png", (2, 2, 7, 7))
    assert record.instance(10, 10).mask.any()


def test_unclear_and_several_answers_are_unlabelled_in_car(tmp_path):
    answers = {"Age": ["Adult"], "Is Blind": "Unclear", "Activity": ["Walking", "Running"], "Is Carrying": None}
    assert car_record(tmp_path, "Pedestrian", answers).attributes == {"Age": ("Adult",)}


@pytest.mark.parametrize(
    ("kind", "speed", "expected"),
    [
        ("Speed Limit", "30 to 35", ("30",)),
        ("Speed Limit", "54", ("50",)),
        ("Speed Limit", 60, ("60",)),
        ("Stop", "30", None),
    ],
)
def test_a_car_speed_is_binned_and_counts_only_on_a_speed_limit(tmp_path, kind, speed, expected):
    record = car_record(tmp_path, "Traffic Sign", {"Speed Limit Value": speed, "Traffic Sign Type": kind})
    assert record.attributes.get("Speed Limit Value") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Black and white ", ("black", "white")),
        ("gray", ("grey",)),
        ("playing tennis", ("playing",)),
        ("sandy", ("sandy",)),
        ("red in color", ("red",)),
        ("made of wood", ("wooden",)),
        ("light-gray", ("light grey",)),
        ("?", ()),
    ],
)
def test_visual_genome_attributes_are_normalised(text, expected):
    assert normalise(text) == expected


def test_real_visual_genome_objects_have_positive_labels_only(data):
    records = read_dataset("visual_genome", data / "native/visual_genome/attributes.json")
    assert [record.label for record in records] == ["clock", "street", "sneakers"]
    assert (records[0].box, records[0].attributes) == ((421, 91, 500, 430), {"green": YES, "tall": YES})


def test_visual_genome_keeps_the_100_commonest_and_splits_by_image(tmp_path):
    box = dict.fromkeys("xywh", 1)
    images = [
        {"image_id": number, "attributes": [box | {"attributes": [f"common{number % 100}", f"rare{number}"]}] * 2}
        for number in range(300)
    ]
    path = saved(tmp_path / "attributes.json", images)
    train, test = (read_dataset("visual_genome", path, split=split) for split in ("train", "Test"))
    assert {name for record in train + test for name in record.attributes} == {f"common{n}" for n in range(100)}
    assert (len(train), len(test)) == (2 * 247, 2 * 53)
    assert not {record.group for record in train} & {record.group for record in test}


@pytest.fixture
def cub(tmp_path):
    root = tmp_path / "CUB_200_2011"
    (root / "attributes").mkdir(parents=True)
    for name, text in {
        "../attributes.txt": "1 has_bill_shape::curved_(up_or_down)\n2 has_wing_color::blue\n",
        "images.txt": "\ufeff1 001.Albatross/a.jpg\r\n2 002.Auklet/b.jpg\r\n\r\n",
        "bounding_boxes.txt": "1 60.0 27.0 325.0 304.0\n2 1.0 2.0 3.0 4.0\n",
        "train_test_split.txt": "1 0\n2 1\n",
        "attributes/image_attribute_labels.txt": "1 1 0 3 27.7\n1 2 1 4 0  1.5\n2 1 1 3 2.0\n2 2 0 1 2.0\n",
    }.items():
        (root / name).write_text(text, encoding="utf-8")
    return root


def test_cub_is_read_by_split(cub):
    [record] = read_dataset("cub", cub, split="test")
    assert (record.image, record.box) == (cub / "images/001.Albatross/a.jpg", (60, 27, 385, 331))
    assert record.attributes == {"has_bill_shape::curved_(up_or_down)": NO, "has_wing_color::blue": YES}
    assert [record.id for record in read_dataset("cub", cub, split="train")] == [2]
    assert len(read_dataset("cub", cub)) == 2


def test_a_bad_cub_line_is_named(cub):
    (cub / "train_test_split.txt").write_text("1 0\n\n2\n")
    with pytest.raises(InputError, match=r"train_test_split\.txt: line 3: '2' has the wrong number of columns"):
        read_dataset("cub", cub)


def test_real_bdd100k_files_give_light_states_and_masks(data):
    frame = read_dataset("bdd100k", data / "native/bdd100k/detect/labels/annotation.json")
    assert sorted(state for record in frame for state in record.attributes.get("state", ())) == ["green"] + ["red"] * 4
    clips = read_dataset("scalabel", data / "native/bdd100k/track/labels")
    assert len({record.image for record in clips if record.image.is_file()}) == 12
    assert any(record.segmentation for record in clips)


def test_real_kitti_sequences_are_chosen_by_number(data):
    root = data / "native/kitti_mots"
    records = read_dataset("kitti", root, split="1")
    assert {record.group for record in records} == {"0001"}
    assert all(record.image.is_file() for record in records)
    assert {"form", "facing", "heading", "occlusion"} == {name for record in records for name in record.attributes}
    with pytest.raises(InputError, match="no sequence '0003' with images; it has 0000, 0001"):
        read_dataset("kitti", root, split="0000,0003")
