"""`attr-perception demo`: starts the real node, streams a clip through it, and writes an annotated video."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from attr_perception.bags.reader import Bag
from attr_perception.bags.topics import Topics
from attr_perception.commands import flags
from attr_perception.files import atomic_output, require_free
from attr_perception.inputs.settings import InputSettings
from attr_perception.pipeline.settings import Settings
from attr_perception.ros.demo import SyntheticClip, film
from attr_perception.ros.play import Recording
from attr_perception.schema import parse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, nargs="?", help="a drive of your own (default: a synthetic street)")
    parser.add_argument("--out", type=Path, default=Path("out/demo.mp4"), help="the video (default: %(default)s)")
    parser.add_argument("--picture", action="store_true", help="also write one frame, as a .jpg beside the video")
    parser.add_argument("--overwrite", action="store_true", help="replace what is at --out")
    parser.add_argument("--hz", type=flags.positive, help="images a second (default: as recorded); stamps are kept")
    flags.add_topics(parser, flags.INPUT_ROLES)
    flags.add_settings(parser, Settings, "pipeline")
    flags.add_settings(parser, InputSettings, "a bag's inputs")


def run(arguments: argparse.Namespace) -> None:
    settings, path = parse(Settings, flags.given_settings(arguments, Settings)), arguments.bag
    require_free(arguments.out, arguments.overwrite, [path] if path else [], is_folder=False)
    with ExitStack() as stack:
        video = stack.enter_context(atomic_output(arguments.out, arguments.overwrite))
        still = atomic_output(arguments.out.with_suffix(".jpg"), arguments.overwrite)
        picture = stack.enter_context(still) if arguments.picture else None
        if path:
            topics, inputs = Topics(**flags.given_topics(arguments)), flags.given_settings(arguments, InputSettings)
            recording = Recording(stack.enter_context(Bag(path)), topics, inputs, arguments.hz)
            film(recording, path.name, settings, video, picture)
        else:
            flags.refuse_unused(arguments, [*InputSettings.model_fields, *flags.INPUT_ROLES], "without a bag")
            film(SyntheticClip(arguments.hz), "synthetic clip", settings, video, picture)
    print(f"Annotated video: {arguments.out}")
