"""A frozen image encoder, SigLIP 2 or DINOv2, with its embeddings kept on disk."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer, logging

from attr_perception.errors import InputError
from attr_perception.networks.layers import Normalise
from attr_perception.objects import Image, Instance

GREY = 128
OBJECT_SHARE = 200 / 224
_DINO_SIZE = 112

Vector = NDArray[Any]


def cut_out(rgb: Image, instance: Instance, size: int) -> Image:
    """The object alone on a grey square: shown its surroundings, a teacher describes whatever hides it."""
    x0, y0, x1, y1 = instance.box
    crop = rgb[int(y0) : int(np.ceil(y1)), int(x0) : int(np.ceil(x1))].copy()
    if instance.mask is not None:
        crop[~instance.mask] = GREY
    scale = size * OBJECT_SHARE / max(crop.shape[:2])
    height, width = (max(round(side * scale), 1) for side in crop.shape[:2])
    top, left = (size - height) // 2, (size - width) // 2
    square = np.full((size, size, 3), GREY, np.uint8)
    interpolation = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    square[top : top + height, left : left + width] = cv2.resize(crop, (width, height), interpolation=interpolation)
    return square


class Encoder:
    """Pictures, and with SigLIP also texts, as unit vectors."""

    def __init__(self, name: str, cache: Path, needs_text: bool) -> None:
        self._name, self._cache = name, cache
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        # bfloat16 is three times as fast on a processor that has it, and far slower on one that does not.
        self._dtype = torch.bfloat16 if self._device == "cuda" or torch.cpu._is_avx512_bf16_supported() else torch.float
        # The published configuration draws warnings about token ids that the model does not use.
        logging.set_verbosity_error()
        try:
            self._model = AutoModel.from_pretrained(name, dtype=self._dtype, use_safetensors=True)
            self._is_siglip = self._model.config.model_type == "siglip"
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name) if self._is_siglip else None
        except (OSError, ValueError) as error:
            raise InputError(f"teacher {name} cannot be loaded: {error}") from error
        if not self._is_siglip and (needs_text or self._model.config.model_type != "dinov2"):
            raise InputError(
                f"teacher {name} is not a SigLIP or fixed-resolution SigLIP 2 model, nor DINOv2 with examples"
            )
        self._model.to(self._device).eval().requires_grad_(False)
        self.size: int = self._model.config.vision_config.image_size if self._is_siglip else _DINO_SIZE
        self._prompts: dict[str, Vector] = {}

    def embed(self, pictures: Sequence[Image]) -> list[Vector]:
        """Cached by the pixels, so that no change to the input can bring back a stale embedding."""
        keys = [hashlib.sha256(self._name.encode() + picture.tobytes()).digest() for picture in pictures]
        try:
            with closing(sqlite3.connect(self._cache)) as cache, cache:
                cache.execute("create table if not exists embeddings (key blob primary key, vector blob)")
                known = dict(
                    row for key in keys for row in cache.execute("select * from embeddings where key=?", [key])
                )
                if missing := {key: picture for key, picture in zip(keys, pictures, strict=True) if key not in known}:
                    vectors = self._encode(torch.from_numpy(np.stack(list(missing.values()))))
                    known |= {key: vector.tobytes() for key, vector in zip(missing, vectors, strict=True)}
                    cache.executemany("insert or ignore into embeddings values (?, ?)", known.items())
        except sqlite3.Error as error:
            raise InputError(f"{self._cache}: the cache cannot be used: {error}") from error
        return [np.frombuffer(known[key], np.float32) for key in keys]

    def likeness(self, embedding: Vector, text: str) -> float:
        """A logit, on SigLIP's own scale."""
        return float(embedding @ self._text(text)) * float(self._model.logit_scale.exp())

    def _encode(self, pictures: torch.Tensor) -> Vector:
        pixels = pictures.permute(0, 3, 1, 2) / 127.5 - 1 if self._is_siglip else Normalise()(pictures)
        network = self._model.vision_model if self._is_siglip else self._model
        return _unit(network(pixel_values=pixels.to(self._device, self._dtype)))

    def _text(self, text: str) -> Vector:
        if text not in self._prompts:
            # SigLIP was trained on lower-case text padded to the full length.
            length = self._model.config.text_config.max_position_embeddings
            tokens = self._tokenizer(text.lower(), padding="max_length", truncation=True, max_length=length)
            ids = torch.tensor([tokens["input_ids"]], device=self._device)
            self._prompts[text] = _unit(self._model.text_model(input_ids=ids))[0]
        return self._prompts[text]


def _unit(output: Any) -> Vector:
    return torch.nn.functional.normalize(output.pooler_output.float()).cpu().numpy()
