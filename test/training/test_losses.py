import math

import numpy as np
import pytest
import torch
from training_support import TAXONOMY

from attr_perception.networks.building import build_network
from attr_perception.taxonomy import Taxonomy
from attr_perception.training.export.calibration import Predictions, calibrate
from attr_perception.training.objectives.glidenet import detection_losses
from attr_perception.training.objectives.losses import AttributeLoss
from attr_perception.training.objectives.vadn import VadnObjective
from attr_perception.training.recipe import Recipe
from attr_perception.training.word_vectors import word_vectors

DISCS = Taxonomy(TAXONOMY)
FLAGS = Taxonomy({"categories": {"thing": {"flags": ["red", "brown", "wooden", "large"]}}})
RED, BROWN, WOODEN, LARGE, UNKNOWN, END = 0, 2, 4, 6, 8, 9
FIRST = torch.zeros(1, dtype=torch.long)


def loss_of(odds, allowed=(), soft=None):
    target = torch.zeros(1, 2, DISCS.width)
    target[0, 0, list(allowed)] = 1
    target[0, 1, :3] = torch.tensor(soft or [0, 0, 0])
    logits = torch.tensor([[*odds, 5, 1, 1, 7]]).log()
    return AttributeLoss(DISCS, np.ones((2, DISCS.width)), balance=0)(logits, FIRST, target).item()


def test_a_label_a_list_and_a_teachers_distribution_each_cost_their_cross_entropy():
    odds = (0.5, 0.3, 0.2)
    assert loss_of(odds, [1]) == pytest.approx(-math.log(0.3))
    assert loss_of(odds, [1, 2]) == pytest.approx(-math.log(0.5))
    assert loss_of(odds, soft=[0.5, 0.5, 0]) == pytest.approx(-(math.log(0.5) + math.log(0.3)) / 2)
    assert loss_of(odds) == 0


def test_a_perfect_detection_costs_nothing():
    grid = torch.full((1, 7, 4, 4), -30.0)
    grid[0, :, 1, 2] = torch.tensor([30, 0, 0, math.log(0.25), math.log(0.5), -30, 30])
    boxes = torch.tensor([[[0.5, 0.125, 0.75, 0.625], [0, 0, 0, 0]]])
    assert sum(detection_losses(grid, boxes, torch.tensor([[1, -1]])).values()) == pytest.approx(0, abs=1e-6)


def objective(order="similarity"):
    torch.manual_seed(0)
    network = build_network(
        {"name": "vadn", "positives_only": True, "word_size": 2, "level": 1, "hidden": 128}, FLAGS, False
    )
    for token, angle in ((RED, 0), (BROWN, 0.3), (WOODEN, 0.7), (LARGE, 2.0)):
        network.decoder.word_vectors[0, token] = torch.tensor([math.cos(angle), math.sin(angle)])
    counts = np.array([[9.0, 0, 1, 0, 5, 0, 3, 0]])
    recipe = Recipe(train=[{"path": "unused"}], order=order)
    return VadnObjective(network, AttributeLoss(FLAGS, counts, 0), counts, recipe)


def marks(tokens):
    return torch.tensor([[token in tokens for token in range(10)]])


def targets(vadn, predicted, labels):
    padded = torch.tensor([predicted + [END] * (5 - len(predicted))])
    return [tokens[0].tolist() for tokens in vadn.target_sequences(vadn.network.decoder, padded, FIRST, marks(labels))]


def test_condition_1_an_object_without_labels_costs_nothing():
    vadn = objective()
    predicted = torch.full((1, vadn.network.decoder.steps), vadn.network.decoder.end)
    assert vadn.sequence_loss(vadn.network.decoder, torch.randn(1, 128), predicted, FIRST, marks([])) == 0
    assert vadn.sequence_loss(vadn.network.decoder, torch.randn(1, 128), predicted, FIRST, marks([RED])) > 0


