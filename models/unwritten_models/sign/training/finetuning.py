"""Fine-tuning I3D to tell isolated signs apart, as the TSPNet authors did on WLASL."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from unwritten_corpus.errors import InputError
from unwritten_corpus.progress import Progress
from unwritten_models.devices import torch_device
from unwritten_models.sign.i3d.network import InceptionI3d
from unwritten_models.sign.settings import FinetuningSettings
from unwritten_models.sign.training.checkpoints import Checkpoint, seed_epoch
from unwritten_models.sign.training.history import Epoch, best_epoch
from unwritten_models.sign.training.loop import autocast_type


class Finetuner:
    """`read` gives a clip's frames `(frames, height, width, 3)`, in the weights' channel order.

    The network is `start` with a new head for `signs`. Batch-norm statistics stay as they were:
    a few clips at a time would estimate them badly.
    """

    def __init__(
        self,
        start: InceptionI3d,
        signs: Sequence[str],
        read: Callable[[str], NDArray[np.uint8]],
        settings: FinetuningSettings,
    ) -> None:
        self._classes = {sign: k for k, sign in enumerate(signs)}
        self._read = read
        self._settings = settings
        self._device = torch_device()
        torch.manual_seed(settings.seed)
        self.network = InceptionI3d(len(signs))
        trunk = {k: t for k, t in start.state_dict().items() if not k.startswith("logits.")}
        self.network.load_state_dict(trunk, strict=False)
        self.network.to(self._device)
        head = [p for name, p in self.network.named_parameters() if name.startswith("logits.")]
        rest = [p for name, p in self.network.named_parameters() if not name.startswith("logits.")]
        # The head starts from nothing, so it learns faster than the trunk, which it would upset.
        self._optimizer = torch.optim.Adam(rest, settings.learning_rate)
        self._optimizer.add_param_group({"params": head, "lr": 10 * settings.learning_rate})
        self._low_precision = autocast_type(self._device)
        self._scaler = torch.GradScaler(
            self._device.type, enabled=self._low_precision == torch.float16
        )

    def fit(
        self, train: Mapping[str, str], dev: Mapping[str, str], checkpoint_path: Path | None = None
    ) -> list[Epoch]:
        """Both map clip ids to signs. The network ends as it was at its best accuracy on dev."""
        checkpoint = Checkpoint(self.network, self._optimizer, self._scaler, checkpoint_path)
        history = checkpoint.resume()
        progress = Progress("training clips", (self._settings.epochs - len(history)) * len(train))
        for number in range(len(history) + 1, self._settings.epochs + 1):
            epoch = Epoch(
                number, self._settings.learning_rate, self._epoch(number, train, progress)
            )
            history.append(replace(epoch, dev_score=self.accuracy(dev)) if dev else epoch)
            checkpoint.save(history, is_chosen=best_epoch(history) is history[-1])
        checkpoint.restore_chosen()
        return history

    @torch.no_grad()
    def accuracy(self, signs: Mapping[str, str]) -> float:
        """The percentage of clips whose middle window gets their sign."""
        self.network.eval()
        right = 0
        for video, classes in self._batches(signs, dict.fromkeys(signs, 0.5)):
            right += int((self.network(video).argmax(dim=1) == classes).sum())
        return 100 * right / len(signs)

    def _epoch(self, number: int, signs: Mapping[str, str], progress: Progress) -> float:
        rng = seed_epoch(self._settings.seed, number)
        names = list(signs)
        self.network.train()
        for module in self.network.modules():
            if isinstance(module, nn.BatchNorm3d):
                module.eval()
        places = {names[k]: rng.random() for k in rng.permutation(len(names))}
        total = 0.0
        low = self._low_precision
        for video, classes in self._batches(signs, places):
            with torch.autocast(self._device.type, low, low is not None):
                loss = nn.functional.cross_entropy(self.network(video), classes)
            if not loss.isfinite():
                raise InputError(
                    f"The loss became {loss.item()} in epoch {number}. "
                    "Lower finetune.learning_rate."
                )
            self._optimizer.zero_grad()
            self._scaler.scale(loss).backward()
            self._scaler.step(self._optimizer)
            self._scaler.update()
            total += loss.item() * len(classes)
            progress.advance(len(classes), f"epoch {number}")
        return total / len(names)

    def _batches(
        self, signs: Mapping[str, str], places: Mapping[str, float]
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """A window from each clip of `places`, which says from 0 to 1 where in the clip it lies."""
        names = list(places)
        width = self._settings.frames
        size = self._settings.batch_clips

        def window(name: str) -> NDArray[np.uint8]:
            frames = self._read(name)
            first = round(places[name] * max(len(frames) - width, 0))
            return frames[np.arange(first, first + width).clip(max=len(frames) - 1)]

        with ThreadPoolExecutor() as decoders:
            for batch in (names[k : k + size] for k in range(0, len(names), size)):
                windows = np.stack(list(decoders.map(window, batch)))
                pixels = torch.from_numpy(windows).to(self._device)
                classes = [self._classes.get(signs[name], -1) for name in batch]
                yield (
                    pixels.permute(0, 4, 1, 2, 3) / 127.5 - 1,
                    torch.tensor(classes, device=self._device),
                )
