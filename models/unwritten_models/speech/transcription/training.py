"""Training the network with CTC (Graves et al. 2006). Only one batch is in memory at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from unwritten_corpus.errors import InputError
from unwritten_corpus.progress import Progress, log
from unwritten_models.speech.transcription.augmenting import Batch, Said, augmented
from unwritten_models.speech.transcription.best_path import frames_needed, symbol_frames
from unwritten_models.speech.transcription.network import Features, Network
from unwritten_models.speech.transcription.symbols import UNSPELT
from unwritten_models.tensor_files import load_tensors, save_tensors

_EPOCHS_OF_ONE_MINUTE = 180
_MOST_EPOCHS = 50
_MOST_BATCH_FRAMES = 1500
_FEWEST_STEPS = 400
"""Batches are smaller where there would be fewer than this in all."""
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.05
_WARM_UP = 0.08
_UNSPLICED = 0.2
_LOSS_TO_SPLICE = 1.2
"""After this share of its epochs, and under this loss, a network knows where each symbol is."""
_SAMPLE_FRAMES = 40_000
_UNSPELT_LOG_PROB = -1.0

Read = Callable[[str], Features]


@dataclass(frozen=True)
class Lesson:
    name: str
    n_frames: int
    target: Sequence[int]


def n_epochs(minutes: float, effort: float) -> int:
    """The time grows as the square root of the corpus."""
    return math.ceil(effort * min(_EPOCHS_OF_ONE_MINUTE / math.sqrt(minutes), _MOST_EPOCHS))


def new_network(lessons: Sequence[Lesson], read: Read, n_symbols: int) -> Network:
    torch.manual_seed(0)
    network = Network(read(lessons[0].name).shape[1], n_symbols)
    every = -(-sum(lesson.n_frames for lesson in lessons) // _SAMPLE_FRAMES)
    network.adapt(read(lesson.name) for lesson in lessons[::every])
    return network


def train(
    network: Network,
    lessons: Sequence[Lesson],
    read: Read,
    epochs: int,
    checkpoint: Path | None = None,
    *,
    is_trained: bool = False,
) -> list[float]:
    """Returns each epoch's loss. To resume from `checkpoint` changes nothing in the result."""
    optimizer = torch.optim.AdamW(
        network.parameters(), betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True
    )
    losses, cuts = _resume(checkpoint, network, optimizer)
    n_frames = sum(lesson.n_frames for lesson in lessons)
    batch_frames = min(math.ceil(epochs * n_frames / _FEWEST_STEPS), _MOST_BATCH_FRAMES)
    top_rate = _LEARNING_RATE / 2 if is_trained else _LEARNING_RATE
    progress = Progress("epochs of the transcriber", epochs - len(losses))
    for epoch in range(len(losses), epochs):
        has_learned = epoch >= _UNSPLICED * epochs and losses[-1] < _LOSS_TO_SPLICE
        if not len(cuts) and (is_trained or has_learned):
            cuts = np.concatenate([_cuts(network, read(own.name), own.target) for own in lessons])
        by_lesson = np.split(cuts, np.cumsum([len(own.target) + 1 for own in lessons])[:-1])
        rng = np.random.default_rng([epoch, is_trained])
        torch.manual_seed(int(rng.integers(2**62)))
        batches = [*_batches(lessons, batch_frames, rng)]
        network.train()
        total = 0.0
        for number, batch in enumerate(batches):
            said = [
                Said(
                    network.centred(read(lessons[k].name)), lessons[k].target, _known(by_lesson[k])
                )
                for k in batch
            ]
            done = (epoch + (number + 0.5) / len(batches)) / epochs
            rate = top_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            total += _step(network, optimizer, augmented(said, rng), rate)
        losses.append(total / len(batches))
        if checkpoint:
            _save(checkpoint, network, optimizer, losses, cuts)
        progress.advance(note=f"loss {losses[-1]:.2f}")
    return losses


def _batches(
    lessons: Sequence[Lesson], n_frames: int, rng: np.random.Generator
) -> Iterator[list[int]]:
    order = rng.permutation(len(lessons))
    numbers = np.cumsum([lessons[k].n_frames for k in order]) // n_frames
    return (part.tolist() for part in np.split(order, 1 + np.flatnonzero(np.diff(numbers))))


def _step(network: Network, optimizer: torch.optim.Optimizer, batch: Batch, rate: float) -> float:
    log_probs = network(torch.from_numpy(batch.frames))
    # Unspelt speech is a further symbol, which fits any sound equally well.
    log_probs = functional.pad(log_probs, (0, 1), value=_UNSPELT_LOG_PROB)
    targets = torch.from_numpy(np.concatenate(batch.targets))
    targets[targets == UNSPELT] = log_probs.shape[1] - 1
    rows = torch.arange(max(batch.lengths))[:, None] + torch.tensor(batch.starts)
    loss = functional.ctc_loss(
        functional.embedding(rows.clamp(max=len(log_probs) - 1), log_probs),
        targets,
        torch.tensor(batch.lengths),
        torch.tensor([len(target) for target in batch.targets]),
        reduction="sum",
    ) / len(targets)
    optimizer.param_groups[0]["lr"] = rate
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
    optimizer.step()
    return loss.item()


def _cuts(network: Network, features: Features, target: Sequence[int]) -> NDArray[np.int32]:
    """Midway between the symbols, or zeros where the text does not say what all the sound is."""
    if UNSPELT in target or frames_needed(target) > len(features):
        return np.zeros(len(target) + 1, np.int32)
    frames = symbol_frames(network.log_probs(features), target)
    return np.array([0, *(frames[:-1, 1] + frames[1:, 0]) // 2, len(features)], np.int32)


def _known(cuts: NDArray[np.int32]) -> NDArray[np.int32]:
    return cuts if cuts.any() else cuts[:0]


def _save(
    path: Path,
    network: Network,
    optimizer: torch.optim.Optimizer,
    losses: Sequence[float],
    cuts: NDArray[np.int32],
) -> None:
    parts = {"network": network.state_dict(), **optimizer.state_dict()["state"]}
    tensors = {f"{part}/{key}": own for part, state in parts.items() for key, own in state.items()}
    save_tensors(path, {**tensors, "lessons/cuts": torch.from_numpy(cuts)}, {"losses": losses})


def _resume(
    path: Path | None, network: Network, optimizer: torch.optim.Optimizer
) -> tuple[list[float], NDArray[np.int32]]:
    afresh: tuple[list[float], NDArray[np.int32]] = [], np.empty(0, np.int32)
    if not (path and path.exists()):
        return afresh
    try:
        tensors, notes = load_tensors(path)
    except InputError as error:
        log.warning("%s Training starts again.", error)
        return afresh
    parts: dict[str, dict[str, Tensor]] = {}
    for name, tensor in tensors.items():
        part, _, key = name.partition("/")
        parts.setdefault(part, {})[key] = tensor.clone()
    network.load_state_dict(parts.pop("network"))
    cuts = parts.pop("lessons")["cuts"].numpy()
    moments = {int(number): state for number, state in parts.items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    log.info("Resuming after epoch %d.", len(notes["losses"]))
    return notes["losses"], cuts
