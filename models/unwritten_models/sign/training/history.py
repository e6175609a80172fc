"""The epochs of a training run, and what is decided from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unwritten_models.sign.settings import TrainingSettings

Metric = Callable[[Sequence[str], Sequence[str]], float]
"""Scores hypotheses against references, from 0 to 100. Higher is better."""

_WARM_UP = 0.05
"""The share of the epochs over which a linear schedule's rate rises."""
_LAST_RATE = 0.05


@dataclass(frozen=True)
class Epoch:
    epoch: int
    """The number of the pass over the training clips."""
    learning_rate: float
    """The learning rate in that pass."""
    loss: float
    """The mean training loss."""
    dev_score: float | None = None
    """The score on dev, by which the checkpoint is chosen, if it was measured."""


def best_epoch(history: Sequence[Epoch]) -> Epoch:
    """Of equally good epochs the later, and so with no dev scores the last."""
    return max(reversed(history), key=lambda epoch: epoch.dev_score or 0)


def chosen_epoch(history: Sequence[Epoch], settings: TrainingSettings) -> Epoch:
    return history[-1] if settings.checkpoint == "last" else best_epoch(history)


def has_levelled_off(history: Sequence[Epoch], settings: TrainingSettings) -> bool:
    """Whether `stop_after` epochs have passed since the best score so far was first reached."""
    scores = [epoch.dev_score or 0 for epoch in history]
    if not (settings.stop_after and any(scores)):
        return False
    return len(scores) - 1 - scores.index(max(scores)) >= settings.stop_after


def learning_rate(history: Sequence[Epoch], settings: TrainingSettings, done: float = 0.5) -> float:
    """The rate when the share `done` of the next epoch is done."""
    if settings.schedule == "plateau":
        return _halved(history, settings)
    share = (len(history) + done) / settings.epochs
    return settings.learning_rate * min(share / _WARM_UP, 1 - (1 - _LAST_RATE) * share)


def _halved(history: Sequence[Epoch], settings: TrainingSettings) -> float:
    """Halved each time that `patience` epochs pass with no better dev score."""
    rate = settings.learning_rate
    best = 0.0
    waited = 0
    for epoch in history:
        # A score of 0 says that learning has not begun, not that it has levelled off.
        if epoch.dev_score and epoch.dev_score > best:
            best = epoch.dev_score
            waited = 0
        elif best:
            waited += 1
            if waited == settings.patience:
                rate /= 2
                waited = 0
    return rate
