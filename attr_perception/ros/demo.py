"""Streams a clip through a node of its own, and draws what came back."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import cv2

from attr_perception.datasets.synthetic.street import DURATION_S, Street
from attr_perception.inputs.intake import Intake
from attr_perception.inputs.pacing import Pacer
from attr_perception.inputs.pairing import Pair
from attr_perception.inputs.settings import InputSettings
from attr_perception.objects import Image
from attr_perception.outputs.drawing import annotate
from attr_perception.outputs.messages import from_message
from attr_perception.outputs.video import video_writer
from attr_perception.pipeline.api import Turn
from attr_perception.pipeline.settings import Settings
from attr_perception.ros import topics
from attr_perception.ros.client import Message, frame_messages
from attr_perception.ros.play import Recording
from attr_perception.ros.trial import DEFAULT_TYPES, Trial
from attr_perception.stamps import NS

_RATE_HZ = 20
_PICTURE_FRAME = 22


class SyntheticClip:
    """Stands in for a Recording."""

    types = DEFAULT_TYPES

    def __init__(self, hz: float | None) -> None:
        self.settings = InputSettings()
        self._street, self._hz = Street(), hz or _RATE_HZ

    def messages(self) -> Iterator[Message]:
        for number in range(round(DURATION_S * _RATE_HZ)):
            for message in frame_messages(NS + number * NS // _RATE_HZ, *self._street.frame(number / _RATE_HZ)):
                yield message._replace(time_s=number / self._hz)


def film(clip: Recording | SyntheticClip, name: str, settings: Settings, video: Path, picture: Path | None) -> None:
    with Trial(settings.model_dump() | clip.settings.model_dump(), clip.types) as running:
        print(f"Streaming {name} through the node", flush=True)
        measurement = running.stream(clip.messages())
        answers = {answer.stamp_ns: answer for answer in running.client.answers}
    print(f"{name}: {measurement}", flush=True)
    with video_writer(video, measurement.sent_hz) as write:
        for number, rgb in enumerate(_annotated(clip.messages(), clip.settings, settings, answers, name)):
            write(rgb)
            if picture and number <= _PICTURE_FRAME:
                cv2.imwrite(str(picture), rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])


def _annotated(
    messages: Iterable[Message], inputs: InputSettings, settings: Settings, answers: Mapping[int, Message], caption: str
) -> Iterator[Image]:
    """The clip a second time, with what the node said: drawing while streaming would disturb the measurement."""
    intake = Intake(inputs, topics.IMAGE, topics.SEGMENTATION)
    pacer = Pacer(intake, settings, keeps_all=True)
    add = {topics.IMAGE: pacer.add_image, topics.SEGMENTATION: pacer.add_segmentation, topics.LABELS: pacer.add_labels}

    def pairs() -> Iterator[Pair]:
        for message in (message for message in messages if message.topic in add):
            add[message.topic](message.deserialize())
            yield from (job.pair for job in pacer.take() if job.turn is not Turn.CORRECT)

    for frame in filter(None, map(intake.decode, pairs())):
        if answer := answers.get(frame.stamp_ns):
            objects = from_message(answer.deserialize()).objects
            # A bag whose time goes back can use a stamp twice.
            yield annotate(frame.rgb, objects, frame.instances if len(objects) == len(frame.instances) else (), caption)
        else:
            yield annotate(frame.rgb, (), caption=f"{caption}: not answered")
