"""The I3D features of every window of many clips, with each distinct slice computed once."""

import copy
from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import get_args

import numpy as np
import torch
from numpy.typing import NDArray

from unwritten_corpus.errors import InputError
from unwritten_corpus.progress import log
from unwritten_models.cores import n_cores
from unwritten_models.devices import torch_device
from unwritten_models.sign.i3d.layers import Step, Tables, Trunk
from unwritten_models.sign.i3d.network import FEATURE_DIM, InceptionI3d
from unwritten_models.sign.i3d.plan import ChunkPlan, join, plan_chunk
from unwritten_models.sign.i3d.prefetch import prefetched
from unwritten_models.sign.i3d.tables import ListTable, Pool, TensorTable, upload
from unwritten_models.sign.i3d.windows import WindowRule, Windows

Frame = NDArray[np.uint8]
Features = NDArray[np.float32]

PRECISIONS = {"float32": torch.float32, "float16": torch.float16}

# A chunk is sized by the pixels under its windows. This is one position at the paper's settings.
_POSITION_PIXELS = (9 + 12 + 16) * 224 * 224
_CHUNK_PIXELS = 4 * _POSITION_PIXELS
_BATCH_PIXELS = 32 * _POSITION_PIXELS
_MAX_POSITIONS = 128
_STEPS_PER_CHUNK = 4
# Up to this frame size, a call for each slice costs more than gathering them does.
_SMALL_FRAME_PIXELS = 64 * 64


@dataclass
class _Clip:
    """A clip that is being read. `frames` starts at the first frame of `position`."""

    index: int
    frames: list[Frame] = field(default_factory=list)
    position: int = 0
    ended: bool = False

    def after(self, n_positions: int, stride: int) -> "_Clip":
        frames = self.frames[n_positions * stride :]
        return _Clip(self.index, frames, self.position + n_positions, self.ended)


