"""The lifecycle node: loads the model, runs each camera while active, and reports on /diagnostics in every state."""

import re
import threading
import time
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile

from attr_perception.errors import InputError
from attr_perception.inputs.ego import ODOMETRY_TYPE, TRANSFORMS_TOPIC, TRANSFORMS_TYPE, Ego, Viewpoints
from attr_perception.inputs.formats import FORMATS
from attr_perception.pipeline import Pipeline
from attr_perception.ros import topics
from attr_perception.ros.camera.dispatcher import Dispatcher
from attr_perception.ros.camera.frame_loop import FrameLoop, log_traceback
from attr_perception.ros.camera.health import REPORT_EVERY_S, Level
from attr_perception.ros.camera.outlets import Outlets
from attr_perception.ros.camera.subscription import listen
from attr_perception.ros.declaration import declare, values_of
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
        self._pipelines: dict[str, Pipeline] = {}
        self._loops: dict[str, FrameLoop] = {}
        self._active = ExitStack()
        """Undoes the activation."""
        self._idle_verdict = _UNCONFIGURED
        self._logged: dict[str, tuple[str, float]] = {}
        self._outlets: dict[str, Outlets] = {}
        self._advertise()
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
        self._advertise()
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
        first, self._idle_verdict = loading.result(), _INACTIVE
        self._pipelines = dict(zip(self._outlets, first.for_cameras(len(self._outlets)), strict=True))
        self.get_logger().info(f"model {first.model.folder}, backend {first.backend.name}")
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        parameters, ego = self.settings, Ego()
        model = next(iter(self._pipelines.values())).loaded_model
        dispatcher = self._active.enter_context(closing(Dispatcher(self, model)))
        for (camera, outlets), mounting in zip(
            self._outlets.items(), parameters.inputs.mountings(len(self._outlets)), strict=True
        ):
            pipeline = self._pipelines[camera]
            pipeline.reset()
            loop = FrameLoop(self, parameters, pipeline, outlets, Viewpoints(ego, mounting), dispatcher)
            self._loops[camera] = self._active.enter_context(closing(loop))
        if topics.is_installed(ODOMETRY_TYPE):
            self._active.callback(
                self.destroy_subscription, listen(self, ODOMETRY_TYPE, topics.ODOMETRY, ego.add_odometry)
            )
        if topics.is_installed(TRANSFORMS_TYPE):
            kind, latched = topics.message_class(TRANSFORMS_TYPE), DurabilityPolicy.TRANSIENT_LOCAL
            qos = QoSProfile(depth=100, durability=latched)
            self._active.callback(
                self.destroy_subscription, self.create_subscription(kind, TRANSFORMS_TOPIC, ego.add_transforms, qos)
            )
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        self._loops = {}
        self._active.close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self._pipelines, self._idle_verdict = {}, _UNCONFIGURED
        return self.on_deactivate(state)

    on_shutdown = on_error = on_cleanup

    def survive(self, error: Exception) -> None:
        """For what escapes the executor, such as a message that cannot be deserialised."""
        log_traceback(self, error)
        if len(self._loops) == 1:
            next(iter(self._loops.values())).drops.add("unexpected error", detail=str(error))

    def _advertise(self) -> None:
        """Before the model is loaded, so that subscribers find the topics in time."""
        cameras = self.settings.node.camera_names()
        for camera in self._outlets.keys() - set(cameras):
            self._outlets[camera].close()
        self._outlets = {camera: self._outlets.get(camera) or Outlets(self, camera) for camera in cameras}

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
            if ours and self._pipelines:
                raise InputError("parameters are read at configure: deactivate and clean up the node first")
            parse_parameters(values_of(self) | ours)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _on_timer(self) -> None:
        for loop in self._loops.values():
            loop.on_timer()

    def _report(self) -> None:
        report = DiagnosticArray(status=list(map(self._status, self._outlets)))
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def _status(self, camera: str) -> DiagnosticStatus:
        loop, pipeline = self._loops.get(camera), self._pipelines.get(camera)
        level, text = loop.verdict() if loop else self._idle_verdict
        figures = {
            "model": self.get_parameter("model").value,
            "backend": pipeline.backend.name if pipeline else "",
            **(loop.figures() if loop else {}),
        }
        node = self.get_fully_qualified_name()
        name = node.lstrip("/") + f": {camera}" * bool(camera)
        status = DiagnosticStatus(level=bytes([level]), name=name, message=text, hardware_id=node)
        status.values = [KeyValue(key=key, value=value) for key, value in figures.items()]
        # The loop logs its own drops.
        if not text.startswith("dropping"):
            self._log(camera, level, self._outlets[camera].prefix + text)
        return status

    def _log(self, camera: str, level: Level, text: str) -> None:
        gist, now = re.sub(r"[-+\d.]+", "", text), time.monotonic()
        logged, logged_at = self._logged.get(camera, ("", 0.0))
        if gist == logged and (level == Level.OK or now < logged_at + _REPEAT_LOG_S):
            return
        self._logged[camera] = gist, now
        if level == Level.ERROR:
            self.get_logger().error(text)
        elif level == Level.WARN:
            self.get_logger().warning(text)
        else:
            self.get_logger().info(text)
