"""Choosing among candidate translations by votes: decoder, word head, exemplars and classifiers.

A sentence's *support* is the weighted mean of the voters' log probabilities for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unwritten_models.sign.networks import likelihoods
from unwritten_models.sign.networks.base import Network, State
from unwritten_models.sign.settings import ModelSettings

Scores = NDArray[np.float64]

_LEAST_LOG_PROBABILITY = -30.0
"""No voter has a veto: exemplars, for one, may lack a word that the network knows."""
_BATCH_SENTENCES = 128


@dataclass(frozen=True)
class Encoded:
    """One view of a batch of clips."""

    state: State
    pivots: Tensor | None
    lengths: Tensor


def network_votes(
    network: Network,
    settings: ModelSettings,
    view: Encoded,
    candidates: Sequence[Sequence[Sequence[int]]],
) -> list[Scores]:
    """For each clip, `(candidates, 2)`: the log probabilities of the decoder and the word head."""
    counts = [len(sentences) for sentences in candidates]
    sentences = [sentence for of_clip in candidates for sentence in of_clip]
    clips = torch.tensor(np.repeat(np.arange(len(counts)), counts), device=view.lengths.device)
    votes = np.zeros((len(sentences), 2))
    for start in range(0, len(sentences), _BATCH_SENTENCES):
        part = slice(start, start + _BATCH_SENTENCES)
        rows = clips[part]
        state = State([t[rows] for t in view.state.sources], [t[rows] for t in view.state.beams])
        votes[part, 0] = likelihoods.by_decoder(network, state, sentences[part]).cpu().numpy()
        if settings.word_head_vote and network.word_head is not None and view.pivots is not None:
            pivots, lengths = view.pivots[rows], view.lengths[rows]
            if settings.word_head == "ctc":
                log_p = likelihoods.in_order(network.word_head(pivots), lengths, sentences[part])
                too_long = [_n_steps(sentence) for sentence in sentences[part]]
                log_p[lengths.new_tensor(too_long) > lengths] = _LEAST_LOG_PROBABILITY
            else:
                logits = likelihoods.bag_logits(network.word_head, pivots, lengths)
                log_p = likelihoods.in_any_order(logits, sentences[part])
            votes[part, 1] = log_p.cpu().numpy()
    return np.split(votes, np.cumsum(counts)[:-1])


def support(
    votes: Scores,
    path_costs: NDArray[np.float32] | None,
    by_classifiers: Scores | None,
    settings: ModelSettings,
) -> Scores:
    """`votes` is from `network_votes`, and `path_costs` from the exemplars, if there are any."""
    head_vote = 0 if settings.word_head == "none" else settings.word_head_vote
    total: Scores = votes[:, 0] + head_vote * votes[:, 1]
    weight = 1 + head_vote
    if path_costs is not None and np.isfinite(path_costs).any():
        log_p = (-path_costs - np.logaddexp.reduce(-path_costs)).clip(min=_LEAST_LOG_PROBABILITY)
        total += settings.exemplar_vote * log_p
        weight += settings.exemplar_vote
    if by_classifiers is not None:
        total += settings.classifier_vote * by_classifiers.clip(min=_LEAST_LOG_PROBABILITY)
        weight += settings.classifier_vote
    return total / weight


def confidence(sentence_support: float, sentence: Sequence[int]) -> float:
    """The geometric mean of the probabilities of the tokens, the end among them."""
    return float(np.exp(min(0, sentence_support) / (len(sentence) + 1)))


def _n_steps(sentence: Sequence[int]) -> int:
    """CTC needs a blank between two equal tokens."""
    return len(sentence) + int((np.diff(sentence) == 0).sum())
