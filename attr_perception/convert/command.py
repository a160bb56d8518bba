"""`attr-perception convert`: a bag with images, segmentation and ground truth from a public dataset."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from attr_perception.convert.clips import ClipFrame
from attr_perception.convert.kitti import kitti_sequences, read_kitti
from attr_perception.convert.scalabel import read_scalabel
from attr_perception.convert.writer import IMAGE_TOPIC, SEGMENTATION_TOPIC, TRUTH_TOPIC, files_of_bag, write_bag
from attr_perception.errors import InputError
from attr_perception.files import atomic_output, require_free, require_ours
from attr_perception.inputs.results import ONE_OF, Result
from attr_perception.inputs.stamps import NS
from attr_perception.objects import Attribute, ObjectAttributes
from attr_perception.replay.bags import METADATA
from attr_perception.settings import refuse_unused
from attr_perception.taxonomy import street_taxonomy

# A stamp of zero looks like an unset header.
_START_NS = NS
# Between two clips, long enough for every track and result to expire.
_PAUSE_NS = 15 * NS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a KITTI MOTS folder (it has instances_txt), or a Scalabel JSON file")
    parser.add_argument("--out", type=Path, required=True, help="the bag's folder")
    parser.add_argument("--sequence", nargs="+", help="KITTI MOTS: the sequences to take, such as 0000")
    parser.add_argument("--images", type=Path, help="Scalabel: the images' folder (default: `images` near the file)")
    parser.add_argument("--overwrite", action="store_true", help="replace a bag at --out")


def run(arguments: argparse.Namespace) -> None:
    source, out = arguments.source, arguments.out
    if source.resolve().is_relative_to(out.resolve()) or out.is_file():
        raise InputError(f"--out {out} holds the input or is a file; choose a new folder")
    refuse_unused(arguments, ["images" if source.is_dir() else "sequence"], f"on {source}")
    if (out / METADATA).exists():
        require_free(out, arguments.overwrite)
        require_ours(out, [METADATA], _earlier_files(out))
    frames = _kitti_frames(source, arguments.sequence) if source.is_dir() else read_scalabel(source, arguments.images)
    with atomic_output(out, arguments.overwrite, _earlier_files) as draft:
        count = write_clips(draft, tqdm(frames, unit=" frames", disable=None))
        if not count:
            raise InputError(f"{source}: has no frames")
    print(f"{out}: {count} frames")


def write_clips(folder: Path, frames: Iterable[ClipFrame]) -> int:
    """A frame whose stamp is not later than the one before starts another clip. Returns the number of frames."""
    taxonomy = street_taxonomy()
    tracks: dict[tuple[int, int], int] = {}
    count, start_ns, last_ns = 0, _START_NS, -1
    with write_bag(folder) as bag:
        for frame in frames:
            if frame.stamp_ns <= last_ns:
                start_ns += last_ns + _PAUSE_NS
            count, last_ns, stamp_ns = count + 1, frame.stamp_ns, start_ns + frame.stamp_ns
            instances = frame.instances()
            ids = bag.write_frame(stamp_ns, frame.rgb(), instances)
            objects = []
            for record, instance, value in zip(frame.records, instances, ids, strict=True):
                if value and (category := taxonomy.category_of(record.label)):
                    track_id = tracks.setdefault((start_ns, record.id), len(tracks) + 1)
                    labels = {name: Attribute(ONE_OF.join(each), 1, 0) for name, each in record.attributes.items()}
                    objects.append(ObjectAttributes(track_id, value, category.name, instance.box, labels))
            bag.write_result(TRUTH_TOPIC, Result(stamp_ns, objects, stamp_ns))
    return count


def _earlier_files(folder: Path) -> list[str]:
    return files_of_bag(folder, (IMAGE_TOPIC, SEGMENTATION_TOPIC, TRUTH_TOPIC))


def _kitti_frames(root: Path, wanted: list[str] | None) -> Iterator[ClipFrame]:
    known = kitti_sequences(root)
    if not known:
        raise InputError(f"{root}: expected KITTI MOTS, with instances_txt/0000.txt and training/image_02/0000")
    sequences = [name.zfill(4) for name in wanted] if wanted else known
    if (not wanted and len(known) > 1) or not set(sequences) <= set(known):
        raise InputError(f"choose with --sequence; those with masks and images are {', '.join(known)}")
    return (frame for sequence in sequences for frame in read_kitti(root, sequence))
