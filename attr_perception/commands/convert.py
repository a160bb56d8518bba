"""`attr-perception convert`: a bag with images, segmentation and ground truth from a public dataset."""

import argparse
from pathlib import Path

from tqdm import tqdm

from attr_perception.bags.clips import write_clips
from attr_perception.bags.footage import footage_at
from attr_perception.bags.reader import METADATA
from attr_perception.bags.writer import CLIP_TOPICS, files_of_bag
from attr_perception.commands.flags import refuse_unused
from attr_perception.datasets.kitti import kitti_clips
from attr_perception.datasets.scalabel import read_scalabel
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, require_free, require_ours


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a KITTI MOTS folder (it has instances_txt), or a Scalabel JSON file")
    parser.add_argument("--out", type=Path, required=True, help="the bag's folder")
    parser.add_argument("--sequence", nargs="+", help="KITTI MOTS: the sequences to take, such as 0000")
    parser.add_argument("--images", type=Path, help="Scalabel: the images' folder (default: `images` near the file)")
    parser.add_argument("--overwrite", action="store_true", help="replace a bag at --out")


def run(arguments: argparse.Namespace) -> None:
    source, out = arguments.source, arguments.out
    if source.is_file() and footage_at(source, None):
        raise InputError(f"{source} is a video, which needs no converting: use `replay --detect`")
    require_free(out, arguments.overwrite, [source], is_folder=True)
    refuse_unused(arguments, ["images" if source.is_dir() else "sequence"], f"on {source}")
    require_ours(out, [METADATA], _earlier_files(out))
    frames = kitti_clips(source, arguments.sequence) if source.is_dir() else read_scalabel(source, arguments.images)
    with atomic_output(out, arguments.overwrite, _earlier_files) as draft:
        count = write_clips(draft, tqdm(frames, unit=" frames", disable=None))
        if not count:
            raise InputError(f"{source}: has no frames")
    print(f"{out}: {count} frames")


def _earlier_files(folder: Path) -> list[str]:
    return files_of_bag(folder, CLIP_TOPICS)
