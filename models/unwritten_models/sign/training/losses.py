"""What training minimises: the decoder's loss, and those of the heads on the pivots."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unwritten_models.sign.networks import likelihoods
from unwritten_models.sign.networks.base import PAD, Network
from unwritten_models.sign.settings import ModelSettings, TrainingSettings

_WORD_HEAD_LOSS = 0.5


class GlossHead(nn.Module):
    """CTC on the glosses teaches the pivots what each sign is. Only training uses it."""

    def __init__(self, glosses: Mapping[str, str], dim: int) -> None:
        super().__init__()
        signs = sorted({sign for text in glosses.values() for sign in text.split()})
        number = {sign: k for k, sign in enumerate(signs, start=1)}
        self._labels = {name: [number[s] for s in text.split()] for name, text in glosses.items()}
        self.output = nn.Linear(dim, len(signs) + 1)

    def forward(self, names: Sequence[str], pivots: Tensor, lengths: Tensor) -> Tensor:
        """The summed loss. A sign competes only with those of its batch, which is far cheaper."""
        rows = [k for k, name in enumerate(names) if self._labels.get(name)]
        if not rows:
            return pivots.new_zeros(())
        labels = [self._labels[names[k]] for k in rows]
        in_batch = sorted({0}.union(*labels))
        place = {label: k for k, label in enumerate(in_batch)}
        logits = F.linear(pivots[rows], self.output.weight[in_batch], self.output.bias[in_batch])
        targets = [[place[label] for label in sentence] for sentence in labels]
        return -likelihoods.in_order(logits, lengths[rows], targets).sum()


class Objective:
    def __init__(
        self,
        network: Network,
        gloss_head: GlossHead | None,
        targets: Mapping[str, Sequence[int]],
        settings: tuple[ModelSettings, TrainingSettings],
        low_precision: torch.dtype | None,
    ) -> None:
        self._network = network
        self._gloss_head = gloss_head
        self._targets = targets
        self._model, self._training = settings
        self._low_precision = low_precision

    def __call__(
        self, names: Sequence[str], features: Tensor, lengths: Tensor
    ) -> tuple[Tensor, int]:
        """The loss per token of a batch, and the number of tokens."""
        network = self._network
        sentences = [self._targets[name] for name in names]
        tokens = likelihoods.padded(sentences, features.device)
        wanted = tokens[:, 1:]
        real = wanted != PAD
        with self._autocast(features, enabled=not self._training.float32_encoder):
            state, pivots = network.encode_with_pivots(features, lengths)
        with self._autocast(features, enabled=True):
            logits = network.output(network.decode(tokens[:, :-1], state)[real])
        smoothing = self._training.label_smoothing
        loss = F.cross_entropy(logits.float(), wanted[real], label_smoothing=smoothing)
        if pivots is not None and network.word_head is not None:
            words = self._word_loss(network.word_head, pivots.float(), lengths, sentences)
            loss = loss + _WORD_HEAD_LOSS * words / len(logits)
        if pivots is not None and self._gloss_head is not None:
            glosses = self._gloss_head(names, pivots.float(), lengths)
            loss = loss + self._training.gloss_loss * glosses / len(logits)
        return loss, len(logits)

    def _word_loss(
        self, head: nn.Linear, pivots: Tensor, lengths: Tensor, sentences: likelihoods.Sentences
    ) -> Tensor:
        if self._model.word_head == "ctc":
            return -likelihoods.in_order(head(pivots), lengths, sentences).sum()
        logits = likelihoods.bag_logits(head, pivots, lengths)
        return -likelihoods.in_any_order(logits, sentences, self._training.label_smoothing).sum()

    def _autocast(self, features: Tensor, enabled: bool) -> torch.autocast:
        enabled = enabled and self._low_precision is not None
        return torch.autocast(features.device.type, self._low_precision, enabled)
