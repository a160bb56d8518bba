"""The lifecycle node: loads the model, runs a FrameLoop while active, and reports on /diagnostics in every state."""

import re
import threading
import time
from concurrent.futures import Future, wait
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from sensor_msgs.msg import Image

from attr_perception.errors import InputError
from attr_perception.inputs.formats import FORMATS
from attr_perception.msg import ObjectAttributesArray
from attr_perception.pipeline import Pipeline
from attr_perception.ros import topics
from attr_perception.ros.declaration import declare, values_of
from attr_perception.ros.frame_loop import FrameLoop, log_traceback
from attr_perception.ros.health import REPORT_EVERY_S, Level
from attr_perception.ros.parameters import FIELDS, Parameters, parse_parameters

_FOLLOW_EVERY_S, _REPEAT_LOG_S = 0.1, 30.0
_UNCONFIGURED = (Level.WARN, "not publishing: the node is unconfigured")
_INACTIVE = (Level.WARN, "not publishing: the node is inactive")


class AttributesNode(LifecycleNode):
    """The node. `model` is the default of that parameter; setting `stop` abandons a model that is still loading."""

    def __init__(self, model: str, stop: threading.Event) -> None:
        super().__init__(f"{model}_node", automatically_declare_parameters_from_overrides=True)
        declare(self, {"model": model})
        self._stop = stop
        self._pipeline: Pipeline | None = None
        self._loop: FrameLoop | None = None
        self._idle_verdict = _UNCONFIGURED
        self._logged, self._logged_at = "", 0.0
        self._results = self.create_publisher(ObjectAttributesArray, topics.ATTRIBUTES, 10)
        self._pictures = self.create_publisher(Image, f"{self._results.topic_name}/{topics.DEBUG_IMAGE}", 1)
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        # Simulated time may stand still, and that is when a user needs to hear from the node.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_FOLLOW_EVERY_S, self._on_timer, clock=steady)
        self.create_timer(REPORT_EVERY_S, self._report, clock=steady)
        self.add_on_set_parameters_callback(self._check_change)

    @property
    def settings(self) -> Parameters:
        return parse_parameters(values_of(self))

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        self._idle_verdict = (Level.WARN, "not publishing: loading the model")
        loading: Future[Pipeline] = Future()
        threading.Thread(target=self._load, args=(loading,), daemon=True).start()
        while not wait([loading], REPORT_EVERY_S).done:
            if self._stop.is_set():
                return TransitionCallbackReturn.FAILURE
            self._report()
        if error := loading.exception():
            if not isinstance(error, InputError):
                log_traceback(self, error)
            self._idle_verdict = (Level.ERROR, f"cannot start: {error}")
            self._report()
            return TransitionCallbackReturn.FAILURE
        self._pipeline, self._idle_verdict = loading.result(), _INACTIVE
        self.get_logger().info(f"model {self._pipeline.model.folder}, backend {self._pipeline.backend.name}")
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        assert self._pipeline is not None
        self._pipeline.reset()
        self._loop = FrameLoop(self, self.settings, self._pipeline, self._results, self._pictures)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        if self._loop is not None:
            self._loop.close()
        self._loop = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self._pipeline, self._idle_verdict = None, _UNCONFIGURED
        return self.on_deactivate(state)

    on_shutdown = on_error = on_cleanup

    def survive(self, error: Exception) -> None:
        """For what escapes the executor, such as a message that cannot be deserialised."""
        log_traceback(self, error)
        if self._loop is not None:
            self._loop.drops.add("unexpected error", detail=str(error))

    def _load(self, loading: "Future[Pipeline]") -> None:
        def on_status(text: str) -> None:
            self._idle_verdict = (Level.WARN, f"not publishing: {text}")

        try:
            settings = self.settings
            topics.message_class(FORMATS[settings.inputs.segmentation_format].message_type)
            loading.set_result(Pipeline(on_status=on_status, **settings.pipeline.model_dump()))
        except Exception as error:
            loading.set_exception(error)

    def _check_change(self, changes: list[Any]) -> SetParametersResult:
        ours = {change.name: change.value for change in changes if change.name in FIELDS}
        try:
            if ours and self._pipeline is not None:
                raise InputError("parameters are read at configure: deactivate and clean up the node first")
            parse_parameters(values_of(self) | ours)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _on_timer(self) -> None:
        if self._loop is not None:
            self._loop.on_timer()

    def _report(self) -> None:
        loop = self._loop
        level, text = loop.health.verdict(loop.input_problem()) if loop else self._idle_verdict
        figures = {
            "model": self.get_parameter("model").value,
            "backend": self._pipeline.backend.name if self._pipeline else "",
            **(loop.figures() if loop else {}),
        }
        name = self.get_fully_qualified_name()
        status = DiagnosticStatus(level=bytes([level]), name=name.lstrip("/"), message=text, hardware_id=name)
        status.values = [KeyValue(key=key, value=value) for key, value in figures.items()]
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
        # The loop logs its own drops.
        if not text.startswith("dropping"):
            self._log(level, text)

    def _log(self, level: Level, text: str) -> None:
        gist, now = re.sub(r"[-+\d.]+", "", text), time.monotonic()
        if gist == self._logged and (level == Level.OK or now < self._logged_at + _REPEAT_LOG_S):
            return
        self._logged, self._logged_at = gist, now
        if level == Level.ERROR:
            self.get_logger().error(text)
        elif level == Level.WARN:
            self.get_logger().warning(text)
        else:
            self.get_logger().info(text)
