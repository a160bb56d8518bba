import random
from types import SimpleNamespace

import pytest
from inputs_support import EPOCH_NS, PERIOD_NS, header, intake_for

from attr_perception.stamps import header_ns

MS = 1_000_000


def feed(intake, events):
    """Events are ("i" or "s", stamp); returns the stamps of the pairs."""
    adders = {"i": intake.add_image, "s": intake.add_segmentation}
    pairs = [pair for kind, stamp in events for pair in adders[kind](SimpleNamespace(header=header(stamp)))]
    return [(header_ns(pair.image), header_ns(pair.segmentation)) for pair in pairs]


def stamps(count, start=EPOCH_NS):
    return [start + number * PERIOD_NS for number in range(count)]


def in_step(images, masks):
    return [event for both in zip(images, masks, strict=True) for event in zip("is", both, strict=True)]


def shuffled_together(rng, images, masks):
    streams = {"i": iter(images), "s": iter(masks)}
    order = rng.sample(["i"] * len(images) + ["s"] * len(masks), len(images) + len(masks))
    return [(kind, next(streams[kind])) for kind in order]


@pytest.mark.parametrize("seed", range(60))
def test_every_frame_with_both_messages_pairs_and_the_rest_is_counted_in_any_order_of_arrival(seed):
    rng = random.Random(seed)
    images = [stamp for stamp in stamps(18) if rng.random() < 0.8]
    masks = {stamp: stamp + rng.choice([0, rng.randint(-9 * MS, 9 * MS)]) for stamp in stamps(18) if rng.random() < 0.8}
    intake = intake_for()
    pairs = feed(intake, shuffled_together(rng, images, masks.values()))
    pairs += [tuple(map(header_ns, pair[:2])) for pair in intake.finish()]
    assert pairs == [(stamp, masks[stamp]) for stamp in images if stamp in masks]
    assert intake.drops.counts.total() + intake.pairer.unmasked == len(images) + len(masks) - 2 * len(pairs)


@pytest.mark.parametrize("seed", range(60))
def test_any_stamps_at_all_leave_no_message_uncounted_and_no_pair_past_the_tolerance(seed):
    rng = random.Random(seed)
    events = [(rng.choice("is"), rng.randrange(8) * 7 * MS) for _ in range(80)]
    intake = intake_for(pairing_queue=3)
    pairs = feed(intake, events)
    assert all(abs(image - mask) <= 10 * MS for image, mask in pairs)
    assert 2 * (len(pairs) + len(intake.finish())) + intake.drops.counts.total() + intake.pairer.unmasked == len(events)


def test_a_wide_tolerance_still_waits_for_the_right_image():
    events = in_step(stamps(5), stamps(5, EPOCH_NS + PERIOD_NS))
    assert feed(intake_for(pairing_tolerance_s=0.2), events) == [(stamp, stamp) for stamp in stamps(5)[1:]]


@pytest.mark.parametrize("lag", [0, 2])
def test_pairing_goes_on_when_a_bag_loops(lag):
    images, masks = [("i", stamp) for stamp in stamps(6) * 2], [("s", stamp) for stamp in stamps(6) * 2]
    events = images[:lag] + [event for both in zip(images[lag:], masks, strict=False) for event in both]
    pairs = feed(intake_for(), events + masks[len(masks) - lag :])
    assert [image for image, _ in pairs] == stamps(6 - lag) + stamps(6)


def test_an_image_from_before_a_jump_is_not_paired_after_it():
    intake = intake_for()
    assert feed(intake, [("s", 9 * PERIOD_NS), ("i", PERIOD_NS), ("s", PERIOD_NS), ("s", 2 * PERIOD_NS)]) == []
    assert intake.drops.counts == {"time went back": 2}


def lagging(order, lag):
    images, masks = [("i", stamp) for stamp in order], [("s", stamp) for stamp in order]
    return (
        images[:lag]
        + [event for both in zip(images[lag:], masks, strict=False) for event in both]
        + masks[len(masks) - lag :]
    )


