"""Does the waiting work of all cameras together, so that their objects share batches."""

from collections.abc import Callable

from rclpy.node import Node

from attr_perception.pipeline.loaded_model import LoadedModel, Work
from attr_perception.ros.camera.subscription import DEPTH


class Dispatcher:
    """Each camera adds to `cameras` what gives its waiting work."""

    def __init__(self, node: Node, model: LoadedModel) -> None:
        self._node, self._model = node, model
        self.cameras: list[Callable[[], Work[None]]] = []
        self.is_receiving = False
        self._deferrals = 0
        self._condition = node.create_guard_condition(self._work)

    def close(self) -> None:
        self.cameras = []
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
        self._model.run_together([waiting() for waiting in self.cameras])
