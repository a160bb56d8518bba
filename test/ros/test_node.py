"""Frames through the real node, good and bad."""

import array
import signal

import cv2
import numpy as np
import pytest
from ros_support import CAR, ERROR, LIGHT, OK, WARN, Rig, scene, values, wait_for

# isort: split
from attr_perception.msg import ObjectAttributesArray
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image

from attr_perception.inputs.camera import Camera
from attr_perception.inputs.images import COMPRESSED_TYPE, IMAGE_TYPE
from attr_perception.ros import topics
from attr_perception.ros.camera.subscription import DEPTH
from attr_perception.ros.client import image_message
from attr_perception.stamps import NS, header_ns, time_ns


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("node")) as rig, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_PYTHON_CHECK_FIELDS", "1")
        yield rig.start().connect()


@pytest.fixture
def rig(node):
    """The shared node, a minute later, so that no track is left."""
    node.stamp_ns += 60 * NS
    node.warm_up(lambda: node.messages([])).ask([])
    return node


def test_answer_has_the_images_header_and_each_object(rig):
    image, ids = rig.messages([(CAR + 7, "blue"), (LIGHT, "red"), (LIGHT, "green")])
    image.header.frame_id = "front_optical"
    answer = rig.answer_to(image, ids)
    assert answer.header == image.header
    found = {(each.instance_id, each.category, *each.box.tolist(), each.attributes[0].value) for each in answer.objects}
    assert found == {
        (CAR + 7, "vehicle", 10, 20, 50, 60, "blue"),
        (LIGHT, "traffic_light", 65, 20, 105, 60, "red"),
        (LIGHT, "traffic_light", 120, 20, 160, 60, "green"),
    }
    assert len({each.track_id for each in answer.objects} - {0}) == 3
    assert all(0.7 < each.attributes[0].confidence <= 1 for each in answer.objects)


def test_frame_without_objects_is_answered(rig):
    assert list(rig.ask([]).objects) == []


def test_reused_result_keeps_the_stamp_of_its_own_frame(rig):
    answers = [rig.ask() for _ in range(9)]
    frames = [header_ns(answer) for answer in answers]
    rests_on = [time_ns(answer.objects[0].attributes[0].stamp) for answer in answers]
    assert set(rests_on) < set(frames)
    assert all(stamp <= frame for stamp, frame in zip(rests_on, frames, strict=True))


def test_light_change_is_published_in_the_frame_where_it_shows(rig):
    states = ["green", "green", "red", "red", "green"]
    assert [values(rig.ask([(LIGHT, state)]))[0] for state in states] == states


def test_renumbered_instances_keep_their_tracks(rig):
    def tracks(*things):
        return {each.attributes[0].value: each.track_id for each in rig.ask(things).objects}

    assert tracks((CAR, "red"), (CAR + 1, "blue")) == tracks((CAR + 1, "red"), (CAR, "blue"))


def test_bag_loop_starts_new_tracks_with_no_old_attributes(rig):
    before = [rig.ask([(CAR, "red")]) for _ in range(3)][-1]
    rig.stamp_ns -= 10 * NS
    after = rig.ask([(CAR, "blue")])
    assert values(after) == ["blue"]
    assert after.objects[0].track_id > before.objects[0].track_id
    wait_for(lambda: rig.client.figures().get("time_resets", "0") != "0")


def test_follows_a_change_of_resolution_up_to_1080p(rig):
    rig.ask()
    assert values(rig.ask([(CAR, "green")], size=(1080, 1920))) == ["green"]


def test_padded_rows_and_big_endian_ids_are_honoured(rig):
    rig.stamp_ns += NS
    rgb, ids = scene([(CAR + 3, "green")])
    image = image_message(rig.stamp_ns, np.pad(rgb[..., ::-1], ((0, 0), (0, 5), (0, 0))), "bgr8")
    mask = image_message(rig.stamp_ns, ids.astype(">u2"), "16UC1")
    image.width, mask.is_bigendian = rgb.shape[1], 1
    answer = rig.answer_to(image, mask)
    assert (answer.objects[0].instance_id, values(answer)) == (CAR + 3, ["green"])


def test_inconsistent_step_costs_one_frame_and_is_named(rig):
    image, ids = rig.messages()
    image.step += 1
    rig.send(image, ids)
    wait_for(lambda: rig.dropped("bad image") == 1)
    assert "step 721" in rig.log
    assert values(rig.ask()) == ["red"]


def test_message_that_cannot_be_deserialised_does_not_end_the_node(rig):
    image, _ = rig.messages()
    rig.client.publish(topics.IMAGE, serialize_message(image).replace(b"camera", b"\xffamera"))
    rig.client.publish(topics.IMAGE, serialize_message(image)[:40])
    assert values(rig.ask()) == ["red"]


def test_failed_inference_costs_one_frame_and_repeated_failure_is_an_error(rig):
    rig.send(*rig.messages([(LIGHT, "makes the runtime fail")]))
    wait_for(lambda: rig.dropped("failed inference") == 1)
    assert values(rig.ask([(LIGHT, "red")])) == ["red"]
    rig.stream_until(
        lambda: rig.says("inference keeps failing.*Gather", ERROR),
        lambda: rig.messages([(LIGHT, "makes the runtime fail")]),
    )
    rig.stream_until(lambda: rig.says("publishing", OK))


