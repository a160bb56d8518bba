"""An object detector or instance segmenter of the transformers library, by name or folder."""

from typing import Any

import cv2
import numpy as np
import torch
import transformers

from attr_perception.errors import InputError
from attr_perception.objects import Image, Instance, masked_instance

_MASK_SIDE = 640


class HuggingFaceDetector:
    """Only safetensors are loaded, and no code of the model's own."""

    def __init__(self, name: str, least_score: float) -> None:
        self._least_score, self._device = least_score, "cuda" if torch.cuda.is_available() else "cpu"
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            self._gives_masks = any("Segmentation" in each for each in config.architectures or ())
            kind: Any = (
                transformers.AutoModelForUniversalSegmentation
                if self._gives_masks
                else transformers.AutoModelForObjectDetection
            )
            self._model = kind.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
            self._processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"--detect {name}: not a detector or instance segmenter that can be loaded: {cause}"
            ) from error
        self._model.to(self._device).eval()
        self._names: dict[int, str] = config.id2label
        self.labels = list(self._names.values())

    @torch.inference_mode()
    def detect(self, rgb: Image) -> list[Instance]:
        inputs = self._processor(
            images=np.ascontiguousarray(rgb), input_data_format="channels_last", return_tensors="pt"
        )
        outputs = self._model(**inputs.to(self._device))
        if self._gives_masks:
            return self._masked(outputs, rgb)
        (found,) = self._processor.post_process_object_detection(outputs, self._least_score, [rgb.shape[:2]])
        rows = zip(*(found[name].tolist() for name in ("labels", "boxes", "scores")), strict=True)
        return [Instance(self._names[label], tuple(box), score=score) for label, box, score in rows]

    def _masked(self, outputs: Any, rgb: Image) -> list[Instance]:
        # At the frame's own size, a hundred masks would take gigabytes.
        size = [max(round(side * min(_MASK_SIDE / max(rgb.shape), 1)), 1) for side in rgb.shape[:2]]
        (found,) = self._processor.post_process_instance_segmentation(outputs, self._least_score, target_sizes=[size])
        if not found["segments_info"]:
            return []
        small = found["segmentation"].cpu().numpy().astype(np.float32)
        ids = cv2.resize(small, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        instances = (
            masked_instance(self._names[each["label_id"]], ids == each["id"], each["score"])
            for each in found["segments_info"]
        )
        return [each for each in instances if each]
