"""A taxonomy's `from_track`: attributes that no picture shows, but a track does. docs/training.md explains the keys."""

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, PositiveFloat

from attr_perception.schema import Section, Share, fold


class MotionSpec(Section):
    """Whether an object moves over the ground."""

    VALUES: ClassVar[tuple[Literal["moving", "still"], ...]] = ("moving", "still")

    kind: Literal["motion"]
    moving_m_s: PositiveFloat
    height_m: PositiveFloat
    height_spread: PositiveFloat = 0.07
    heights_m: Annotated[
        dict[str, PositiveFloat], AfterValidator(lambda heights: {fold(name): each for name, each in heights.items()})
    ] = {}
    min_confidence: dict[Literal["moving", "still"], Share] = {"moving": 0.75, "still": 0.95}
    informs: str = ""


class FlashingSpec(Section):
    """Whether a lamp goes on and off."""

    kind: Literal["flashing"]
    of: str


TrackSpec = Annotated[MotionSpec | FlashingSpec, Field(discriminator="kind")]
