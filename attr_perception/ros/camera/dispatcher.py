"""Does the waiting work of all cameras: their answers together, so that they share batches, and then late masks."""

from collections import deque
from collections.abc import Iterator
from typing import Protocol

from rclpy.node import Node

from attr_perception.pipeline.loaded_model import LoadedModel, Work
from attr_perception.ros.camera.subscription import DEPTH


class Camera(Protocol):
    """What has work for a Dispatcher."""

    @property
    def has_late_mask(self) -> bool: ...

    def answer(self) -> Work[None]: ...

    def take_late_mask(self) -> Work[None]: ...


class Dispatcher:
    """Each camera adds itself to `cameras`, and calls `wake` when it has work."""

    def __init__(self, node: Node, model: LoadedModel) -> None:
        self._node, self._model = node, model
        self.cameras: deque[Camera] = deque()
        self.is_receiving = False
        self._deferrals = 0
        self._late_steps: Iterator[bool] | None = None
        self._condition = node.create_guard_condition(self._work)

    def close(self) -> None:
        self.cameras.clear()
        self._node.destroy_guard_condition(self._condition)

    def wake(self) -> None:
        self._condition.trigger()

    def _work(self) -> None:
        # The executor takes one message a topic in each turn, so wait for a turn that brings none.
        if self.is_receiving and self._deferrals <= DEPTH:
            self.is_receiving, self._deferrals = False, self._deferrals + 1
            self.wake()
            return
        self._deferrals = 0
        self._model.run_together([camera.answer() for camera in self.cameras])
        if not self._late_steps and (late := next((each for each in self.cameras if each.has_late_mask), None)):
            self.cameras.remove(late)
            self.cameras.append(late)
            self._late_steps = self._model.in_steps([late.take_late_mask()])
        # One step in each turn, so that no image waits for more than one.
        if self._late_steps:
            if not next(self._late_steps, False):
                self._late_steps = None
            self.wake()
