"""The glidenet_node and vadn_node executables."""

import logging
import os
import signal
import sys
import threading


def main(model: str) -> int:
    stop = threading.Event()
    # Before the slow imports, so that a signal ends the node cleanly from its first moment.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    code = _run(model, stop)
    if stop.is_set() and threading.active_count() > 1:
        os._exit(code)  # an engine build cannot be interrupted, and would crash a normal exit
    return code


class _RosLog(logging.Handler):
    def __init__(self, ros_logger: logging.Logger) -> None:
        super().__init__()
        self._ros_logger = ros_logger

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._ros_logger.warning(self.format(record))
        else:
            self._ros_logger.info(self.format(record))


def _run(model: str, stop: threading.Event) -> int:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.lifecycle import TransitionCallbackReturn
    from rclpy.signals import SignalHandlerOptions

    from attr_perception.errors import InputError
    from attr_perception.ros import parameters
    from attr_perception.ros.node import AttributesNode
    from attr_perception.ros.process import prepare_for_large_images

    prepare_for_large_images()
    try:
        files = parameters.parameter_files(sys.argv)
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = AttributesNode(model, stop)
        parameters.require_addressed(files, node.get_fully_qualified_name())
    except (InputError, RuntimeError) as error:
        print(f"{model}_node cannot start: {error}", file=sys.stderr)
        rclpy.try_shutdown()
        return 2
    logging.getLogger("attr_perception").addHandler(_RosLog(node.get_logger()))
    logging.getLogger("attr_perception").setLevel(logging.INFO)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        for transition in (node.trigger_configure, node.trigger_activate) if node.settings.node.autostart else ():
            if transition() != TransitionCallbackReturn.SUCCESS:
                return 0 if stop.is_set() else 2
        while not stop.is_set():
            try:
                executor.spin_once()
            except Exception as error:
                node.survive(error)
        return 0
    finally:
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
