"""Traffic signs as a camera sees them."""

from collections.abc import Sequence

from attr_perception.training.generate.camera import SIGN, Backgrounds, Sample, Stage
from attr_perception.training.generate.dice import Dice
from attr_perception.training.generate.lettering import Lettering
from attr_perception.training.generate.other_signs import OtherFaces
from attr_perception.training.generate.sign_faces import Faces

TYPES = {
    "speed_limit": 40,
    "stop": 3,
    "yield": 3,
    "no_entry": 3,
    "no_vehicles": 2.5,
    "no_overtaking": 4,
    "priority_road": 2.5,
    "warning": 6,
    "mandatory": 5,
    "end_of_restriction": 5,
    "other": 26,
}
# Signs whose type or number rests on a detail cannot be told apart when as small as the rest.
SMALLEST = {"speed_limit": 14, "no_overtaking": 13, "other": 13}


def sign_sample(speeds: Sequence[str], lettering: Lettering, backgrounds: Backgrounds, dice: Dice) -> Sample:
    def face(kind: str) -> Faces:
        faces = (OtherFaces if kind == "other" else Faces)(speeds, lettering, dice)
        faces.draw(kind)
        return faces

    kind = dice.weighted(TYPES)
    subject = face(kind).drawing
    width, height = subject.surface.width, subject.surface.height
    pixels = dice.scale(SMALLEST.get(kind, 12), 40) if dice.chance(0.7) else dice.scale(30, 72)
    stage = Stage(subject, pixels * width / min(width, height, 2), dice.weighted({0.05: 3, 0.18: 1}), backgrounds, dice)
    stage.mount(dice.uniform(0.1, 0.25), [way for way, share in (((0, 1), 0.8), ((0, -1), 0.2)) if dice.chance(share)])
    light = dice.uniform(0.25, 0.6) if dice.chance(0.2) else dice.uniform(0.6, 1.25)
    for side in (-1, 1):
        if dice.chance(0.16):
            other = face(dice.weighted(TYPES)).drawing
            stage.place(other, (0, side * ((height + other.surface.height) / 2 + dice.uniform(0, 0.2))), light)
    ambient = dice.scale(*dice.weighted({(0.6, 1.5): 6.5, (0.25, 0.6): 2.5, (0.13, 0.25): 1}))
    if dice.chance(0.1):
        # In headlights.
        ambient, light = 0.2, dice.uniform(2, 6)
    if kind == "other" and dice.chance(0.15):
        coverage = stage.project(subject.surface.pixels, width)[..., 3]
    else:
        coverage = stage.place(subject, light=max(light, 0.1 / ambient), power=dice.scale(0.6, 2))
    return stage.photograph(SIGN, coverage, subject.attributes, ambient)
