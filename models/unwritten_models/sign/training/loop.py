"""Training a translator, with the checkpoint chosen on dev.

All randomness is drawn from the seed and the epoch's number, so a run that is killed and resumed
ends as an unbroken one does.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from unwritten_corpus.errors import InputError
from unwritten_corpus.progress import Progress
from unwritten_models.sign.features.store import Features, FeatureStore
from unwritten_models.sign.networks.base import END, PAD, SPECIAL_TOKENS, START
from unwritten_models.sign.settings import ModelSettings, SearchSettings, TrainingSettings
from unwritten_models.sign.training import batches
from unwritten_models.sign.training.checkpoints import Checkpoint, seed_epoch
from unwritten_models.sign.training.history import Epoch, chosen_epoch, learning_rate
from unwritten_models.sign.translator import Blueprint, Translator
from unwritten_models.sign.vocabulary import Vocabulary

Metric = Callable[[Sequence[str], Sequence[str]], float]
"""Scores hypotheses against references. Higher is better."""


@dataclass(frozen=True)
class TrainingData:
    """Sentences by clip id. There is no field for a test set."""

    store: FeatureStore
    vocabulary: Vocabulary
    train: Mapping[str, str]
    dev: Mapping[str, str]


def train(
    data: TrainingData,
    model: ModelSettings,
    settings: TrainingSettings,
    metric: Metric,
    checkpoint_path: Path | None = None,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    device: str | None = None,
) -> tuple[Translator, list[Epoch]]:
    """The translator of the best epoch on dev (with no dev clips, the last), and the history.

    The state is written to `checkpoint_path` after each epoch, and resumed from there.
    """
    trainer = _Trainer(data, model, settings, device)
    checkpoint = Checkpoint(trainer.network, trainer.optimizer, trainer.scaler, checkpoint_path)
    history = checkpoint.resume()
    progress = Progress("training clips", (settings.epochs - len(history)) * len(data.train))
    for number in range(len(history) + 1, settings.epochs + 1):
        rate = learning_rate(history, settings)
        epoch = Epoch(number, rate, trainer.run_epoch(number, rate, progress))
        if data.dev:
            epoch = replace(epoch, dev_score=metric(trainer.translate_dev(), [*data.dev.values()]))
        history.append(epoch)
        checkpoint.save(history, is_chosen=chosen_epoch(history, settings) is epoch)
        on_epoch(epoch)
    checkpoint.restore_chosen()
    return trainer.translator, history


def autocast_type(device: torch.device, is_recurrent: bool = False) -> torch.dtype | None:
    """The lower precision to train in. None on the CPU, which keeps float32.

    cuDNN runs a GRU in float16 whichever is asked for, and float16 needs its loss scaled.
    """
    if device.type != "cuda":
        return None
    return (
        torch.float16 if is_recurrent or not torch.cuda.is_bf16_supported(False) else torch.bfloat16
    )


class _Trainer:
    def __init__(
        self,
        data: TrainingData,
        model: ModelSettings,
        settings: TrainingSettings,
        device: str | None,
    ) -> None:
        self.data = data
        self.settings = settings
        stored = data.store.clips[next(iter(data.train))]
        pieces = tuple(data.vocabulary.counts)
        torch.manual_seed(settings.seed)
        blueprint = Blueprint(model, stored.widths, stored.stride, stored.dim, pieces)
        self.translator = Translator(blueprint, device)
        self.network = self.translator.network
        self.device = self.translator.device
        if model.feature_scaling == "standardize":
            self._standardize()
        if data.vocabulary.vectors is not None:
            self._start_from(torch.tensor(data.vocabulary.vectors, device=self.device))
        self.optimizer = torch.optim.AdamW(
            self.network.parameters(),
            betas=(0.9, 0.98),
            weight_decay=settings.weight_decay,
            fused=True,
        )
        self.low_precision = autocast_type(self.device, model.is_recurrent)
        self.scaler = torch.GradScaler(
            self.device.type, enabled=self.low_precision == torch.float16
        )
        number = {piece: k for k, piece in enumerate(pieces, start=len(SPECIAL_TOKENS))}
        split = data.vocabulary.split([*data.train.values()])
        self.targets = {
            name: torch.tensor([START, *(number[piece] for piece in sentence), END])
            for name, sentence in zip(data.train, split, strict=True)
        }

    def run_epoch(self, number: int, rate: float, progress: Progress) -> float:
        """The mean loss per token."""
        rng = seed_epoch(self.settings.seed, number)
        self.optimizer.param_groups[0]["lr"] = rate
        self.network.train()
        plan = batches.bucket(self._lengths(self.data.train), self.settings.batch_positions, rng)
        total = 0.0
        n_tokens = 0
        for names, features, lengths in batches.load(plan, self._read, self.device):
            loss, count = self._loss(names, features, lengths)
            if not loss.isfinite():
                raise InputError(
                    f"The loss became {loss.item()} in epoch {number}, on a batch with the clip "
                    f"{names[0]}. Lower training.learning_rate, which is {rate:g}."
                )
            self.optimizer.zero_grad()
            self.scaler.scale(loss).backward()
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.settings.clip_norm)
            self.scaler.step(self.optimizer)
            self.scaler.update()
            total += loss.item() * count
            n_tokens += count
            progress.advance(len(names), f"epoch {number}, loss {total / n_tokens:.2f}")
        if not all(parameter.isfinite().all() for parameter in self.network.parameters()):
            raise InputError(
                f"The weights stopped being finite in epoch {number}. "
                f"Lower training.learning_rate, which is {rate:g}."
            )
        return total / n_tokens

    def translate_dev(self) -> list[str]:
        lengths = self._lengths(self.data.dev)
        greedy = SearchSettings(beam=1)
        return [*self.translator.translate(lengths, self.data.store.read, greedy).values()]

    def _loss(self, names: Sequence[str], features: Tensor, lengths: Tensor) -> tuple[Tensor, int]:
        tokens = pad_sequence([self.targets[name] for name in names], True, PAD).to(self.device)
        given = tokens[:, :-1]
        wanted = tokens[:, 1:]
        real = wanted != PAD
        with torch.autocast(self.device.type, self.low_precision, self.low_precision is not None):
            hidden = self.network.decode(given, self.network.encode(features, lengths))
            logits = self.network.output(hidden[real])
        smoothing = self.settings.label_smoothing
        return F.cross_entropy(logits.float(), wanted[real], label_smoothing=smoothing), len(logits)

    def _lengths(self, sentences: Mapping[str, str]) -> dict[str, int]:
        return {name: self.data.store.clips[name].positions for name in sentences}

    def _read(self, name: str) -> Features:
        return self.translator.pick_scales(self.data.store.read(name))

    def _standardize(self) -> None:
        """Give each feature mean 0 and variance 1 over the training clips."""
        count = 0
        sums = np.zeros((2, self.translator.blueprint.feature_dim))
        for name in self.data.train:
            rows = np.concatenate(self._read(name), dtype=np.float64)
            count += len(rows)
            sums += np.array([rows.sum(0), (rows**2).sum(0)])
        mean = sums[0] / count
        variance = (sums[1] / count - mean**2).clip(min=0)
        # The floor keeps a feature that hardly varies in training from swamping the rest later.
        floor = 0.01 * variance.mean() + 1e-12
        self.network.feature_mean.copy_(torch.from_numpy(mean))
        self.network.feature_scale.copy_(torch.from_numpy((variance + floor) ** -0.5))

    def _start_from(self, vectors: Tensor) -> None:
        embeddings = self.network.tokens.weight.data[len(SPECIAL_TOKENS) :]
        if embeddings.shape != vectors.shape:
            raise InputError(
                f"The pretrained vectors have {vectors.shape[1]} dimensions and model.decoder_dim "
                f"is {embeddings.shape[1]}. Make them the same."
            )
        embeddings.copy_(embeddings.where(vectors.isnan(), vectors))
