"""`attr-perception demo`: starts the real node, streams a clip through it, and writes an annotated video."""

import argparse
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import cv2

from attr_perception import settings
from attr_perception.demo.street import DURATION_S, Street
from attr_perception.drawing import annotate, video_writer
from attr_perception.errors import InputError
from attr_perception.files import atomic_output
from attr_perception.inputs.intake import Intake
from attr_perception.inputs.results import from_message
from attr_perception.inputs.settings import InputSettings
from attr_perception.inputs.stamps import NS
from attr_perception.objects import Image
from attr_perception.replay.bags import Bag
from attr_perception.ros import topics
from attr_perception.ros.client import Message, frame_messages
from attr_perception.ros.play import Recording, add_recording_arguments
from attr_perception.ros.trial import DEFAULT_TYPES, trial

_RATE_HZ = 20
_PICTURE_FRAME = 22


class SyntheticClip:
    """Stands in for a Recording."""

    types = DEFAULT_TYPES

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.settings = InputSettings()
        self._street, self._hz = Street(), arguments.hz or _RATE_HZ

    def messages(self) -> Iterator[Message]:
        for number in range(round(DURATION_S * _RATE_HZ)):
            for message in frame_messages(NS + number * NS // _RATE_HZ, *self._street.frame(number / _RATE_HZ)):
                yield message._replace(time_s=number / self._hz)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, nargs="?", help="a drive of your own (default: a synthetic street)")
    parser.add_argument("--out", type=Path, default=Path("out/demo.mp4"), help="the video (default: %(default)s)")
    parser.add_argument("--picture", action="store_true", help="also write one frame, as a .jpg beside the video")
    parser.add_argument("--overwrite", action="store_true", help="replace what is at --out")
    add_recording_arguments(parser)
    settings.add_arguments(parser)
    settings.add_arguments(parser, of=InputSettings, title="a bag's inputs")


def run(arguments: argparse.Namespace) -> None:
    if not arguments.bag:
        of_bags = [
            *settings.from_arguments(arguments, InputSettings),
            "image_topic",
            "segmentation_topic",
            "labels_topic",
        ]
        settings.refuse_unused(arguments, of_bags, "without a bag")
    elif arguments.out.resolve() == arguments.bag.resolve():
        raise InputError(f"--out {arguments.out} is the bag")
    name = arguments.bag.name if arguments.bag else "synthetic clip"
    keywords = asdict(settings.Settings.from_keywords(**settings.from_arguments(arguments)))
    with ExitStack() as stack:
        video = stack.enter_context(atomic_output(arguments.out, arguments.overwrite))
        if arguments.picture:
            picture = stack.enter_context(atomic_output(arguments.out.with_suffix(".jpg"), arguments.overwrite))
        bag = stack.enter_context(Bag(arguments.bag)) if arguments.bag else None
        clip = SyntheticClip(arguments) if bag is None else Recording(bag, arguments)
        with trial(keywords | asdict(clip.settings), clip.types) as running:
            print(f"Streaming {name} through the node", flush=True)
            measurement = running.stream(clip.messages())
            answers = {answer.stamp_ns: answer for answer in running.client.answers}
        print(f"{name}: {measurement}", flush=True)
        write = stack.enter_context(video_writer(video, measurement.sent_hz))
        for number, rgb in enumerate(_annotated(clip.messages(), clip.settings, answers, name)):
            write(rgb)
            if arguments.picture and number <= _PICTURE_FRAME:
                cv2.imwrite(str(picture), rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])
    print(f"Annotated video: {arguments.out}")


def _annotated(
    messages: Iterable[Message], inputs: InputSettings, answers: Mapping[int, Message], caption: str
) -> Iterator[Image]:
    """The clip a second time, with what the node said: drawing while streaming would disturb the measurement."""
    intake = Intake(inputs, topics.IMAGE, topics.SEGMENTATION)
    add = {
        topics.IMAGE: intake.add_image,
        topics.SEGMENTATION: intake.add_segmentation,
        topics.LABELS: intake.add_labels,
    }
    pairs = (pair for message in messages for pair in add[message.topic](message.deserialize()))
    for frame in filter(None, map(intake.decode, pairs)):
        if answer := answers.get(frame.stamp_ns):
            objects = from_message(answer.deserialize()).objects
            # A bag whose time goes back can use a stamp twice.
            yield annotate(frame.rgb, objects, frame.instances if len(objects) == len(frame.instances) else (), caption)
        else:
            yield annotate(frame.rgb, (), caption=f"{caption}: not answered")
