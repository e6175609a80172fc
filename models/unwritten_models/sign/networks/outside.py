"""An encoder from a user's own package."""

from torch import Tensor, nn

from unwritten_corpus.errors import InputError
from unwritten_corpus.outside import OutsideCode
from unwritten_models.sign.networks.encoders import Scales
from unwritten_models.sign.settings import ModelSettings


class OutsideEncoder(nn.Module):
    """Builds the user's module, checks what it returns, and names it when it fails."""

    def __init__(self, code: OutsideCode, settings: ModelSettings, scales: Scales) -> None:
        super().__init__()
        self.code = code
        with code.blamed():
            module = code.load()(settings, scales)
        if not isinstance(module, nn.Module):
            kind = type(module).__name__
            raise InputError(f"The encoder {code} must give a torch.nn.Module, not a {kind}.")
        self.module = module

    def forward(self, segments: Tensor, real: Tensor) -> Tensor:
        with self.code.blamed():
            pivots = self.module(segments, real)
        batch, _, positions, dim = segments.shape
        given = tuple(pivots.shape) if isinstance(pivots, Tensor) else type(pivots).__name__
        if given != (batch, positions, dim):
            raise InputError(
                f"The encoder {self.code} must return a tensor (batch, positions, dim), here "
                f"{batch, positions, dim}. It returned {given}."
            )
        return pivots
