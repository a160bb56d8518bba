"""`attr-perception play`: publishes a bag's camera and segmentation to a running node, without rosbag2."""

import argparse
import logging
from pathlib import Path

from attr_perception.bags.reader import Bag
from attr_perception.bags.topics import Topics
from attr_perception.commands import flags
from attr_perception.inputs.settings import InputSettings
from attr_perception.ros.client import Client
from attr_perception.ros.play import Recording, play


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path)
    parser.add_argument("--hz", type=flags.positive, help="images a second (default: as recorded); stamps are kept")
    flags.add_topics(parser, flags.INPUT_ROLES)
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    parser.add_argument("--clock", action="store_true", help="publish the images' stamps on /clock")
    parser.add_argument("--namespace", default="", help="the node's")
    parser.add_argument("--keep-names", action="store_true", help="publish on the recorded topics, not the node's")
    parser.add_argument("--wait", type=float, default=30, help="seconds to wait for a subscriber (default: 30)")
    flags.add_settings(parser, InputSettings, "finding the topics", ("segmentation_format", "class_names"))


def run(arguments: argparse.Namespace) -> None:
    topics, inputs = Topics(**flags.given_topics(arguments)), flags.given_settings(arguments, InputSettings)
    with Bag(arguments.bag) as bag, Client(arguments.namespace) as client:
        recording = Recording(bag, topics, inputs, arguments.hz, arguments.keep_names)
        play(recording, client, arguments.wait, arguments.loop, arguments.clock)
        for damage in bag.damage:
            logging.getLogger(__name__).warning("%s", damage)
