"""A subscription that follows its publishers' reliability and message type."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from attr_perception.ros.topics import message_class

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

DEPTH = 5
# Humble does not pass a message's sequence number on.
_HAS_MESSAGE_INFO = hasattr(Subscription, "CallbackType")


def listen(node: Node, kind: str, topic: str, on_message: Callable[[Any], None]) -> Subscription:
    """For small messages of which any may be lost: best effort hears every publisher."""
    qos = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
    return node.create_subscription(message_class(kind), topic, on_message, qos)


class MatchedSubscription:
    """A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses large messages.

    `types` are those that can be read, the likeliest first. `on_lost` is told of messages that never came.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[str],
        reliability: str,
        on_message: Callable[[Any], None],
        on_lost: Callable[[int], None],
    ) -> None:
        self.topic: str = node.resolve_topic_name(topic)
        self.problem: str | None = None
        self._node, self._name, self._types = node, topic, types
        self._on_message, self._on_lost = on_message, on_lost
        self._forced = None if reliability == "auto" else ReliabilityPolicy[reliability.upper()]
        self._wanted = (types[0], self._forced or ReliabilityPolicy.RELIABLE)
        self._subscription: Subscription | None = None
        self._publishers: list[bytes] = []
        self._last_number: int | None = None
        self.update()

    def update(self) -> None:
        """Look at the publishers. A change takes two calls, since DDS must let go of the topic in between."""
        wanted = self._choose(self._node.get_publishers_info_by_topic(self.topic))
        if self._subscription is None:
            self._subscription = self._node.create_subscription(
                message_class(wanted[0]),
                self._name,
                self._receive if _HAS_MESSAGE_INFO else self._on_message,
                QoSProfile(depth=DEPTH, reliability=wanted[1]),
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            )
        elif wanted != self._wanted:
            self.close()
        self._wanted = wanted

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._last_number = None

    def _choose(self, publishers: Sequence[Any]) -> tuple[str, Any]:
        self.problem = None
        readable = [publisher for publisher in publishers if publisher.topic_type in self._types]
        identities = sorted(bytes(publisher.endpoint_gid) for publisher in readable)
        if identities != self._publishers:
            self._publishers, self._last_number = identities, None
        if not publishers:
            self.problem = f"nobody publishes {self.topic}"
        elif not readable:
            self.problem = f"{self.topic} carries {publishers[0].topic_type}, not {' or '.join(self._types)}"
        if not readable:
            return self._wanted
        all_reliable = all(each.qos_profile.reliability == ReliabilityPolicy.RELIABLE for each in readable)
        if self._forced == ReliabilityPolicy.RELIABLE and not all_reliable:
            self.problem = f"QoS mismatch: {self.topic} is published best-effort, and our parameter says reliable"
        offered = ReliabilityPolicy.RELIABLE if all_reliable else ReliabilityPolicy.BEST_EFFORT
        return min((each.topic_type for each in readable), key=self._types.index), self._forced or offered

    def _receive(self, message: Any, info: Mapping[str, Any]) -> None:
        number = info["publication_sequence_number"] if len(self._publishers) == 1 else None
        if number and self._last_number and number > self._last_number + 1:
            self._on_lost(number - self._last_number - 1)
        self._last_number = number
        self._on_message(message)
