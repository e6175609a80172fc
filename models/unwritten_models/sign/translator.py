"""A translator: a network with all that is needed to use it, and the file that holds them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from unwritten_corpus.errors import InputError
from unwritten_corpus.outside import OutsideCode, names_code
from unwritten_corpus.progress import Progress
from unwritten_models.devices import torch_device
from unwritten_models.sign.features.store import Features
from unwritten_models.sign.networks.base import SPECIAL_TOKENS, Network
from unwritten_models.sign.networks.encoders import Scales
from unwritten_models.sign.networks.rnn import RecurrentNetwork
from unwritten_models.sign.networks.search import beam_search
from unwritten_models.sign.networks.tspnet import TSPNet
from unwritten_models.sign.settings import ModelSettings, SearchSettings
from unwritten_models.sign.tensor_files import load_tensors, save_tensors
from unwritten_models.sign.training import batches
from unwritten_models.sign.vocabulary import join

_SEARCH_POSITIONS = 4096


@dataclass(frozen=True)
class Blueprint:
    """All but the weights. `extracted_widths` are the scales of the features that it is given."""

    settings: ModelSettings
    extracted_widths: tuple[int, ...]
    stride: int
    feature_dim: int
    pieces: tuple[str, ...]

    @property
    def widths(self) -> tuple[int, ...]:
        chosen = tuple(sorted(self.settings.widths or self.extracted_widths))
        return chosen[:1] if self.settings.is_recurrent else chosen


class Translator:
    def __init__(self, blueprint: Blueprint, device: str | None = None) -> None:
        """A new network, on the best device unless one is named."""
        self.blueprint = blueprint
        self.device = torch_device(device)
        settings = blueprint.settings
        n_tokens = len(SPECIAL_TOKENS) + len(blueprint.pieces)
        scales = Scales(blueprint.widths, blueprint.stride)
        self.network: Network = (
            RecurrentNetwork(settings, blueprint.feature_dim, n_tokens)
            if settings.is_recurrent
            else TSPNet(settings, scales, blueprint.feature_dim, n_tokens)
        )
        self.network.to(self.device)

    def pick_scales(self, features: Features) -> Features:
        """The scales that this model reads, of all those extracted."""
        extracted = self.blueprint.extracted_widths
        widths = self.blueprint.widths
        return features if widths == extracted else features[:, [*map(extracted.index, widths)]]

    def translate(
        self, lengths: Mapping[str, int], read: Callable[[str], Features], search: SearchSettings
    ) -> dict[str, str]:
        """A sentence for each clip of `lengths`, which gives its number of positions."""
        self.network.eval()
        pieces = ("",) * len(SPECIAL_TOKENS) + self.blueprint.pieces
        sentences = {}
        progress = Progress("clips translated", len(lengths))
        plan = batches.bucket(lengths, _SEARCH_POSITIONS)
        loaded = batches.load(plan, lambda name: self.pick_scales(read(name)), self.device)
        for names, features, n_positions in loaded:
            hypotheses = beam_search(self.network, features, n_positions, search)
            for name, tokens in zip(names, hypotheses, strict=True):
                sentences[name] = join(pieces[token] for token in tokens)
            progress.advance(len(names))
        return {name: sentences[name] for name in lengths}

    @torch.inference_mode()
    def attention(self, features: Features) -> NDArray[np.float32] | None:
        """Inter-scale attention `(pivots, scales, positions)`, if the encoder has any."""
        if not isinstance(self.network, TSPNet):
            return None
        source = (t.to(self.device) for t in batches.pad([self.pick_scales(features)]))
        weights = self.network.eval().inter_scale_attention(*source)
        return None if weights is None else weights[0].cpu().numpy()

    def save(self, path: Path, preprocessing: Mapping[str, Any] | None = None) -> None:
        """`preprocessing` says how video became the features that the model was trained on."""
        notes: dict[str, Any] = {
            "blueprint": asdict(self.blueprint),
            "preprocessing": preprocessing,
        }
        if isinstance(encoder := self.blueprint.settings.encoder, OutsideCode):
            notes["encoder_digest"] = encoder.digest
        save_tensors(path, self.network.state_dict(), notes)

    @classmethod
    def load(
        cls, path: Path, device: str | None = None, encoders: Iterable[str] = ()
    ) -> tuple["Translator", dict[str, Any] | None]:
        """The translator, and the preprocessing that was saved with it.

        A model with a user's own encoder opens only if `encoders` names that, as `module:name`.
        """
        tensors, notes = load_tensors(path)
        if "blueprint" not in notes:
            raise InputError(f"{path}: not a translation model.")
        stored = _with_tuples(notes["blueprint"])
        chosen = _with_tuples(stored.pop("settings"))
        if names_code(chosen["encoder"]):
            chosen["encoder"] = code = _permitted(path, chosen["encoder"], encoders)
            if code.digest != notes.get("encoder_digest"):
                raise InputError(
                    f"{path}: was trained with other code than {code} has now. Restore that "
                    "code, or run the project to train again."
                )
        settings = ModelSettings(**chosen)
        with torch.random.fork_rng(devices=[]):
            translator = cls(Blueprint(settings, **stored), device)
        translator.network.load_state_dict(tensors)
        return translator, notes["preprocessing"]


def _permitted(path: Path, needed: str, encoders: Iterable[str]) -> OutsideCode:
    """A file from anywhere may name any module, so its word alone imports nothing."""
    named = next((name for name in encoders if name == needed), None)
    if named is None:
        raise InputError(
            f"{path}: this model needs the encoder {needed!r}, which is not part of Unwritten. "
            "If you trust that code, install it and name it: as model.encoder in the project "
            f"file, or with encoders=[{needed!r}] in Python."
        )
    return named if isinstance(named, OutsideCode) else OutsideCode.locate(needed, Path.cwd())


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
