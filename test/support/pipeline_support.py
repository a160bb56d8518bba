"""A Pipeline whose network is a rule that tests can reason about: it names the colour under the mask."""

from pathlib import Path
from unittest import mock

import numpy as np

from attr_perception.model.crops import Preprocessing
from attr_perception.model.folder import Model, Part
from attr_perception.model.heads import Calibration, Head
from attr_perception.pipeline import Instance, Pipeline
from attr_perception.taxonomy import Taxonomy

PAINTS = {"red": (220, 30, 30), "green": (30, 220, 30), "blue": (30, 30, 220)}
COLOURS = list(PAINTS)
TAXONOMY = Taxonomy(
    {
        "categories": {
            "vehicle": {
                "labels": ["car", "truck", "bus"],
                "attributes": {
                    "colour": {"values": COLOURS, "refresh_s": 0.5, "max_age_s": 2},
                    "form": {"values": ["sedan", "van", "bus"], "refresh_s": 2, "label_allows": {"bus": ["bus"]}},
                    "untaught": {"values": ["yes", "no"]},
                },
            },
            "pedestrian": {"labels": ["person"], "attributes": {"colour": {"values": COLOURS}}},
            "traffic_light": {"attributes": {"state": {"values": COLOURS, "refresh_s": 0}}},
            "traffic_sign": {
                "attributes": {
                    "type": {"values": ["speed_limit", "stop", "other"]},
                    "speed_limit": {"values": ["30", "50", "70"], "only_if": {"type": "speed_limit"}},
                }
            },
            "animal": {"attributes": {"untaught": {"values": ["yes", "no"]}}},
        }
    }
)


class ColourBackend:
    """Every attribute's three logits follow the red, green and blue of the object."""

    name = "colour"

    def __init__(self, width):
        self.width = width
        self.scenes = 0
        self.batches = []
        self.tamper = lambda logits: logits

    def encode_scene(self, inputs):
        self.scenes += 1
        return self.scenes

    def infer(self, inputs, scene):
        self.batches.append(len(inputs["crops"]))
        masks = inputs["masks"][..., None]
        colours = (inputs["crops"] * masks).sum((1, 2)) / masks.sum((1, 2))
        return self.tamper(np.tile(colours / 20, 3)[:, : self.width].astype(np.float32))


def colour_pipeline(scene_max_age_s=0.5, thresholds=None, taxonomy=TAXONOMY, **keywords):
    heads = {
        category.name: {
            name: Head(spec, Calibration(1.0, dict.fromkeys(spec.values, 0.7) | (thresholds or {})))
            for name, spec in category.attributes.items()
            if name != "untaught"
        }
        for category in taxonomy.categories.values()
    }
    part = Part("", Path(), {}, Preprocessing(16, 0.1, 16, scene_max_age_s), taxonomy, heads, {})
    model = Model(Path(), taxonomy, (part,), heads, "", {})
    with (
        mock.patch.object(Model, "load", return_value=model),
        mock.patch("attr_perception.pipeline.loaded_model.open_backend", return_value=ColourBackend(taxonomy.width)),
    ):
        return Pipeline(**{"objects_per_frame": 8} | keywords)


class Camera:
    """Paints boxes on a grey street whose pixels differ from frame to frame, as a real sensor's do."""

    def __init__(self, pipeline, size=(240, 320), rate_hz=20):
        self.pipeline, self.size, self.rate_hz = pipeline, size, rate_hz
        self.frames = 0

    @property
    def stamp(self):
        """Of the last frame."""
        return 100 + self.frames / self.rate_hz

    def picture(self, *things):
        """Each thing is (label, box, paint), where paint is a name or an RGB triple."""
        rgb = np.full((*self.size, 3), 100 + self.frames % 3, np.uint8)
        for _, (x0, y0, x1, y1), paint in things:
            rgb[max(y0, 0) : y1, max(x0, 0) : x1] = PAINTS.get(paint, paint)
        return rgb, [Instance(label, box) for label, box, _ in things]

    def show(self, *things):
        return self.send(*self.picture(*things))

    def send(self, rgb, instances):
        self.frames += 1
        return self.pipeline.process(rgb, instances, self.stamp)


def crowd(count, label="car", first=0):
    """Things of 12 px on a grid that holds 300."""
    corners = [(16 * (index % 20) + 2, 16 * (index // 20) + 2) for index in range(first, first + count)]
    return [(label, (x, y, x + 12, y + 12), COLOURS[(x + y) // 16 % 3]) for x, y in corners]


def values(result):
    return {name: attribute.value for name, attribute in result.attributes.items()}