def test_non_finite_scores_are_unknown_and_an_error(rig):
    things = [(LIGHT, "makes the scores nan")]
    rig.ask([(LIGHT, "green")])
    (attribute,) = rig.ask(things).objects[0].attributes
    assert (attribute.value, attribute.confidence) == ("unknown", 0)
    rig.stream_until(lambda: rig.says("not finite", ERROR), lambda: rig.messages(things))
    rig.stream_until(lambda: rig.says("publishing", OK))


def test_frozen_camera_gives_unknown_and_a_warning(rig):
    def same_picture():
        rig.stamp_ns += NS // 2
        rgb, ids = scene([(LIGHT, "green")])
        return image_message(rig.stamp_ns, rgb, "rgb8"), image_message(rig.stamp_ns, ids, "16UC1")

    rig.stream_until(lambda: rig.says("frozen", WARN), same_picture)
    assert values(rig.answer_to(*same_picture())) == ["unknown"]


def test_after_a_stall_only_the_newest_pair_is_answered_and_the_rest_are_counted(rig):
    status = rig.client.status
    wait_for(lambda: rig.client.status is not status)
    before = rig.dropped("a newer frame was waiting")
    rig.client.answers.clear()
    rig.process.send_signal(signal.SIGSTOP)
    # No more than the subscriptions hold, so that it is the node that leaves some out.
    for _ in range(DEPTH):
        rig.send(*rig.messages())
    rig.process.send_signal(signal.SIGCONT)
    wait_for(lambda: rig.client.answers and rig.client.answers[-1].stamp_ns == rig.stamp_ns)
    assert len(rig.client.answers) < DEPTH
    wait_for(lambda: rig.dropped("a newer frame was waiting") == before + DEPTH - len(rig.client.answers))


def test_a_grey_camera_gives_unknown_and_a_warning(rig):
    def grey():
        image, ids = rig.messages([(LIGHT, "green")])
        return image_message(rig.stamp_ns, np.ascontiguousarray(Camera().decode(image)[..., 1]), "mono8"), ids

    rig.stream_until(lambda: rig.says("no colour", WARN), grey)
    assert values(rig.answer_to(*grey())) == ["unknown"]


def test_a_late_frame_is_dropped_and_the_track_goes_on(rig):
    first, late, newer = rig.ask(), rig.messages(), rig.ask()
    rig.send(*late)
    wait_for(lambda: rig.dropped("image of a late frame"))
    assert first.objects[0].track_id == newer.objects[0].track_id == rig.ask().objects[0].track_id


def test_diagnostics_give_rate_latency_stale_share_backend_and_model(rig):
    rig.stream_until(lambda: rig.says("publishing", OK))
    figures = rig.client.figures()
    assert (figures["backend"], figures["model"]) == ("onnxruntime", str(rig.model))
    assert float(figures["rate_hz"]) > 0
    assert 0 < float(figures["latency_p50_ms"]) <= float(figures["latency_p95_ms"])
    assert 0 <= float(figures["stale_share"]) <= 1


def test_debug_image_has_the_images_header_and_labels(rig):
    pictures = []
    subscription = rig.client.node.create_subscription(Image, "attributes/debug_image", pictures.append, 1)
    rig.stream_until(lambda: pictures)
    rig.client.node.destroy_subscription(subscription)
    picture = pictures[0]
    wait_for(lambda: any(answer.deserialize().header == picture.header for answer in rig.client.answers))
    rgb, _ = scene(noise=header_ns(picture) // (NS // 20))
    assert 0.01 < (Camera().decode(picture) != rgb).mean() < 0.5


def test_best_effort_subscriber_gets_attributes_too(rig):
    answers = []
    rig.client.node.create_subscription(ObjectAttributesArray, "attributes", answers.append, qos_profile_sensor_data)
    rig.stream_until(lambda: answers and values(answers[-1]) == ["red"])


def test_connects_again_when_publishers_restart_with_another_reliability(rig):
    def reliability():
        found = rig.client.node.get_subscriptions_info_by_topic(f"{rig.namespace}/{topics.IMAGE}")
        return [each.qos_profile.reliability.name for each in found]

    rig.connect(reliable=False).warm_up()
    assert reliability() == ["BEST_EFFORT"]
    rig.connect(reliable=True)
    wait_for(lambda: reliability() == ["RELIABLE"])
    rig.warm_up()


def test_compressed_camera_needs_no_setting(tmp_path):
    def compressed():
        image, ids = rig.messages([(CAR, "blue")])
        jpeg = cv2.imencode(".jpg", Camera().decode(image)[..., ::-1])[1]
        return CompressedImage(header=image.header, format="jpeg", data=array.array("B", jpeg.tobytes())), ids

    with Rig(tmp_path) as rig:
        rig.start().connect({topics.IMAGE: COMPRESSED_TYPE, topics.SEGMENTATION: IMAGE_TYPE}).warm_up(compressed)
        assert values(rig.answer_to(*compressed())) == ["blue"]
