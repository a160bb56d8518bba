"""The installed node in a process of its own, and what a stream through it measures."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from ament_index_python.packages import get_package_prefix
from rclpy.utilities import get_rmw_implementation_identifier

from attr_perception.errors import InputError
from attr_perception.inputs.images import IMAGE_TYPE
from attr_perception.ros import topics
from attr_perception.ros.client import Client, Message, paced, wait_until
from attr_perception.ros.parameters import parse_parameters

DEFAULT_TYPES = {topics.IMAGE: IMAGE_TYPE, topics.SEGMENTATION: IMAGE_TYPE}
# Long enough to build TensorRT engines.
_START_TIMEOUT_S = 1800
# The node reports on /diagnostics from its first second.
_DISCOVERY_TIMEOUT_S = 45


def keep_dds_private() -> None:
    """This process and its children stay on this machine, in a domain other than the one in use."""
    others = [domain for domain in range(1, 100) if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(others[os.getpid() % len(others)]))
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for variable in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(variable, None)


@contextmanager
def node_process(
    parameters: Mapping[str, Any],
    ros_arguments: Sequence[str] = (),
    executable: str = "glidenet_node",
    log: IO[str] | None = None,
) -> Iterator["subprocess.Popen[bytes]"]:
    script = Path(get_package_prefix("attr_perception"), "lib", "attr_perception", executable)
    overrides = [part for name, value in parameters.items() for part in ("-p", f"{name}:={json.dumps(value)}")]
    command = [sys.executable, str(script), "--ros-args", *ros_arguments, *overrides]
    with subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.terminate()
            if not wait_until(lambda: process.poll() is not None, 20):
                process.kill()


@dataclass(frozen=True)
class Measurement:
    """What came back from one stream of frames."""

    sent: int
    answered: int
    sent_hz: float
    rate_hz: float
    latencies_ms: Sequence[float]
    """From just before an image is published until its /attributes arrives."""
    peak_memory_mb: float

    def __str__(self) -> str:
        p50, p95, p99 = np.percentile(self.latencies_ms, (50, 95, 99))
        return (
            f"{self.answered} of {self.sent} frames answered ({self.answered / self.sent:.1%}) "
            f"at {self.rate_hz:.1f} Hz; latency p50 {p50:.1f}, p95 {p95:.1f}, p99 {p99:.1f} ms; "
            f"node memory {self.peak_memory_mb:.0f} MB"
        )


class Trial(ExitStack):
    """A context manager: a node with these parameters, connected to a client that publishes `types`."""

    def __init__(self, parameters: Mapping[str, Any], types: Mapping[str, str] = DEFAULT_TYPES) -> None:
        super().__init__()
        keep_dds_private()
        with ExitStack() as starting:
            self.client = starting.enter_context(Client())
            self._cameras = parse_parameters(parameters).node.camera_names()
            self.client.listen(self._cameras)
            self.process = starting.enter_context(node_process(parameters))
            self._connect(types)
            self.push(starting.pop_all())

    def _connect(self, types: Mapping[str, str]) -> None:
        client = self.client
        client.advertise(dict(types))
        if not wait_until(lambda: self.process.poll() is not None or client.status, _DISCOVERY_TIMEOUT_S):
            middleware = get_rmw_implementation_identifier()
            advice = (
                "start its router: ros2 run rmw_zenoh_cpp rmw_zenohd" if "zenoh" in middleware else "is loopback up?"
            )
            raise InputError(f"the node runs, but {middleware} brings nothing from it; {advice}")
        wait_until(lambda: self.process.poll() is not None or (client.is_heard() and client.status), _START_TIMEOUT_S)
        if self.process.poll() is not None or not client.is_heard():
            raise InputError("the node did not start; its log is above")

    def stream(self, messages: Iterable[Message]) -> Measurement:
        client, sent_at = self.client, {}
        answered_on = {
            topics.of_camera(camera, topics.IMAGE): topics.of_camera(camera, topics.ATTRIBUTES)
            for camera in self._cameras
        }
        client.answers.clear()
        for message in paced(messages):
            if message.topic in answered_on:
                sent_at[answered_on[message.topic], message.stamp_ns] = time.perf_counter()
            client.publish(message.topic, message.raw)
        last = next(reversed(sent_at), ("", 0))
        wait_until(lambda: last in ((each.topic, each.stamp_ns) for each in client.answers[-len(answered_on) :]), 3)
        answers = [answer for answer in client.answers if (answer.topic, answer.stamp_ns) in sent_at]
        if not answers:
            raise InputError(f"no frame was answered; the node says '{client.status.message}'")
        rates = _rate_hz(list(sent_at.values())), _rate_hz([answer.time_s for answer in answers])
        latencies = [1000 * (answer.time_s - sent_at[answer.topic, answer.stamp_ns]) for answer in answers]
        return Measurement(len(sent_at), len(answers), *rates, latencies, self.memory_mb("VmHWM"))

    def memory_mb(self, kind: str = "VmRSS") -> float:
        """Resident memory, shared-memory segments included. `VmHWM` is its peak."""
        if self.process.poll() is not None:
            raise InputError(f"the node ended with code {self.process.returncode}")
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(kind)) * 1024 / 1e6


def _rate_hz(times: Sequence[float]) -> float:
    return (len(times) - 1) / (max(times) - min(times)) if len(times) > 1 else 1.0
