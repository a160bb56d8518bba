import numpy as np
import pytest
import torch
from torch import nn
from training_support import TAXONOMY

from attr_perception.backends.selection import open_backend
from attr_perception.errors import InputError
from attr_perception.model.crops import object_inputs, scene_inputs
from attr_perception.model.folder import Model
from attr_perception.networks.building import build_network, load_network
from attr_perception.networks.gating import GatedPooling, resize
from attr_perception.networks.informed import informed_convolution
from attr_perception.networks.vadn import roi_align
from attr_perception.objects import Instance
from attr_perception.taxonomy import Taxonomy, street_taxonomy
from attr_perception.training.export.folder import Trained, write_model

DISCS = Taxonomy(TAXONOMY)
EVERY_NETWORK = [(name, preset) for name in ("glidenet", "vadn") for preset in ("realtime", "paper")]


def untrained(name, preset, **changes):
    torch.manual_seed(0)
    network = build_network({"name": name, "preset": preset, **changes}, DISCS, pretrained=False)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):  # timm starts residual branches at zero, which would hide leaks
            nn.init.uniform_(module.weight, 0.3, 0.8)
            nn.init.normal_(module.bias, std=0.1)
    return network.eval()


def street(preprocessing, count, categories=2):
    rng = np.random.default_rng(0)
    rgb = np.kron(rng.integers(0, 256, (20, 30, 3)), np.ones((8, 8, 1))).astype(np.uint8)
    masks = [rng.random((40, 50)) < 0.6, None, np.arange(2000).reshape(40, 50) == 1025]
    instances = [Instance("", (20 * n, 9 * n, 20 * n + 50, 9 * n + 40), masks[n % 3]) for n in range(count)]
    scene = scene_inputs(rgb, [instance.box for instance in instances], preprocessing)
    return scene, object_inputs(rgb, instances, np.arange(count) % categories, preprocessing)


@torch.no_grad()
def read(network, scene, objects, rows=slice(None)):
    features = network.scene(**{name: torch.from_numpy(array) for name, array in scene.items()})
    return network.objects(**{name: torch.from_numpy(array[rows]) for name, array in objects.items()}, **features)


