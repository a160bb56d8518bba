"""An active node's work: subscribe, pair, and answer the newest pair."""

import time
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node

from attr_perception.errors import InputError
from attr_perception.inputs.drops import DropLog
from attr_perception.inputs.images import COMPRESSED_TYPE, IMAGE_TYPE
from attr_perception.inputs.intake import DecodedFrame, Intake
from attr_perception.inputs.pairing import Pair
from attr_perception.objects import Result
from attr_perception.outputs.drawing import annotate
from attr_perception.outputs.messages import to_message
from attr_perception.pipeline import Pipeline
from attr_perception.pipeline.stamped import StampedPipeline
from attr_perception.ros import topics
from attr_perception.ros.client import image_message
from attr_perception.ros.health import SILENCE_S, Health
from attr_perception.ros.parameters import Parameters
from attr_perception.ros.spare_time import SpareTime
from attr_perception.ros.subscription import DEPTH, MatchedSubscription
from attr_perception.stamps import header_ns

_LOG_EVERY_S, _TRACEBACK_EVERY_S = 5.0, 30.0
# What any segmenter that is slower than its camera causes.
_HARMLESS_DROP = "image with no segmentation"


def log_traceback(node: Node, error: BaseException) -> None:
    """For a fault of ours or of a library, which a report will need."""
    node.get_logger().error("".join(traceback.format_exception(error)), throttle_duration_sec=_TRACEBACK_EVERY_S)


class FrameLoop:
    """The subscriptions and the work of an active node."""

    def __init__(self, node: Node, parameters: Parameters, pipeline: Pipeline, results: Any, pictures: Any) -> None:
        self.health = Health(parameters.pipeline.rate_hz)
        self.drops = DropLog(self._on_drop)
        self._spare_time = SpareTime(parameters.pipeline.rate_hz)
        self._node, self._results, self._pictures = node, results, pictures
        self._pipeline = StampedPipeline(pipeline)
        self._newest: tuple[Pair, float] | None = None
        self._is_receiving, self._deferrals = False, 0
        self._logged_at: dict[str, float] = {}
        camera, segmenter = map(node.resolve_topic_name, (topics.IMAGE, topics.SEGMENTATION))
        intake = self._intake = Intake(parameters.inputs, camera, segmenter, self.drops, pipeline.model.taxonomy)
        images, masks = (IMAGE_TYPE, COMPRESSED_TYPE), intake.format.message_type
        types, qos = images if masks == IMAGE_TYPE else [masks], parameters.node.segmentation_qos
        self._subscriptions = [
            self._subscribe("image", topics.IMAGE, images, parameters.node.image_qos, intake.add_image),
            self._subscribe("segmentation", topics.SEGMENTATION, types, qos, intake.add_segmentation),
        ]
        if labels := intake.format.labels_type:
            self._subscriptions.append(self._subscribe("labels", topics.LABELS, [labels], qos, intake.add_labels))
        self._work = node.create_guard_condition(self._answer_newest)

    def close(self) -> None:
        self._newest = None
        self._node.destroy_guard_condition(self._work)
        for subscription in self._subscriptions:
            subscription.close()

    def on_timer(self) -> None:
        self._offer(self._intake.on_idle())
        for subscription in self._subscriptions:
            subscription.update()

    def input_problem(self) -> str | None:
        problems = [self._intake.diagnosis(SILENCE_S), *(each.problem for each in self._subscriptions)]
        return "; ".join(filter(None, problems)) or None

    def figures(self) -> dict[str, str]:
        return self.health.figures(self.drops.counts) | {"time_resets": str(self._pipeline.resets)}

    def _on_drop(self, cause: str, text: str) -> None:
        if cause == _HARMLESS_DROP:
            return
        self.health.record_drop(text)
        if (now := time.monotonic()) >= self._logged_at.get(cause, 0) + _LOG_EVERY_S:
            self._logged_at[cause] = now
            self._node.get_logger().warning(f"dropped ({self.drops.counts[cause]} so far): {text}")

    def _subscribe(
        self, part: str, topic: str, types: Sequence[str], reliability: str, add: Callable[[Any], list[Pair]]
    ) -> MatchedSubscription:
        on_lost = partial(self.drops.add, f"{part} lost in transport", 0, "")
        return MatchedSubscription(self._node, topic, types, reliability, partial(self._receive, add), on_lost)

    def _receive(self, add: Callable[[Any], list[Pair]], message: Any) -> None:
        self._is_receiving = True
        self._offer(add(message))

    def _offer(self, pairs: list[Pair]) -> None:
        for pair in pairs:
            if self._newest is not None:
                self.drops.add("a newer frame was waiting", header_ns(self._newest[0].image))
            self._newest = pair, time.monotonic()
            self._work.trigger()

    def _answer_newest(self) -> None:
        if self._newest is None:
            return
        # The executor takes one message a topic in each turn, so wait for a turn that brings none.
        if self._is_receiving and self._deferrals <= DEPTH:
            self._is_receiving, self._deferrals = False, self._deferrals + 1
            self._work.trigger()
            return
        (pair, paired_at), self._newest, self._deferrals = self._newest, None, 0
        started = time.perf_counter()
        frame = self._intake.decode(pair)
        result = None if frame is None else self._process(frame)
        if frame is None or result is None:
            return
        pipeline = self._pipeline.pipeline
        self._results.publish(to_message(result, frame.header, topics.message_class))
        self.health.record_answer(time.monotonic() - paired_at, pipeline.statistics)
        if self._pictures.get_subscription_count():
            self._spare_time.run(partial(self._publish_picture, frame, result), time.perf_counter() - started)
        pipeline.budget.outside_s = time.perf_counter() - started - sum(pipeline.statistics.seconds.values())

    def _process(self, frame: DecodedFrame) -> Result | None:
        try:
            return self._pipeline.process(frame.rgb, frame.instances, frame.stamp_ns)
        except InputError as error:
            self.drops.add("bad frame", frame.stamp_ns, str(error))
        except Exception as error:  # each runtime has its own
            log_traceback(self._node, error)
            self.health.record_failure(str(error))
            self.drops.add("failed inference", frame.stamp_ns, str(error))
        return None

    def _publish_picture(self, frame: DecodedFrame, result: Result) -> None:
        pixels = annotate(frame.rgb, result.objects, frame.instances, taxonomy=self._pipeline.pipeline.model.taxonomy)
        message = image_message(frame.stamp_ns, pixels, "rgb8")
        message.header = frame.header
        self._pictures.publish(message)
