"""Chooses a bag's topics, and the format of its segmentation, from their first messages."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from attr_perception.bags.reader import Bag
from attr_perception.bags.storage import BagMessage
from attr_perception.bags.video_topics import VIDEO_TYPES, codec_of
from attr_perception.errors import InputError
from attr_perception.inputs.ego import (
    CAMERA_INFO_TYPE,
    ODOMETRY_TYPE,
    TRANSFORMS_TOPIC,
    TRANSFORMS_TYPE,
    info_topic_beside,
)
from attr_perception.inputs.formats import FORMATS
from attr_perception.inputs.formats.kitti_mots import IGNORE_REGION
from attr_perception.inputs.images import COMPRESSED_TYPE, IMAGE_TYPE, decode_ids
from attr_perception.inputs.settings import InputSettings
from attr_perception.outputs.messages import ATTRIBUTES_TYPE
from attr_perception.schema import parse

_SAMPLES = 3
_MOST_CLASSES = 64
_IMAGE_TYPES = (IMAGE_TYPE, COMPRESSED_TYPE)
_CAMERA_TYPES = (*_IMAGE_TYPES, *VIDEO_TYPES)
_LABELS_TYPE = FORMATS["isaac_sim"].labels_type


@dataclass(frozen=True)
class Topics:
    """A bag's topics by role. None: to be found, or not in the bag."""

    image: str | None = None
    segmentation: str | None = None
    labels: str | None = None
    truth: str | None = None
    attributes: str | None = None
    camera_info: str | None = None
    odometry: str | None = None
    transforms: str | None = None


def choose_topics(bag: Bag, given: Topics, keywords: dict[str, Any]) -> tuple[Topics, InputSettings]:
    """The topics to run the pipeline on. `keywords` are the InputSettings that the user gave."""
    survey = _Survey(bag, given, keywords)
    labels = survey.pick("labels", survey.label_topics, required=False) if survey.may_be("isaac_sim") else None
    fitting = {topic: name for topic in survey.samples if (name := survey.format_of(topic, labels))}
    cameras = survey.cameras(but=[given.segmentation, *fitting]) or survey.cameras(but=[given.segmentation])
    image = survey.pick("image", cameras)
    # With nothing that fits, a mask of the wrong kind is taken, so that its frames say what is wrong with it.
    candidates = [topic for topic in fitting if topic != image] or [
        topic for topic in survey.samples if topic != image and survey.might_be_mask(topic)
    ]
    segmentation = survey.pick("segmentation", candidates)
    if segmentation in fitting:
        keywords = keywords | {"segmentation_format": fitting[segmentation]}
    settings = parse(InputSettings, keywords)
    expected = FORMATS[settings.segmentation_format]
    if given.labels and not expected.labels_type:
        raise InputError(f"--labels-topic does not apply to segmentation_format {settings.segmentation_format}")
    survey.require_type(image, _CAMERA_TYPES)
    survey.require_type(segmentation, _IMAGE_TYPES if expected.message_type == IMAGE_TYPE else (expected.message_type,))
    chosen = Topics(image, segmentation, labels if expected.labels_type else None, survey.truth())
    return replace(chosen, **survey.ego(str(image))), settings


def choose_camera_topics(bag: Bag, given: Topics, keywords: dict[str, Any]) -> Topics:
    """The topics to run a detector on."""
    survey = _Survey(bag, given, keywords)
    image = survey.pick(
        "image", survey.cameras(but=[topic for topic in survey.samples if survey.format_of(topic, None)])
    )
    survey.require_type(image, _CAMERA_TYPES)
    return Topics(image, truth=survey.truth(), **survey.ego(str(image)))


def choose_recorded_topics(bag: Bag, given: Topics) -> Topics:
    """The topics to score a recorded /attributes by. The camera only adds pictures."""
    survey = _Survey(bag, given, {})
    truth = survey.truth()
    recorded = [topic for topic, kind in bag.topics.items() if kind == ATTRIBUTES_TYPE and topic != truth]
    attributes = survey.pick("attributes", recorded)
    cameras = survey.cameras(but=[topic for topic in survey.samples if survey.format_of(topic, None)])
    image = survey.pick("image", cameras, required=False)
    survey.require_type(attributes, (ATTRIBUTES_TYPE,))
    survey.require_type(image, _CAMERA_TYPES)
    return Topics(image=image, truth=truth, attributes=attributes)