@pytest.mark.parametrize(("kernel", "stride"), [(1, 1), (1, 2), (3, 1), (3, 2), (7, 2)])
def test_all_ones_mask_gives_an_ordinary_convolution_away_from_the_border(kernel, stride):
    convolution, image = nn.Conv2d(3, 4, kernel, stride, kernel // 2, bias=False), torch.randn(2, 3, 20, 20)
    output, mask = informed_convolution(convolution, image, torch.ones(2, 1, 20, 20))
    torch.testing.assert_close(output[..., 2:-2, 2:-2], convolution(image)[..., 2:-2, 2:-2])
    torch.testing.assert_close(mask[..., 2:-2, 2:-2], torch.ones_like(mask[..., 2:-2, 2:-2]))


def test_informed_convolution_follows_equations_16_and_17():
    convolution, image = nn.Conv2d(1, 1, 3, bias=False), torch.rand(1, 1, 3, 3)
    mask = torch.tensor([[[[1, 0.5, 0], [0, 0, 0], [0, 0, 1]]]])
    output, next_mask = informed_convolution(convolution, image, mask)
    assert output.item() == pytest.approx((9 / 2.5 * convolution.weight * image * mask).sum().item(), abs=1e-6)
    assert next_mask.item() == pytest.approx(2.5 / 9)
    assert informed_convolution(convolution, image, 0 * mask)[0].item() == 0


@pytest.mark.parametrize("preset", ["realtime", "paper"])
@torch.no_grad()
def test_pixels_outside_the_mask_cannot_change_the_intrinsic_features(preset):
    network = untrained("glidenet", preset)
    objects = street(network.preprocessing, 1)[1]
    crops, masks = torch.from_numpy(objects["crops"]), torch.from_numpy(objects["masks"])
    before = network.extract(crops, masks)
    after = network.extract(torch.where(masks[..., None] > 0, crops, 255 - crops), masks)
    assert all(
        torch.equal(*levels) and levels[0].any() for levels in zip(before["intrinsic"], after["intrinsic"], strict=True)
    )
    assert not torch.equal(before["local"][0], after["local"][0])


@pytest.mark.parametrize(("name", "preset"), EVERY_NETWORK)
def test_an_objects_result_does_not_depend_on_its_batch(name, preset):
    network = untrained(name, preset, scene_size=64)
    scene, objects = street(network.preprocessing, 3)
    alone = torch.cat([read(network, scene, objects, slice(row, row + 1)) for row in range(3)])
    torch.testing.assert_close(read(network, scene, objects), alone, atol=1e-4, rtol=1e-4)


def test_shrinking_the_gate_equals_upsampling_the_features():
    shapes = [(12, 8), (6, 4), (3, 2)]
    levels, gate = [torch.randn(2, 5, *shape) for shape in shapes], torch.rand(2, 3, 12, 8)
    literal = sum((resize(level, (12, 8)) * gate[:, n : n + 1]).mean((2, 3)) for n, level in enumerate(levels))
    pooled = GatedPooling((12, 8), shapes)(torch.cat([level.flatten(2) for level in levels], 2), gate)
    torch.testing.assert_close(pooled, literal)


@torch.no_grad()
def test_paper_configuration_has_the_shapes_of_tables_6_to_9():
    network = untrained("glidenet", "paper")
    description = network.descriptor(torch.ones(1, 1, 224, 224), torch.ones(1, 2) / 2)
    assert description.shape == (1, 128, 224, 224)
    assert [gate(description).shape for gate in network.gates.values()] == [(1, 3, 28, 28)] * 3
    assert [tuple(network.reduce[layer].weight.shape) for layer in (0, 2)] == [(512, 768), (256, 512)]
    assert (network.category_estimator.in_features, network.head_hidden.shape[1]) == (768, 128)


def test_roi_align_agrees_with_torchvision():
    from torchvision.ops import roi_align as reference

    features, boxes = torch.randn(1, 4, 16, 16), torch.tensor([[0.1, 0.2, 0.6, 0.9], [0.5, 0.5, 0.7, 0.6]])
    torch.testing.assert_close(roi_align(features, boxes, 3), reference(features, [boxes * 16], 3, 1, 1, aligned=True))


@pytest.mark.parametrize("part", [*Model.load("glidenet").parts, *Model.load("vadn").parts], ids=lambda part: part.name)
def test_shipped_graphs_match_their_weights_within_a_thousandth_in_probability(part):
    scene, objects = street(part.preprocessing, 9, len(part.taxonomy.categories))
    backend = open_backend(part, "onnxruntime")
    ours, reference = (
        backend.infer(objects, backend.encode_scene(scene)),
        read(load_network(part), scene, objects).numpy(),
    )
    for name, heads in part.heads.items():
        rows = objects["category"] == part.taxonomy.categories[name].index
        for head in heads.values():
            np.testing.assert_allclose(head.probabilities(ours[rows]), head.probabilities(reference[rows]), atol=1e-3)


@pytest.mark.parametrize("name", ["glidenet", "vadn"])
def test_paper_configuration_exports_and_compiles(name, tmp_path):
    from attr_perception.cli import main

    network = untrained(name, "paper", scene_size=64)
    write_model({"": Trained(network)}, DISCS, tmp_path / "model")
    scene, objects = street(network.preprocessing, 2)
    backend = open_backend(Model.load(tmp_path / "model").parts[0], "onnxruntime")
    np.testing.assert_allclose(
        backend.infer(objects, backend.encode_scene(scene)), read(network, scene, objects), atol=1e-3
    )
    assert b"site-packages" not in (tmp_path / "model" / "objects.onnx").read_bytes()
    assert main(["compile", "--model", str(tmp_path / "model"), "--out", str(tmp_path / "engines")]) == 0


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ({"name": "glide"}, "glide"),
        ({"crop_sise": 64}, "crop_sise"),
        ({"local": {"backbone": "hf-hub:someone/model"}}, "not a location"),
    ],
)
def test_a_wrong_description_is_refused_by_name(description, cause):
    with pytest.raises(InputError, match=cause):
        build_network(description, DISCS, pretrained=False)


def test_vadn_can_be_sure_of_one_among_many_values():
    taxonomy = street_taxonomy()
    decoder, sign = build_network({"name": "vadn"}, taxonomy, False).decoder, taxonomy.categories["traffic_sign"]
    speeds = sign.attributes["speed_limit"].outputs
    steps = torch.full((1, decoder.steps, decoder.token_count), -100.0)
    steps[:, :, speeds.start] = 0
    logits = decoder.attribute_logits(steps, steps.argmax(2), torch.tensor([sign.index]))
    assert (logits[0, speeds] / 1.2).softmax(0)[0] > 0.999
