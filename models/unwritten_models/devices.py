"""Which device torch computes on. Listing the devices imports torch, and nothing else here does."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from unwritten_corpus.errors import InputError

if TYPE_CHECKING:
    import torch

CPU = "cpu"
_EVERY_GPU = "cuda"


@dataclass(frozen=True)
class _Assignment:
    wanted: Sequence[str]
    n_threads: int


_assigned: _Assignment | None = None


def usable_devices(wanted: Sequence[str] = ()) -> list[str]:
    """Those that are wanted, with "cuda" as every GPU. By default every GPU, or else the CPU."""
    if not wanted:
        return working_gpus() or [CPU]
    names: list[str] = []
    for name in wanted:
        # With no GPU the name stays, so that whatever asks for the device says why it fails.
        names += (working_gpus() or [name]) if name == _EVERY_GPU else [name]
    return [*dict.fromkeys(names)]


def working_gpus() -> list[str]:
    """Those for which this build of torch has kernels. Asking takes none of their memory."""
    import torch

    if not torch.cuda.is_available():
        return []
    built_for = torch.cuda.get_arch_list()
    return [
        f"cuda:{index}"
        for index in range(torch.cuda.device_count())
        if _has_kernels(built_for, torch.cuda.get_device_capability(index))
    ]


def torch_device(name: str | None = None) -> "torch.device":
    """The device of that name, else the one that this step was given, else the best that works."""
    import torch

    name = name or usable_devices(_assigned.wanted if _assigned else ())[0]
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f'The device "{name}" cannot be used: {cause}. Try "cpu".') from error
    if _assigned and device.type == CPU:
        torch.set_num_threads(_assigned.n_threads)
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    return device


@contextmanager
def assigned(wanted: Sequence[str], n_threads: int) -> Iterator[None]:
    """Within this, `torch_device` gives the first usable of `wanted`. The CPU has `n_threads`."""
    global _assigned
    before, _assigned = _assigned, _Assignment(wanted, n_threads)
    try:
        yield
    finally:
        _assigned = before
        # The next step on this GPU may be another process's.
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.empty_cache()


def _has_kernels(built_for: Sequence[str], capability: tuple[int, int]) -> bool:
    """`sm_80` runs on 8.0 to 8.9, and `compute_80` on all from 8.0. AMD's builds list neither."""
    verdicts = []
    for kind, _, number in (name.partition("_") for name in built_for):
        if kind in ("sm", "compute"):
            least = divmod(int(number.rstrip("af")), 10)
            verdicts.append(
                least <= capability and (kind == "compute" or least[0] == capability[0])
            )
    return any(verdicts) or not verdicts