class _Survey:
    """The first messages of each topic that could be an input, and what they look like."""

    def __init__(self, bag: Bag, given: Topics, keywords: dict[str, Any]) -> None:
        self._bag, self._settings = bag, parse(InputSettings, keywords)
        named = {role: topic for role, topic in vars(given).items() if topic}
        self._given = replace(given, **{role: self._resolve(topic) for role, topic in named.items()})
        self._format = self._settings.segmentation_format if "segmentation_format" in keywords else None
        self._camera = self._settings.camera()
        kinds = {*_CAMERA_TYPES, _LABELS_TYPE, *(each.message_type for each in FORMATS.values())}
        self.samples = {
            topic: _readable(BagMessage.deserialize, islice(bag.messages([topic]), _SAMPLES))
            for topic, kind in sorted(bag.topics.items())
            if kind in kinds
        }
        self.label_topics = [topic for topic in self.samples if self._names_ids(topic)]

    def may_be(self, name: str) -> bool:
        return self._format in (None, name)

    def pick(self, role: str, candidates: list[str], required: bool = True) -> str | None:
        if chosen := getattr(self._given, role):
            return str(chosen)
        if len(candidates) > 1:
            raise InputError(f"several topics fit; choose with --{role}-topic: {', '.join(candidates)}")
        if required and not candidates:
            flags = f"--{role}-topic" + " and --segmentation-format, or pass --detect" * (role == "segmentation")
            raise InputError(f"found no {role} topic; name it with {flags}. {self._listing()}")
        return next(iter(candidates), None)

    def truth(self) -> str | None:
        found = [topic for topic, kind in self._bag.topics.items() if kind == ATTRIBUTES_TYPE and "truth" in topic]
        topic = self.pick("truth", found, required=False)
        self.require_type(topic, (ATTRIBUTES_TYPE,))
        return topic

    def ego(self, image: str) -> dict[str, str | None]:
        """Where several fit, none is taken: a replay that needs no motion should not have to choose."""
        chosen = {}
        for role, kind, usual in (
            ("odometry", ODOMETRY_TYPE, None),
            ("camera_info", CAMERA_INFO_TYPE, info_topic_beside(image)),
            ("transforms", TRANSFORMS_TYPE, TRANSFORMS_TOPIC),
        ):
            found = [topic for topic, own in self._bag.topics.items() if own == kind and usual in (None, topic)]
            chosen[role] = self.pick(role, found * (len(found) == 1), required=False)
            self.require_type(chosen[role], (kind,))
        return chosen if chosen["odometry"] else {}

    def require_type(self, topic: str | None, kinds: tuple[str, ...]) -> None:
        if topic and self._bag.topics[topic] not in kinds:
            raise InputError(f"{topic} is {self._bag.topics[topic]}, and these settings need {' or '.join(kinds)}")

    def cameras(self, but: list[str | None]) -> list[str]:
        images = [topic for topic in self.samples if self._bag.topics[topic] in _CAMERA_TYPES and topic not in but]
        videos = [topic for topic in images if any(map(codec_of, self.samples[topic]))]
        usable = [
            each
            for each in images
            if "debug_image" not in each and each not in videos and self._can_read(self._camera.decode, each)
        ]
        return [topic for topic in usable if not self._has_few_values(topic)] + videos or usable or images

    def format_of(self, topic: str, labels: str | None) -> str | None:
        names = ["isaac_sim"] * bool(labels) + ["cityscapes", "kitti_mots", "carla", "yolo_msgs", "vision_msgs"]
        kind = IMAGE_TYPE if self._bag.topics[topic] in _IMAGE_TYPES else self._bag.topics[topic]
        for name in [self._format] if self._format else names:
            if FORMATS[name].message_type == kind and (kind != IMAGE_TYPE or self._reads_as(topic, name, labels)):
                return name
        return None

    def might_be_mask(self, topic: str) -> bool:
        if self._bag.topics[topic] not in _IMAGE_TYPES:
            return False
        return bool(self._format) or any(ids.ndim == 2 for ids in self._pixels(topic))

    def _reads_as(self, topic: str, name: str, labels: str | None) -> bool:
        pixels = self._pixels(topic)
        # A black picture is an empty mask in every format.
        if all(ids.itemsize == 1 and not (ids[..., :3] if ids.ndim == 3 else ids).any() for ids in pixels):
            return False
        if not self._format:
            # Ids from 1000 and 2000 could be anyone's; only KITTI MOTS has the ignore region.
            if name == "kitti_mots" and not any((ids == IGNORE_REGION).any() for ids in pixels):
                return False
            if name == "isaac_sim" and pixels[0].itemsize != 4:
                return False
        reader = FORMATS[name](self._settings.names_by_number())
        _readable(reader.add_labels, self.samples.get(labels or "", ()))
        with suppress(InputError):
            counts = [len(reader.read(message).instances) for message in self.samples[topic]]
            # A plain picture can pass for a colour id image with nothing in it.
            return pixels[0].ndim == 2 or any(counts) or not any(map(_is_shaded, pixels))
        return False

    def _has_few_values(self, topic: str) -> bool:
        return all(ids.ndim == 2 and not _is_shaded(ids) for ids in self._pixels(topic)[:1] or [np.empty(0)])

    def _pixels(self, topic: str) -> list[np.ndarray]:
        return [ids for ids, _ in _readable(decode_ids, self.samples[topic])]

    def _names_ids(self, topic: str) -> bool:
        return self._bag.topics[topic] == _LABELS_TYPE and self._can_read(FORMATS["isaac_sim"]({}).add_labels, topic)

    def _can_read(self, read: Callable[[Any], Any], topic: str) -> bool:
        return bool(_readable(read, self.samples[topic]))

    def _resolve(self, topic: str) -> str:
        for name in (topic, f"/{topic}"):
            if name in self._bag.topics:
                return name
        raise InputError(f"the bag has no messages on {topic}. {self._listing()}")

    def _listing(self) -> str:
        lines = [f"{topic} ({kind})" for topic, kind in sorted(self._bag.topics.items())]
        return "\n  ".join(["The bag has:", *lines, *self._bag.damage])


def _is_shaded(pixels: np.ndarray) -> bool:
    return len(np.unique(pixels[::4, ::4])) > _MOST_CLASSES


def _readable(read: Callable[[Any], Any], messages: Iterable[Any]) -> list[Any]:
    """What `read` gives for the messages that it does not refuse."""
    results = []
    for message in messages:
        with suppress(InputError):
            results.append(read(message))
    return results