class Extractor:
    """Gives what `network.features` gives for each window, in a fraction of the time.

    A window of each width starts at every `stride`-th frame, and `window_rule` says which frames
    it has. The weights are copied, so later changes to `network` have no effect.

    `device` defaults to CUDA if there is one, and `precision` is "float32" or "float16".
    `batched` lets a chunk span clips, and is the default anywhere but on the CPU. Without it, a
    clip's features do not depend on the other clips in a single bit. `chunk_positions` is how many
    positions are computed at once; by default it follows from the frame size.
    """

    def __init__(
        self,
        network: InceptionI3d,
        widths: Sequence[int] = (8, 12, 16),
        stride: int = 2,
        device: str | None = None,
        precision: str = "float32",
        *,
        window_rule: WindowRule = "tspnet",
        batched: bool | None = None,
        chunk_positions: int | None = None,
    ) -> None:
        if not widths or min(widths) < 1 or stride < 1:
            raise InputError(f"Widths and stride must be 1 or more, not {widths} and {stride}.")
        if precision not in PRECISIONS:
            raise InputError(f'The precision must be "float32" or "float16", not "{precision}".')
        if window_rule not in get_args(WindowRule):
            raise InputError(f'The rule must be "tspnet" or "full-width", not "{window_rule}".')
        if chunk_positions is not None and chunk_positions < 1:
            raise InputError(f"chunk_positions must be 1 or more, not {chunk_positions}.")
        self.widths = tuple(widths)
        self.stride = stride
        self.precision = precision
        self.device = torch_device(device)
        self.chunk_positions = chunk_positions
        self._batched = self.device.type != "cpu" if batched is None else batched
        self._windows = Windows(self.widths, stride, window_rule)
        # A long stride counts too, since the frames that it skips are held.
        self._position_frames = max(sum(self._windows.lengths), 4 * stride)
        self._pool = Pool()
        self._trunk = Trunk(network, self.device, PRECISIONS[precision])

    def extract(self, clips: Iterable[Iterable[Frame]]) -> Generator[tuple[int, Features]]:
        """Yield each clip's index with blocks of `(positions, widths, 1024)`, in order.

        A clip is a stream of `(height, width, 3)` frames. N frames give ceil(N / stride) positions.
        Streams are read ahead in threads, several at a time. If one raises, all the clips before
        it are yielded first.
        """
        tables: list[Tables] = []
        n_threads, capacity = (min(n_cores(), 8) + 1, 128) if self._batched else (2, 32)
        waiting: deque[_Clip] = deque()
        with closing(prefetched(clips, n_threads, capacity)) as streams:
            for flush in self._read(streams, waiting):
                yield from self._drain(waiting, tables, flush)

    def _read(self, streams: Iterable[Iterable[Frame]], waiting: deque[_Clip]) -> Iterator[bool]:
        """Add frames to `waiting`. After each, yield whether to finish the clips that are there."""
        try:
            for index, stream in enumerate(streams):
                clip = _Clip(index)
                for frame in stream:
                    _check(frame, clip)
                    if not clip.frames:
                        yield bool(waiting) and waiting[-1].frames[0].shape != frame.shape
                        waiting.append(clip)
                    clip.frames.append(frame)
                    yield False
                clip.ended = True
                yield not self._batched
        except Exception:
            if waiting and not waiting[-1].ended:
                waiting.pop()
            yield True
            raise
        yield True

    def _drain(
        self, waiting: deque[_Clip], tables: list[Tables], flush: bool
    ) -> Iterator[tuple[int, Features]]:
        """Compute every full chunk that is ready, and with `flush` the rest as well."""
        while waiting:
            size = self._chunk_size(waiting[0].frames[0])
            chunk = []
            room = size
            for clip in waiting:
                if n_positions := min(self._n_ready(clip), room):
                    chunk.append((clip, n_positions))
                    room -= n_positions
            if room and not flush:
                return
            try:
                features = self._compute(chunk, tables)
            except torch.OutOfMemoryError:
                if not self._batched or size - room == 1:
                    raise
                self.chunk_positions = (size - room) // 2
                log.warning(
                    "Out of memory: going on with %d positions at a time", self.chunk_positions
                )
                continue
            for clip, n_positions in chunk:
                del clip.frames[: n_positions * self.stride]
                clip.position += n_positions
                if not clip.frames:
                    waiting.popleft()
                yield clip.index, features[:n_positions]
                features = features[n_positions:]

    def _chunk_size(self, frame: Frame) -> int:
        """In positions."""
        budget = _BATCH_PIXELS if self._batched else _CHUNK_PIXELS
        pixels = frame.shape[0] * frame.shape[1] * self._position_frames
        return self.chunk_positions or min(max(budget // pixels, 1), _MAX_POSITIONS)

    def _n_ready(self, clip: _Clip) -> int:
        """How many positions can be planned without knowing more of the clip."""
        if clip.ended:
            return -(-len(clip.frames) // self.stride)
        # A frame always stays behind, so a clip is without frames only when it is done.
        needed = max(self._windows.horizon(1), self.stride + 1)
        return max((len(clip.frames) - needed) // self.stride + 1, 0)

    def _compute(self, chunk: list[tuple[_Clip, int]], tables: list[Tables]) -> Features:
        """Features `(positions, widths, 1024)`. If this fails when batched, `tables` is intact."""
        clip, n_positions = chunk[0]
        working = (
            [_snapshot(layer_tables) for layer_tables in tables]
            if clip.position
            else self._new_tables(clip)
        )
        with torch.inference_mode(), true_float32(self.device):
            if self._batched:
                steps = [self._step(chunk)]
                plans = steps[0][1]
            else:
                size = -(-self._chunk_size(clip.frames[0]) // _STEPS_PER_CHUNK)
                steps = [
                    self._step([(clip.after(done, self.stride), min(size, n_positions - done))])
                    for done in range(0, n_positions, size)
                ]
                plans = self._plan(clip, n_positions).layers
            features = self._trunk(steps, plans, working).cpu().numpy()
        if not np.isfinite(features).all():
            mend = 'the precision "float32"' if self.precision == "float16" else "other weights"
            raise InputError(f"These I3D weights overflow in {self.precision}. Use {mend}.")
        tables[:] = working
        return features.reshape(-1, len(self.widths), FEATURE_DIM)

    def _new_tables(self, clip: _Clip) -> list[Tables]:
        height, width, _ = clip.frames[0].shape
        gather = self._batched or height * width <= _SMALL_FRAME_PIXELS
        table = TensorTable if gather else partial(ListTable, self._pool)
        return [defaultdict(table) for _ in range(len(self._trunk.timings) + 1)]

    def _plan(self, clip: _Clip, n_positions: int) -> ChunkPlan:
        timings = self._trunk.timings
        return plan_chunk(timings, self._windows, clip.position, n_positions, len(clip.frames))

    def _step(self, chunk: list[tuple[_Clip, int]]) -> Step:
        plans = [(clip, self._plan(clip, n_positions)) for clip, n_positions in chunk]
        frames = np.array([clip.frames[i] for clip, plan in plans for i in plan.frames], np.uint8)
        return upload(frames, self.device), join([plan.layers for _, plan in plans])


def true_float32(device: torch.device) -> AbstractContextManager[None]:
    """Stops cuDNN from rounding float32 to TF32's 10 bits, as it does by default."""
    if device.type != "cuda":
        return nullcontext()
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)


def _check(frame: Frame, clip: _Clip) -> None:
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
        given = f"{frame.dtype} {frame.shape}"
        raise ValueError(f"Clip {clip.index}: frames must be uint8 (H, W, 3), not {given}.")
    if clip.frames and frame.shape != clip.frames[0].shape:
        shapes = f"{clip.frames[0].shape} to {frame.shape}"
        raise ValueError(f"Clip {clip.index}: frames change size, from {shapes}.")


def _snapshot(tables: Tables) -> Tables:
    return defaultdict(tables.default_factory, {k: copy.copy(t) for k, t in tables.items()})
