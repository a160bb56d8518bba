"""An active camera's work: subscribe, pair, and answer the newest image."""

import time
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node

from attr_perception.errors import InputError
from attr_perception.inputs.drops import DropLog
from attr_perception.inputs.ego import CAMERA_INFO_TYPE, Viewpoints, info_topic_beside
from attr_perception.inputs.images import COMPRESSED_TYPE, IMAGE_TYPE
from attr_perception.inputs.intake import Intake
from attr_perception.inputs.pacing import Job, Pacer
from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.api import Turn
from attr_perception.pipeline.loaded_model import Work
from attr_perception.pipeline.stamped import StampedPipeline
from attr_perception.ros import topics
from attr_perception.ros.camera.dispatcher import Dispatcher
from attr_perception.ros.camera.health import SILENCE_S, Health, Level
from attr_perception.ros.camera.outlets import Outlets
from attr_perception.ros.camera.spare_time import SpareTime
from attr_perception.ros.camera.subscription import MatchedSubscription, listen
from attr_perception.ros.parameters import Parameters
from attr_perception.stamps import header_ns

_LOG_EVERY_S, _TRACEBACK_EVERY_S = 5.0, 30.0
# The verdict says why the segmenter is silent.
_QUIET_DROP = "image with no segmentation"


def log_traceback(node: Node, error: BaseException) -> None:
    """For a fault of ours or of a library, which a report will need."""
    node.get_logger().error("".join(traceback.format_exception(error)), throttle_duration_sec=_TRACEBACK_EVERY_S)


