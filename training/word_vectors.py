"""A vector for each attribute value, from a GloVe file or a sentence-transformers model."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from attr_perception.errors import InputError
from attr_perception.taxonomy import FLAG_VALUES, Taxonomy


def word_vectors(taxonomy: Taxonomy, source: str) -> NDArray[np.float32]:
    """Unit vectors [categories, taxonomy.width, size]; zeros where GloVe knows no word of a value."""
    phrases = {}
    for category in taxonomy.categories.values():
        for spec in category.attributes.values():
            for position, value in enumerate(spec.values, spec.outputs.start):
                text = spec.name if (spec.values, value) == (FLAG_VALUES, "yes") else f"{spec.name} {value}"
                words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", text).lower())
                phrases[category.index, position] = words
    wanted = list(phrases.values())
    vectors = _glove(Path(source), wanted) if source.endswith(".txt") else _sentences(source, wanted)
    table = np.zeros((len(taxonomy.categories), taxonomy.width, vectors.shape[1]), np.float32)
    table[tuple(np.array(list(phrases)).T)] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return table


def _glove(path: Path, phrases: list[list[str]]) -> NDArray[np.float32]:
    wanted = {word for words in phrases for word in words}
    found = {}
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for line in lines:
                word, _, numbers = line.partition(" ")
                if word in wanted:
                    found[word] = np.array(numbers.split(), np.float32)
        if not found:
            raise ValueError("it has no word of the taxonomy")
        zero = np.zeros_like(np.stack(list(found.values()))[0])
    except ValueError as error:
        raise InputError(f"{path}: cannot be used as GloVe vectors: {error}") from error
    return np.stack([sum((found.get(word, zero) for word in words), zero) for words in phrases])


def _sentences(model: str, phrases: list[list[str]]) -> NDArray[np.float32]:
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(model, device="cpu", model_kwargs={"use_safetensors": True})
    return np.asarray(encoder.encode([" ".join(words) for words in phrases], show_progress_bar=False))
