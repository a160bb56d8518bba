import random
from types import SimpleNamespace

import pytest
from inputs_support import EPOCH_NS, PERIOD_NS, header, intake_for

from attr_perception.inputs.pacing import Pacer
from attr_perception.pipeline.api import Turn
from attr_perception.pipeline.settings import Settings
from attr_perception.stamps import header_ns

MS = 1_000_000


def run(has_mask, late=3, frames=60, intake=None, takes=lambda: True, **settings):
    """The number and turn of each job."""
    pacer, jobs = Pacer(intake or intake_for(), Settings(**settings), keeps_all=False), []
    for number in range(frames):
        pacer.add_image(SimpleNamespace(header=header(EPOCH_NS + number * PERIOD_NS)))
        if number >= late and has_mask(number - late):
            pacer.add_segmentation(SimpleNamespace(header=header(EPOCH_NS + (number - late) * PERIOD_NS)))
        jobs += pacer.take() if takes() else []
    return [((header_ns(job.pair.image) - EPOCH_NS) // PERIOD_NS, job.turn) for job in jobs]


def answered(jobs):
    return [number for number, turn in jobs if turn is not Turn.CORRECT]


@pytest.mark.parametrize("late", [0, 3])
def test_a_segmenter_that_keeps_up_is_answered_in_pairs_even_if_it_loses_a_mask(late):
    assert run(lambda number: number != 30, late) == [(n, Turn.PAIR) for n in range(60 - late) if n != 30]


def test_a_slow_segmenter_is_answered_at_the_cameras_rate_and_nothing_is_dropped():
    intake = intake_for()
    jobs = run(lambda number: number % 4 == 0, intake=intake)
    assert answered(jobs) == [0, 4, *range(8, 60)]
    assert [number for number, turn in jobs if turn is Turn.CORRECT] == list(range(8, 57, 4))
    assert not intake.drops.counts and intake.pairer.unmasked == 42


def test_the_output_can_be_fixed():
    assert answered(run(lambda number: number % 4 == 0, output="pairs")) == list(range(0, 57, 4))
    assert answered(run(lambda number: True, output="camera")) == [0, 1, *range(4, 60)]


def test_auto_goes_back_to_pairs_once_the_segmenter_keeps_up():
    jobs = run(lambda number: number % 4 == 0 or number > 20)
    assert jobs[-10:] == [(number, Turn.PAIR) for number in range(47, 57)]


def test_a_segmenter_that_dies_is_not_covered_up():
    assert answered(run(lambda number: number in (0, 4, 8)))[-1] == 28


def test_masks_that_are_later_than_objects_are_carried_are_still_answered():
    assert answered(run(lambda number: number % 4 == 0, late=30)) == list(range(0, 30, 4))


@pytest.mark.parametrize("seed", range(40))
def test_no_image_is_answered_twice_or_out_of_order(seed):
    rng = random.Random(seed)
    share, output = rng.random(), rng.choice(["auto", "camera"])
    numbers = answered(
        run(lambda _: rng.random() < share, rng.randrange(25), takes=lambda: rng.random() < 0.7, output=output)
    )
    assert numbers == sorted(set(numbers))


@pytest.mark.parametrize(
    ("shift_ms", "arrives_first", "offset_s", "is_noticed"),
    [
        (lambda rng: rng.uniform(1, 49), False, 0, True),
        (lambda rng: 4, False, 0, True),
        (lambda rng: 4, False, 0.004, False),
        (lambda rng: 0, True, 0, False),
        (lambda rng: -150 + rng.uniform(-4, 4), False, 0, False),
    ],
)
def test_masks_stamped_on_publication_are_noticed(shift_ms, arrives_first, offset_s, is_noticed):
    intake, rng = intake_for(segmentation_offset_s=offset_s), random.Random(0)
    for stamp_ns in range(EPOCH_NS, EPOCH_NS + 60 * PERIOD_NS, PERIOD_NS):
        steps = [(intake.add_image, stamp_ns), (intake.add_segmentation, stamp_ns + round(shift_ms(rng) * MS))]
        for add, stamp in steps[:: -1 if arrives_first else 1]:
            add(SimpleNamespace(header=header(stamp)))
    assert bool(intake.restamping.finding) == is_noticed
