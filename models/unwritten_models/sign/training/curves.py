"""Training curves that TensorBoard shows while a run goes on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from unwritten_models.sign.training.history import Epoch


@contextmanager
def live_curves(folder: Path) -> Iterator[Callable[[Epoch], None]]:
    """Gives a function that adds an epoch to the curves in `folder`."""
    from torch.utils.tensorboard import SummaryWriter

    def draw(epoch: Epoch) -> None:
        for name, value in asdict(epoch).items():
            if name != "epoch" and value is not None:
                writer.add_scalar(name, value, epoch.epoch)
        writer.flush()

    with SummaryWriter(str(folder)) as writer:
        yield draw
