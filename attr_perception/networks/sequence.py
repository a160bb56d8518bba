"""VADN's variable-length decoder (section 3.2): a GRU that names one attribute value per step."""

import torch
from torch import Tensor, nn

from attr_perception.networks.layers import CategoryLinear, one_hot
from attr_perception.taxonomy import FLAG_VALUES, Taxonomy

_FORBIDDEN = -1e4  # Finite in FP16.


class SequenceDecoder(nn.Module):
    """Tokens are the positions of the category's output vector, then `unknown`, then `end`.

    With `positives_only`, a yes/no attribute has only its `yes` token, and is `no` unless that is named.
    """

    word_vectors: Tensor
    attribute_of: Tensor
    forbidden: Tensor
    is_flag: Tensor
    is_earlier: Tensor

    def __init__(
        self, taxonomy: Taxonomy, hidden: int, word_size: int, steps: int, positives_only: bool, least_score: float
    ) -> None:
        super().__init__()
        self.least_score = least_score
        categories, self.steps = len(taxonomy.categories), steps
        self.unknown, self.end, self.token_count = taxonomy.width, taxonomy.width + 1, taxonomy.width + 2
        attribute_of = torch.full((categories, self.token_count), -1.0)
        forbidden = torch.ones(categories, self.token_count)
        forbidden[:, self.unknown :] = 0
        is_flag = torch.zeros(categories, taxonomy.width)
        for category in taxonomy.categories.values():
            for number, spec in enumerate(category.attributes.values()):
                attribute_of[category.index, spec.outputs] = number
                forbidden[category.index, spec.outputs] = 0
                if positives_only and spec.values == FLAG_VALUES:
                    is_flag[category.index, spec.outputs.start] = 1
                    forbidden[category.index, spec.outputs.start + 1] = 1
        self.register_buffer("attribute_of", attribute_of, persistent=False)
        self.register_buffer("forbidden", forbidden, persistent=False)
        self.register_buffer("is_flag", is_flag, persistent=False)
        self.register_buffer("is_earlier", torch.ones(steps, steps).triu(1), persistent=False)
        self.register_buffer("word_vectors", torch.zeros(categories, self.token_count, word_size))
        self.cell = nn.GRUCell(word_size, hidden)
        self.classifier = CategoryLinear(categories, hidden, self.token_count)

    def unroll(self, state: Tensor, category: Tensor, given: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Logits [N, steps, tokens] and the tokens fed back [N, steps]: the likeliest, or those `given`."""
        category = category.long()
        chosen = one_hot(category, len(self.forbidden))
        attribute_of, forbidden = self.attribute_of[category], self.forbidden[category]
        words = self.word_vectors.flatten(0, 1)
        all_logits, tokens = [], []
        for step in range(self.steps):
            logits = self.classifier(state, chosen).float() + _FORBIDDEN * forbidden
            token = logits.argmax(1) if given is None else given[:, step]
            all_logits.append(logits)
            tokens.append(token)
            if step + 1 < self.steps:
                # An attribute is named once.
                named = attribute_of.gather(1, token[:, None])
                forbidden = torch.maximum(forbidden, ((attribute_of == named) & (named >= 0)).float())
                state = self.cell(words[category * self.token_count + token], state)
        return torch.stack(all_logits, 1), torch.stack(tokens, 1)

    def before_end(self, tokens: Tensor) -> Tensor:
        """1 at each step up to and including the first `end`."""
        # TensorRT before 10.8 imports a cumulative sum as a loop, which a CUDA graph may not capture.
        return ((tokens == self.end).float() @ self.is_earlier < 0.5).float()

    def forward(self, state: Tensor, category: Tensor) -> Tensor:
        return self.attribute_logits(*self.unroll(state, category), category)

    def attribute_logits(self, logits: Tensor, tokens: Tensor, category: Tensor) -> Tensor:
        """What `unroll` gave, in the taxonomy's layout. An attribute that no step considered comes out uniform."""
        live = self.before_end(tokens)[:, :, None]
        scores = (logits.softmax(2) * live).amax(1)[:, : self.unknown]
        named = (one_hot(tokens.flatten(), self.unknown).unflatten(0, (-1, self.steps)) * live).amax(1)
        # A flag is above one half exactly when it was named; its `no` is the next position.
        is_flag = self.is_flag[category.long()]
        yes = (named + scores) / 2
        scores = scores + is_flag * (yes - scores) + (is_flag * (1 - yes)).roll(1, 1)
        return (scores + self.least_score).log()
