from functools import partial
from itertools import islice

import numpy as np
import pytest
from pipeline_support import Camera, colour_pipeline, values

from attr_perception.benchmark import identities
from attr_perception.benchmark.measuring import score_scenes
from attr_perception.benchmark.scenes import Scene, Shot, crowd_scene, kitti_scenes
from attr_perception.benchmark.speed import drives, gpu, peers
from attr_perception.benchmark.vehicle import detectors, motion
from attr_perception.cli import main
from attr_perception.objects import Instance


def test_a_crowd_has_the_stated_number_of_moving_objects():
    first, second = crowd_scene(15, frames=2).shots()
    assert first.rgb.shape == (1080, 1920, 3) and len(first.instances) == len(second.instances) == 15
    assert all(one.box != other.box for one, other in zip(first.instances, second.instances, strict=True))


def test_deepstreams_rule_keeps_a_result_until_the_box_has_grown_by_a_fifth():
    camera = Camera(peers.DeepStreamRule(colour_pipeline().predict))
    steps = [(100, "red"), (108, "green"), (119, "green"), (121, "green")]
    seen = [values(camera.show(("car", (20, 20, 20 + width, 90), paint))[0])["colour"] for width, paint in steps]
    assert seen == ["red", "red", "red", "green"]


def test_accuracy_flips_and_delay_are_counted_against_the_labels():
    def shots():
        camera = Camera(None)
        for frame, (paint, label) in enumerate(
            [("red", "red"), ("red", "green"), ("green", "green"), ("red", "green")]
        ):
            rgb, (light,) = camera.picture(("traffic_light", (20, 20, 40, 60), paint))
            light.instance_id = 1
            yield Shot(rgb, [light], frame / 20, [{"state": (label,)}])

    scores = score_scenes(colour_pipeline, [Scene("", shots)])
    assert (scores["accuracy"], scores["flips"]) == (0.5, 2)
    assert scores["attributes"]["traffic_light.state"]["max_delay_frames"] == 1


def test_a_tracker_that_gives_all_objects_one_id_is_right_for_one_of_them():
    frames = [(stamp, [Instance("car", (0, 0, 9, 9), None, true_id)]) for stamp, true_id in enumerate([1, 1, 1, 2])]
    score = identities.score(lambda size: lambda instances, stamp: [7], [identities.Drive("", (9, 9), frames)])
    assert score[:3] == (0.75, 0, 1)


def test_the_command_compares_the_contenders_without_data_or_torch(capsys, monkeypatch):
    monkeypatch.delenv("ATTR_PERCEPTION_DATA", raising=False)
    monkeypatch.setattr("attr_perception.benchmark.speed.timings.find_spec", lambda name: None)
    monkeypatch.setattr("attr_perception.benchmark.parts.CROWDS", [5])
    assert main(["benchmark", "--frames", "2"]) == 0
    printed = capsys.readouterr().out
    assert "| 1080p, 5 | ours, every frame | 2 | 5.0 | 5.0 |" in " ".join(printed.split())
    assert "| 1080p, 5 | ours | 2 |" in " ".join(printed.split()) and "crop classifier are left out" in printed


def test_the_drives_part_scores_and_plots_both_sides(data, tmp_path, capsys):
    pytest.importorskip("torch")
    from attr_perception.benchmark.speed.networks import write_untrained

    write_untrained(tmp_path / "classifier", {"name": "classifier"}, "glidenet")
    contest = drives.Contest({"backend": "onnxruntime"}, tmp_path / "classifier", is_trained=True)
    clip = Scene("0001", lambda: islice(kitti_scenes(data)[1].shots(), 4))
    drives.report_drives(contest, {"KITTI": [clip]}, [], tmp_path / "plot.svg")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in capsys.readouterr().out.splitlines()]
    accuracy = {row[0]: float(row[4]) for row in rows if "best guess" in row}
    assert accuracy["ours"] > 0.8 > accuracy["classifier"] > 0 and len(accuracy) == 5
    assert "DeepStream's rule" in (tmp_path / "plot.svg").read_text()


def test_the_gpu_part_times_what_runs_and_names_what_does_not(capsys, tmp_path):
    assert gpu.report_gpu(["onnxruntime", "nonsense"], 2, {}, tmp_path, with_paper=False)
    printed = capsys.readouterr().out
    assert "| realtime | onnxruntime |" in " ".join(printed.split()) and "backend 'nonsense'" in printed


def test_a_folder_without_the_data_is_refused(capsys, tmp_path):
    assert main(["benchmark", "--data", str(tmp_path)]) == 2
    assert "instances_txt" in capsys.readouterr().err


def test_pooling_as_published_equals_the_optimised_pooling():
    torch = pytest.importorskip("torch")
    from attr_perception.benchmark.speed.networks import _UpsampledPooling
    from attr_perception.networks.gating import GatedPooling

    random = partial(torch.rand, generator=torch.Generator().manual_seed(0))
    features, gate = random(2, 5, 8**2 + 4**2 + 2**2), random(2, 3, 8, 8)
    shapes = [(8, 8), (4, 4), (2, 2)]
    published, ours = _UpsampledPooling(shapes)(features, gate), GatedPooling((8, 8), shapes)(features, gate)
    np.testing.assert_allclose(published, ours, atol=1e-5)


def test_the_carrying_part_follows_lights_under_late_masks(capsys, monkeypatch):
    monkeypatch.delenv("ATTR_PERCEPTION_DATA", raising=False)
    assert main(["benchmark", "--only", "carrying", "--frames", "45"]) == 0
    changes, published, delay = capsys.readouterr().out.splitlines()[-1].replace("|", " ").split()[:3]
    assert int(changes) > 0 and (published, delay) == (changes, "0")


def test_scores_keep_false_boxes_from_starting_tracks(data):
    drive = identities.load_sequence(data / "native/kitti_mots", "0000")
    ignored, used = (detectors._on_spoilt([drive], {"false": 1.0}, uses_scores)[2] for uses_scores in (False, True))
    assert used < 0.6 * ignored


def test_motion_is_guessed_rightly_for_most_cars_of_a_drive(data):
    found = list(motion.cases(data / "native/kitti_mots", "0003"))
    assert {case.truth for case in found} == {"moving", "still"}
    assert np.mean([case.guess == case.truth for case in found]) > 0.9
