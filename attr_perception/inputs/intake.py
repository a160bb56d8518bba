"""The way in for the node and for replay alike: messages go in, pairs come out and are decoded into frames."""

from typing import Any, NamedTuple

from attr_perception.errors import InputError
from attr_perception.inputs.drops import IMAGE, SEGMENTATION, DropLog
from attr_perception.inputs.formats import FORMATS
from attr_perception.inputs.pairing import Pair, Pairer
from attr_perception.inputs.regions import require_few
from attr_perception.inputs.restamping import Restamping
from attr_perception.inputs.scaling import fit_to_image
from attr_perception.inputs.settings import InputSettings
from attr_perception.objects import Image, Instance
from attr_perception.stamps import NS, header_ns
from attr_perception.taxonomy import Taxonomy


class DecodedFrame(NamedTuple):
    """A pair as pixels and instances."""

    stamp_ns: int
    header: Any
    """The camera image's."""
    rgb: Image
    instances: list[Instance]


class Intake:
    """Each `add_` method returns the pairs that the message completes, oldest first. Bad input is a drop."""

    def __init__(
        self,
        settings: InputSettings,
        image_topic: str,
        segmentation_topic: str,
        drops: DropLog | None = None,
        taxonomy: Taxonomy | None = None,
    ) -> None:
        self.format = FORMATS[settings.segmentation_format](settings.names_by_number())
        self.format.taxonomy = taxonomy
        self._camera = settings.camera()
        self.drops = drops or DropLog()
        self._settings = settings
        self._topics = {IMAGE: image_topic, SEGMENTATION: segmentation_topic}
        timing = (settings.pairing_tolerance_s, settings.segmentation_offset_s, settings.pairing_queue)
        self.pairer = Pairer(*timing, self._topics, self.drops)
        self.restamping = Restamping()
        self._awaiting_labels: list[Any] = []
        self.last_fault: str | None = None

    def add_image(self, message: Any) -> list[Pair]:
        self.restamping.add_image(header_ns(message))
        return self.pairer.add(IMAGE, message)

    def add_segmentation(self, message: Any) -> list[Pair]:
        self.restamping.add_mask(header_ns(message) - round(self._settings.segmentation_offset_s * NS))
        pairs = self._release()
        if self.format.awaits_labels(header_ns(message)):
            self._awaiting_labels.append(message)
            return pairs
        return pairs + self.pairer.add(SEGMENTATION, message)

    def add_labels(self, message: Any) -> list[Pair]:
        try:
            self.format.add_labels(message)
        except InputError as error:
            self.drops.add("bad labels", detail=str(error))
        return self._release()

    def on_idle(self) -> list[Pair]:
        """To be called now and then on live topics."""
        return self.pairer.on_idle()

    def finish(self) -> list[Pair]:
        """At the end of a recording: the last pairs."""
        return self._release() + self.pairer.finish()

    def decode(self, pair: Pair) -> DecodedFrame | None:
        """None if the pair cannot be used; it is then dropped with its cause."""
        stamp_ns, part = header_ns(pair.image), IMAGE
        try:
            rgb = self._camera.decode(pair.image)
            if pair.segmentation is None:
                return DecodedFrame(stamp_ns, pair.image.header, rgb, [])
            part = SEGMENTATION
            segmentation = self.format.read(pair.segmentation)
            require_few(len(segmentation.instances))
            fit, size = self._settings.segmentation_fit, self._settings.size()
            instances = fit_to_image(segmentation, (rgb.shape[1], rgb.shape[0]), fit, size)
        except InputError as error:
            self.last_fault = f"{self._topics[part]}: {error}"
            self.drops.add(f"bad {part}", stamp_ns, self.last_fault)
            return None
        self.last_fault = None
        return DecodedFrame(stamp_ns, pair.image.header, rgb, instances)

    def diagnosis(self, within_s: float = 1.0) -> str | None:
        """Why no frame is coming out; None if a pair formed in the last `within_s` seconds and none is failing."""
        return self.pairer.diagnosis(within_s) or self.last_fault

    def _release(self) -> list[Pair]:
        return self.pairer.add(SEGMENTATION, self._awaiting_labels.pop()) if self._awaiting_labels else []
