"""The real node at 20 Hz with churning objects: one camera has a fault every five seconds, and one a slow segmenter."""

import bisect
import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo
from tqdm import trange

from attr_perception.datasets.synthetic.street import Street
from attr_perception.inputs.ego import CAMERA_INFO_TYPE, ODOMETRY_TYPE
from attr_perception.ros import topics
from attr_perception.ros.client import Client, Message, frame_messages, paced, wait_until
from attr_perception.ros.trial import DEFAULT_TYPES, Trial
from attr_perception.stamps import NS

RATE_HZ, FRAMES_PER_FAULT = 20, 100
FAULTS = ("bad step", "bag loop", "missing segmentation", "publisher restart", "unknown encoding", "new resolution")
MOST_GROWTH, SLOWEST_RECOVERY_S, LEAST_CARRIED = 0.05, 1.0, 0.95
FAULTY, SLOW = "faulty", "slow"
MASK_EVERY, LATE_FRAMES = 4, 3
_INFO = topics.of_camera(SLOW, topics.CAMERA_INFO)
_INTRINSICS = [500.0, 0.0, 320.0, 0.0, 500.0, 180.0, 0.0, 0.0, 1.0]


class Soak:
    """Publishes frames and faults, and notes when each fault came."""

    def __init__(self, running: Trial) -> None:
        self.running = running
        self.images = 0
        self.memory_mb: list[float] = []
        self.faults: list[tuple[str, float]] = []
        # Every third frame, round and round: cars come and go, and all jump at the seam.
        streets = Street(1280, 720), Street(960, 540)
        self._clips = [[frame_messages(0, *street.frame(0.15 * step)) for step in range(80)] for street in streets]
        small = Street(640, 360)
        self._small = [frame_messages(0, *small.frame(0.15 * step)) for step in range(80)]
        self.publisher, self._steady = self._connect(FAULTY), self._connect(SLOW)
        self._steady.advertise({_INFO: CAMERA_INFO_TYPE, topics.ODOMETRY: ODOMETRY_TYPE})

    def run(self, frames: int) -> None:
        for message in paced(self._messages(frames)):
            self.images += message.topic == topics.of_camera(FAULTY, topics.IMAGE)
            (self.publisher if message.topic.startswith(FAULTY) else self._steady).publish(message.topic, message.raw)
        time.sleep(3)  # for the last answers and the diagnostics that count them
        self.publisher.close()
        self._steady.close()

    def _connect(self, camera: str) -> Client:
        publisher = Client()
        publisher.advertise({topics.of_camera(camera, topic): kind for topic, kind in DEFAULT_TYPES.items()})
        wait_until(publisher.is_heard, 10)
        return publisher

    def _messages(self, frames: int) -> Iterator[Message]:
        faults, stamp_ns = itertools.cycle(FAULTS), NS
        for number in trange(frames, unit=" frames", disable=None):
            fault = next(faults) if number % FRAMES_PER_FAULT == FRAMES_PER_FAULT // 2 else None
            if fault == "publisher restart":
                self.publisher.flush()
                self.publisher.close()
            if fault:
                self.memory_mb.append(self.running.memory_mb())
                self.faults.append((fault, time.perf_counter()))
            if fault == "publisher restart":
                self.publisher = self._connect(FAULTY)
            elif fault == "new resolution":
                self._clips.reverse()
            stamp_ns = NS if fault == "bag loop" else stamp_ns + NS // RATE_HZ
            clip = self._clips[0]
            image, ids = (message.restamped(stamp_ns, number / RATE_HZ) for message in clip[number % len(clip)])
            yield _of(FAULTY, _damaged(image, fault) if fault in ("bad step", "unknown encoding") else image)
            if fault != "missing segmentation":
                yield _of(FAULTY, ids)
            yield from self._slowly_segmented(number, stamp_ns)

    def _slowly_segmented(self, number: int, stamp_ns: int) -> Iterator[Message]:
        time_s, late_ns = number / RATE_HZ, LATE_FRAMES * NS // RATE_HZ
        info, odometry = CameraInfo(width=640, height=360, k=_INTRINSICS), Odometry()
        for topic, message in ((_INFO, info), (topics.ODOMETRY, odometry)):
            yield Message(topic, "", 0, serialize_message(message)).restamped(stamp_ns, time_s)
        yield _of(SLOW, self._small[number % len(self._small)][0].restamped(stamp_ns, time_s))
        if number % MASK_EVERY == 0:
            yield _of(
                SLOW, self._small[(number - LATE_FRAMES) % len(self._small)][1].restamped(stamp_ns - late_ns, time_s)
            )


def _of(camera: str, message: Message) -> Message:
    return message._replace(topic=topics.of_camera(camera, message.topic))


def _damaged(image: Message, fault: str | None) -> Message:
    message = image.deserialize()
    if fault == "bad step":
        message.step -= 1
    else:
        message.encoding = "rgb9"
    return image._replace(raw=serialize_message(message))


def _report(soak: Soak) -> bool:
    client = soak.running.client
    figures = {entry.key: entry.value for entry in client.statuses[FAULTY].values}
    times = [answer.time_s for answer in client.answers if answer.topic.startswith(FAULTY)]
    carried = (len(client.answers) - len(times)) / soak.images
    drops = {key.removeprefix("dropped: "): int(count) for key, count in figures.items() if key.startswith("dropped: ")}
    lost = sum(count for cause, count in drops.items() if not cause.startswith("segmentation"))
    unexplained = soak.images - len(times) - lost - int(figures["images_without_mask"])
    recoveries = defaultdict(list)
    for fault, at in soak.faults:
        # The first answer may be to the frame before the fault.
        second = bisect.bisect(times, at) + 1
        recoveries[fault].append(times[second] - at if second < len(times) else float("inf"))
    cycle = 2 * len(FAULTS)
    # After one round of faults at each resolution, every buffer has had its largest size.
    early, late = (
        statistics.median(soak.memory_mb[cycle:][:cycle] or soak.memory_mb),
        statistics.median(soak.memory_mb[-cycle:]),
    )
    print(f"{soak.images} images: {len(times)} answered, dropped {drops}, {unexplained} unexplained")
    print(f"under the slow segmenter, {carried:.1%} answered")
    print(f"memory: {early:.0f} MB after warming up, {late:.0f} MB at the end ({late / early - 1:+.1%})")
    for fault, seconds in recoveries.items():
        print(f"{fault}: {len(seconds)} times, output back within {max(seconds):.2f} s")
    slowest = max(map(max, recoveries.values()))
    return (
        unexplained <= 0
        and carried >= LEAST_CARRIED
        and late / early - 1 <= MOST_GROWTH
        and slowest <= SLOWEST_RECOVERY_S
    )


def report_soak(minutes: float, settings: dict[str, Any]) -> bool:
    with Trial(settings | {"cameras": [FAULTY, SLOW], "camera_mounting": [0] * 12}, types={}) as running:
        soak = Soak(running)
        soak.run(max(round(minutes * 60 * RATE_HZ), FRAMES_PER_FAULT))
        passed = _report(soak) and running.process.poll() is None
    print("passed" if passed else "FAILED")
    return passed