def test_condition_2_keeps_the_predicted_order_and_turns_extras_into_unknown():
    fed, wanted = targets(objective(), [LARGE, BROWN, RED], [RED, LARGE])
    assert (fed, wanted) == ([LARGE, BROWN, RED, END, END], [LARGE, UNKNOWN, RED, END, END])


def test_condition_3_starts_from_any_label():
    vadn = objective()
    chains = {tuple(targets(vadn, [LARGE], [RED, BROWN, WOODEN])[1][:3]) for _ in range(40)}
    assert chains == {(RED, BROWN, WOODEN), (BROWN, RED, WOODEN), (WOODEN, BROWN, RED)}


def test_condition_4_starts_from_the_first_prediction_and_goes_to_the_nearest_word():
    assert targets(objective(), [WOODEN], [RED, BROWN, WOODEN, LARGE])[1] == [WOODEN, BROWN, RED, LARGE, END]


def test_frequency_order_puts_the_rarest_first():
    assert targets(objective("frequency"), [RED], [RED, BROWN, WOODEN])[1] == [BROWN, WOODEN, RED, END, END]


@torch.no_grad()
def test_a_flag_is_yes_exactly_when_the_decoder_names_it_before_the_end():
    decoder, states = objective().network.decoder, 3 * torch.randn(50, 128)
    category = FIRST.expand(50)
    scores = decoder(states, category).view(50, 4, 2).softmax(2)[..., 0]
    for tokens, yes in zip(decoder.unroll(states, category)[1].tolist(), scores, strict=True):
        named = [token for token in tokens[: [*tokens, END].index(END)] if token != UNKNOWN]
        assert sorted(named) == (2 * (yes > 0.5).nonzero()[:, 0]).tolist()


def test_glove_vectors_are_found_by_word(tmp_path):
    (tmp_path / "glove.txt").write_bytes(b"\xef\xbb\xbfred 3 4\r\nthe 1 1\r\nwooden 0 2\r\n")
    vectors = word_vectors(FLAGS, str(tmp_path / "glove.txt"))[0]
    np.testing.assert_allclose(vectors[[RED, WOODEN, LARGE]], [[0.6, 0.8], [0, 1], [0, 0]])


def test_real_word_vectors_put_like_words_near(data):
    taxonomy = Taxonomy({"categories": {"thing": {"flags": ["two", "three", "government"]}}})
    for source in (str(data / "native/glove/vectors_50d.txt"), "sentence-transformers/all-MiniLM-L6-v2"):
        two, three, government = word_vectors(taxonomy, source)[0, ::2]
        assert two @ three > two @ government + 0.1


def test_calibration_undoes_overconfidence_and_meets_the_precision():
    rng = np.random.default_rng(0)
    margin = rng.normal(0, 3, 4000)
    is_red = rng.random(4000) < 1 / (1 + np.exp(-margin))
    logits, target = np.zeros((4000, DISCS.width), np.float32), np.zeros((4000, 2, DISCS.width), np.float32)
    logits[:, 0], target[:, 0, 0], target[:, 0, 1] = 2.5 * margin, is_red, ~is_red
    target[:, 0, 3] = rng.random(4000) < 0.5
    target[:, 0, 4], logits[:, 3] = 1 - target[:, 0, 3], margin
    counts = np.array([[9, 9, 0, 9, 9, 0, 0], [0] * 7])
    found = calibrate(
        DISCS.categories.values(),
        counts,
        [Predictions(logits, np.zeros(4000, np.int32), target, np.arange(4000).astype(str))],
    )
    assert {category: list(names) for category, names in found.items()} == {"disc": ["colour", "dot"]}
    colour = found["disc"]["colour"]
    assert colour.temperature == pytest.approx(2.5, rel=0.1)
    assert list(colour.thresholds) == ["red", "blue"]
    published = 1 / (1 + np.exp(-2.5 * np.abs(margin) / colour.temperature)) >= colour.thresholds["red"]
    assert ((margin > 0) == is_red)[published].mean() >= 0.9
    assert set(found["disc"]["dot"].thresholds.values()) == {1}