class FrameLoop:
    """The subscriptions and the work of one camera of an active node."""

    def __init__(
        self,
        node: Node,
        parameters: Parameters,
        pipeline: Pipeline,
        outlets: Outlets,
        viewpoints: Viewpoints,
        dispatcher: Dispatcher,
    ) -> None:
        self.health = Health(parameters.pipeline.rate_hz)
        self.drops = DropLog(self._on_drop)
        self._spare_time = SpareTime(parameters.pipeline.rate_hz * len(parameters.node.camera_names()))
        self._node, self._outlets, self._viewpoints = node, outlets, viewpoints
        self._pipeline = StampedPipeline(pipeline)
        self._waiting_since: float | None = None
        self._dispatcher = dispatcher
        self._logged_at: dict[str, float] = {}
        image, segmentation, labels = (
            topics.of_camera(outlets.camera, topic) for topic in (topics.IMAGE, topics.SEGMENTATION, topics.LABELS)
        )
        camera, segmenter = map(node.resolve_topic_name, (image, segmentation))
        intake = self._intake = Intake(parameters.inputs, camera, segmenter, self.drops, pipeline.model.taxonomy)
        pacer = self._pacer = Pacer(intake, parameters.pipeline, keeps_all=False)
        images, masks = (IMAGE_TYPE, COMPRESSED_TYPE), intake.format.message_type
        types, qos = images if masks == IMAGE_TYPE else [masks], parameters.node.segmentation_qos
        self._subscriptions = [
            self._subscribe("image", image, images, parameters.node.image_qos, pacer.add_image),
            self._subscribe("segmentation", segmentation, types, qos, pacer.add_segmentation),
        ]
        if labels_type := intake.format.labels_type:
            self._subscriptions.append(self._subscribe("labels", labels, [labels_type], qos, pacer.add_labels))
        info = topics.of_camera(outlets.camera, topics.CAMERA_INFO)
        if node.resolve_topic_name(info) == node.resolve_topic_name(info, only_expand=True):
            info = info_topic_beside(camera)
        self._info = listen(node, CAMERA_INFO_TYPE, info, viewpoints.add_camera_info)
        dispatcher.cameras.append(self)

    def close(self) -> None:
        self._node.destroy_subscription(self._info)
        for subscription in self._subscriptions:
            subscription.close()

    def on_timer(self) -> None:
        self._pacer.add_pairs(self._intake.on_idle())
        self._call_for_work()
        for subscription in self._subscriptions:
            subscription.update()

    def verdict(self) -> tuple[Level, str]:
        problems = [self._intake.diagnosis(SILENCE_S), *(each.problem for each in self._subscriptions)]
        return self.health.verdict("; ".join(filter(None, problems)) or None, self._intake.restamping.finding)

    def figures(self) -> dict[str, str]:
        motion = self._viewpoints.problem or ("yes" if self._viewpoints.ego.is_heard else "no odometry has come")
        return self.health.figures(self.drops.counts) | {
            "time_resets": str(self._pipeline.resets),
            "output": self._pacer.output,
            "images_without_mask": str(self._intake.pairer.unmasked),
            "camera_pose": motion,
        }

    def _on_drop(self, cause: str, text: str) -> None:
        if cause == _QUIET_DROP:
            return
        self.health.record_drop(text)
        if (now := time.monotonic()) >= self._logged_at.get(cause, 0) + _LOG_EVERY_S:
            self._logged_at[cause] = now
            self._node.get_logger().warning(
                f"{self._outlets.prefix}dropped ({self.drops.counts[cause]} so far): {text}"
            )

    def _subscribe(
        self, part: str, topic: str, types: Sequence[str], reliability: str, add: Callable[[Any], None]
    ) -> MatchedSubscription:
        on_lost = partial(self.drops.add, f"{part} lost in transport", 0, "")
        return MatchedSubscription(self._node, topic, types, reliability, partial(self._receive, add), on_lost)

    def _receive(self, add: Callable[[Any], None], message: Any) -> None:
        self._dispatcher.is_receiving = True
        add(message)
        self._call_for_work()

    def _call_for_work(self) -> None:
        if self._pacer.has_answer:
            self._waiting_since = self._waiting_since or time.monotonic()
        if self._pacer.has_answer or self.has_late_mask:
            self._dispatcher.wake()

    @property
    def has_late_mask(self) -> bool:
        return self._pacer.has_late_mask

    def answer(self) -> Work[None]:
        since, self._waiting_since = self._waiting_since or time.monotonic(), None
        return self._do_all(self._pacer.take(late_masks=False), since)

    def take_late_mask(self) -> Work[None]:
        return self._do_all(self._pacer.take(), time.monotonic())

    def _do_all(self, jobs: list[Job], since: float) -> Work[None]:
        for job in jobs:
            try:
                yield from self._do(job, since)
            except InputError as error:
                self.drops.add("bad frame", header_ns(job.pair.image), str(error))
            except Exception as error:  # each runtime has its own
                log_traceback(self._node, error)
                self.health.record_failure(str(error))
                self.drops.add("failed inference", header_ns(job.pair.image), str(error))

    def _do(self, job: Job, since: float) -> Work[None]:
        started, pipeline = time.perf_counter(), self._pipeline.pipeline
        if (frame := self._intake.decode(job.pair)) is None:
            return
        viewpoint = (
            None if job.turn is Turn.CARRY else self._viewpoints.at(frame.header, frame.stamp_ns, frame.rgb.shape)
        )
        decoding_s = time.perf_counter() - started
        result = yield from self._pipeline.work(job.turn, frame.rgb, frame.instances, frame.stamp_ns, viewpoint)
        if job.turn is Turn.CORRECT:
            self.health.record_inference(pipeline.statistics)
        if result is None:
            return
        publishing = time.perf_counter()
        self._outlets.publish(result, frame.header, pipeline.model.taxonomy)
        self.health.record_answer(time.monotonic() - since, pipeline.statistics)
        if self._outlets.wants_picture:
            draw = partial(self._outlets.publish_picture, frame, result, pipeline.model.taxonomy)
            self._spare_time.run(draw, time.perf_counter() - started)
        pipeline.budget.outside_s = decoding_s + time.perf_counter() - publishing