@pytest.mark.parametrize("lag", [0, 6])
@pytest.mark.parametrize("by", [1, 2, 10])
def test_a_late_frame_costs_that_frame(lag, by):
    order = stamps(40)
    late = order.pop(15)
    pairs = feed(intake_for(), lagging([*order[: 15 + by], late, *order[15 + by :]], lag))
    assert [image for image, _ in pairs] == order


@pytest.mark.parametrize("lag", [0, 6])
@pytest.mark.parametrize("wrong", [0, EPOCH_NS - 9 * 10**9, stamps(40)[3], EPOCH_NS + 900 * 10**9])
def test_one_wrong_stamp_costs_no_other_frame(lag, wrong):
    order = stamps(40)
    pairs = feed(intake_for(), lagging([*order[:15], wrong, *order[15:]], lag))
    assert [image for image, _ in pairs if image <= order[-1]] == order


def test_a_clock_that_steps_back_a_little_costs_a_few_frames():
    order = stamps(30) + stamps(30, stamps(30)[15] + MS)
    assert len(feed(intake_for(), lagging(order, 0))) == 57


def test_a_loop_that_starts_before_the_first_frame_heard_loses_nothing():
    order = stamps(40)[25:] + stamps(40)
    assert [image for image, _ in feed(intake_for(), lagging(order, 0))] == order


@pytest.mark.parametrize(("rate_hz", "lag"), [(20, 20), (20, 39), (60, 100), (1, 15)])
def test_masks_may_be_two_seconds_late_at_any_rate(rate_hz, lag):
    order = [EPOCH_NS + number * 10**9 // rate_hz for number in range(200)]
    assert len(feed(intake_for(), lagging(order, lag))) == 200


def test_waiting_images_are_bounded_in_memory():
    intake = intake_for()
    for stamp in range(EPOCH_NS, EPOCH_NS + 100 * MS, MS):
        intake.add_image(SimpleNamespace(header=header(stamp), data=range(16 << 20)))
    assert intake.drops.counts == {"image with no segmentation": 100 - 32}


def test_a_simulation_may_start_at_zero():
    assert feed(intake_for(), in_step(stamps(3, 0), stamps(3, 0))) == [(stamp, stamp) for stamp in stamps(3, 0)]


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([], "no image has arrived on /camera; no segmentation has arrived on /masks"),
        ([("i", stamp) for stamp in stamps(3)], "no segmentation has arrived on /masks"),
        (in_step([0] * 3, [0] * 3), "/camera has zero stamps"),
        (in_step(stamps(3), [0] * 3), "/masks has zero stamps"),
        (in_step(stamps(9), stamps(9, EPOCH_NS + 20 * MS)), "offset of /masks from /camera is +0.020 s"),
        (in_step(stamps(9), stamps(9, EPOCH_NS - 3600 * 10**9)), "is -3600.000 s"),
        (in_step(stamps(90), stamps(90, EPOCH_NS - 50 * PERIOD_NS)), "than pairing_queue (by default 2 s)"),
    ],
)
def test_no_pair_is_explained(events, cause):
    intake = intake_for()
    assert feed(intake, events) == []
    assert cause in intake.diagnosis(60)


def test_a_topic_that_falls_silent_is_named(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 100.0)
    monkeypatch.setattr("attr_perception.inputs.pairing.time", clock)
    intake = intake_for()
    feed(intake, in_step(stamps(2), stamps(2)))
    assert intake.diagnosis(1) is None
    clock.monotonic = lambda: 101.5
    feed(intake, [("s", stamps(3)[-1])])
    assert intake.diagnosis(1) == "no image has arrived on /camera for 1.5 s"


def test_a_known_offset_is_taken_out():
    images, masks = stamps(4), stamps(4, EPOCH_NS + 70 * MS)
    assert feed(intake_for(segmentation_offset_s=0.07), in_step(images, masks)) == list(zip(images, masks, strict=True))


def test_a_silent_segmenter_builds_no_backlog():
    intake = intake_for(pairing_queue=5)
    feed(intake, [("i", stamp) for stamp in stamps(100)])
    assert intake.drops.counts == {"image with no segmentation": 95}
