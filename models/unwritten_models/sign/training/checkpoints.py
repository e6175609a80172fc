"""The state of a training run between epochs."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from unwritten_corpus.errors import InputError, NewerFormatError
from unwritten_corpus.progress import log
from unwritten_models.sign.training.history import Epoch
from unwritten_models.tensor_files import load_tensors, save_tensors


def seed_epoch(seed: int, number: int) -> np.random.Generator:
    """Seed torch, and give a generator, so that an epoch does not depend on those before it."""
    rng = np.random.default_rng([seed, number])
    torch.manual_seed(int(rng.integers(2**62)))
    return rng


class Checkpoint:
    """The latest weights, the optimizer and the chosen epoch's weights, all in one file.

    `averaged`, if given, is the network that is chosen from, instead of the one that learns.
    """

    def __init__(
        self,
        network: nn.Module,
        optimizer: torch.optim.Optimizer,
        scaler: torch.GradScaler,
        path: Path | None,
        averaged: nn.Module | None = None,
    ) -> None:
        self._averaged = averaged
        self._network = network
        self._optimizer = optimizer
        self._scaler = scaler
        self._path = path
        self._chosen: dict[str, Tensor] = {}

    def resume(self) -> list[Epoch]:
        """Load the file, if there is a sound one, and give the epochs that it had done."""
        if self._path is None or not self._path.exists():
            return []
        try:
            tensors, notes = load_tensors(self._path)
        except NewerFormatError:
            raise
        except InputError as error:
            log.warning("%s Training starts again.", error)
            return []
        parts: dict[str, dict[str, Tensor]] = {}
        for name, tensor in tensors.items():
            part, _, key = name.partition("/")
            parts.setdefault(part, {})[key] = tensor.clone()
        latest = parts.pop("latest")
        averaged = parts.pop("averaged", latest)
        self._chosen = parts.pop("chosen", averaged)
        if self._averaged is not None:
            self._averaged.load_state_dict(averaged)
        self._network.load_state_dict(latest)
        moments = {int(number): state for number, state in parts.items()}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
        if notes["scaler"]:
            self._scaler.load_state_dict(notes["scaler"])
        log.info("Resuming after epoch %d.", len(notes["history"]))
        return [Epoch(**epoch) for epoch in notes["history"]]

    def save(self, history: list[Epoch], is_chosen: bool) -> None:
        latest = self._network.state_dict()
        averaged = {} if self._averaged is None else self._averaged.state_dict()
        if is_chosen:
            chosen = averaged or latest
            self._chosen = {name: tensor.to("cpu", copy=True) for name, tensor in chosen.items()}
        if self._path is not None:
            parts = {"latest": latest, "chosen": {} if is_chosen else self._chosen}
            parts["averaged"] = averaged
            parts |= self._optimizer.state_dict()["state"]
            tensors = {f"{part}/{k}": t for part, state in parts.items() for k, t in state.items()}
            notes = {"history": [*map(asdict, history)], "scaler": self._scaler.state_dict()}
            save_tensors(self._path, tensors, notes)

    def restore_chosen(self) -> None:
        kept = self._network if self._averaged is None else self._averaged
        kept.load_state_dict(self._chosen)
