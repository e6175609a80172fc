"""The I3D extractor against the per-window network, in PyTorch and in ONNX Runtime.

    python benchmarks/features.py [--json] [--threads N] [--device cuda] [--precision float16]

Reads `data/` in UNWRITTEN_TEST_DATA (default: ../shared). All three start from decoded frames of
one PHOENIX clip. The extractor does the whole clip. The baselines cost the same for every frame of
a window, so they do a sample, in whichever batch size and memory layout suits them best. The three
take turns, and each is given its best round.
"""

import argparse
import copy
import importlib.util
import io
import json
import os
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from unwritten_corpus.media.video import read_frames
from unwritten_models.sign.i3d import onednn
from unwritten_models.sign.i3d.extractor import PRECISIONS, Extractor, true_float32
from unwritten_models.sign.i3d.layers import Tables, Trunk
from unwritten_models.sign.i3d.network import InceptionI3d
from unwritten_models.sign.i3d.plan import plan_chunk
from unwritten_models.sign.i3d.spatial import Conv2d
from unwritten_models.sign.i3d.tables import TensorTable
from unwritten_models.sign.i3d.weights import load_i3d
from unwritten_models.sign.i3d.windows import WindowRule, Windows, window_frames

CLIP = "phoenix/clips/01November_2010_Monday_tagesschau-140.mp4"
WEIGHTS = "i3d/i3d_kinetics400_rgb.pt"
WIDTHS, STRIDE = (8, 12, 16), 2
BATCH_SIZES = {"cpu": (1, 2, 4), "gpu": (4, 16, 32)}
GPU_CLIPS = 16
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}

Run = Callable[[Tensor], Any]
Timer = Callable[[Callable[[], Any]], float]


class Features(nn.Module):
    def __init__(self, network: InceptionI3d) -> None:
        super().__init__()
        self.network = network

    def forward(self, video: Tensor) -> Tensor:
        return self.network.features(video)


def torch_runs(network: InceptionI3d, like: Tensor) -> dict[str, Run]:
    def run(layout: torch.memory_format) -> Run:
        model = copy.deepcopy(network).to(like.device, like.dtype)
        for weight in model.parameters():
            weight.data = (
                weight.data.contiguous(memory_format=layout) if weight.ndim == 5 else weight
            )
        return lambda video: model.features(video.contiguous(memory_format=layout)).cpu()

    return {
        "channels first": run(torch.contiguous_format),
        "channels last": run(torch.channels_last_3d),
    }


def onnx_runs(network: InceptionI3d, samples: Sequence[Tensor], n_threads: int) -> dict[str, Run]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    sessions = {}
    for sample in samples:
        model = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):  # Padding is fixed for each width, as meant.
            torch.onnx.export(
                Features(network).eval(),
                (sample[:1],),
                model,
                input_names=["video"],
                dynamic_axes={"video": [0]},
                dynamo=False,
            )
        sessions[sample.shape[2]] = onnxruntime.InferenceSession(
            model.getvalue(), options, providers=["CPUExecutionProvider"]
        )
    return {"all optimisations": lambda x: sessions[x.shape[2]].run(None, {"video": x.numpy()})}


def tuned(
    runs: dict[str, Run], sizes: Sequence[int], samples: Sequence[Tensor], timed: Timer
) -> tuple[str, Callable[[], Any]]:
    """The setting that is fastest on the shortest windows, and a call that does all `samples`."""

    def per_window(setting: tuple[str, int]) -> float:
        name, size = setting
        return min(timed(partial(runs[name], samples[0][:size])) for _ in range(2)) / size

    name, size = min(((name, size) for name in runs for size in sizes), key=per_window)
    batches = [batch for sample in samples for batch in sample.split(size)]
    return f"{name}, batch {size}", lambda: [runs[name](batch) for batch in batches]


def peak_macs_per_s(like: Tensor, timed: Timer) -> float:
    """The faster of `torch.mm` and a 1×1 convolution, which go to different libraries."""
    n = 1024 if like.is_cpu else 8192
    a, b = (torch.randn(n, n).to(like) for _ in range(2))
    conv = Conv2d(b[:, :, None, None], b[0])
    products = (lambda: (a @ b)[0, 0].item(), lambda: conv(a.view(1, -1, 32, n))[0, 0, 0, 0].item())
    return n**3 / min(timed(product) for product in products for _ in range(10))


def counted_macs(work: Callable[[], Any]) -> int:
    def packed(x: Any, weight: Sequence[int], *_: Any, out_shape: Sequence[int], **__: Any) -> int:
        return 2 * prod(out_shape) * prod(weight[-3:])

    formulas = {}
    if onednn.suits(torch.empty(0)):
        formulas[torch.ops.mkldnn._convolution_pointwise] = packed
    with FlopCounterMode(display=False, custom_mapping=formulas) as counter:
        work()
    return counter.get_total_flops() // 2


def direct_macs(network: InceptionI3d, frames: Tensor, windows: Windows) -> int:
    """What the clip's distinct slices take without Winograd, counted on tensors with no data."""
    trunk = Trunk(network, torch.device("meta"), torch.float32)
    n_positions = -(-len(frames) // STRIDE)
    plans = plan_chunk(trunk.timings, windows, 0, n_positions, len(frames)).layers
    tables: list[Tables] = [defaultdict(TensorTable) for _ in plans]
    return counted_macs(lambda: trunk([(frames.to("meta"), plans)], plans, tables))


def plain_macs(network: InceptionI3d, samples: Sequence[Tensor]) -> int:
    """What one whole window of each width takes alone."""
    empty = copy.deepcopy(network).to("meta")
    return counted_macs(lambda: [empty.features(sample[:1].to("meta")) for sample in samples])


def measure(data: Path, options: argparse.Namespace) -> dict[str, Any]:
    def timed(work: Callable[[], Any]) -> float:
        started = CLOCKS[options.clock]()
        work()
        return CLOCKS[options.clock]() - started

    network = load_i3d(data / WEIGHTS)
    rule = options.window_rule
    extractor = Extractor(
        network, WIDTHS, STRIDE, options.device, options.precision, window_rule=rule
    )
    device, on_cpu = extractor.device, extractor.device.type == "cpu"
    frames = np.stack(list(read_frames(data / CLIP, size=224)))
    decode_s = timed(lambda: list(read_frames(data / CLIP, size=224)))
    blocks: list[Any] = []
    macs = counted_macs(lambda: blocks.extend(block for _, block in extractor.extract([frames])))
    found = np.concatenate(blocks)

    sizes = BATCH_SIZES["cpu" if on_cpu else "gpu"]
    last_whole = (len(frames) - max(WIDTHS)) // STRIDE
    positions = np.linspace(0, last_whole, sizes[-1]).round().astype(int)
    pixels = torch.from_numpy(frames).to(device) / 127.5 - 1
    indices = [
        np.array([window_frames(k * STRIDE, width, len(frames), rule) for k in positions])
        for width in WIDTHS
    ]
    exact = [pixels[torch.from_numpy(i)].permute(0, 4, 1, 2, 3).contiguous() for i in indices]
    reference = torch_runs(network, pixels)["channels last"]
    expected = np.stack([torch.cat([reference(x) for x in batch.split(1)]) for batch in exact], 1)
    errors = abs(found[positions] - expected).max(axis=2) / abs(expected).max(axis=2)

    samples = [batch.to(PRECISIONS[options.precision]) for batch in exact]
    baselines = {"torch": tuned(torch_runs(network, samples[0]), sizes, samples, timed)}
    has_onnx = all(map(importlib.util.find_spec, ("onnx", "onnxruntime")))
    if on_cpu and options.precision == "float32" and has_onnx:
        runs = onnx_runs(network, samples, options.threads)
        baselines["onnxruntime"] = tuned(runs, sizes, samples, timed)
    else:
        print("No ONNX Runtime: it needs the bench extra, the CPU and float32.", file=sys.stderr)

    # The sample has whole windows, and those at the clip's end may be shorter.
    starts = range(0, len(frames), STRIDE)
    lengths = [len(window_frames(start, w, len(frames), rule)) for start in starts for w in WIDTHS]
    length_share = sum(lengths) / (len(found) * sum(Windows(WIDTHS, STRIDE, rule).lengths))

    clips = [frames] * (1 if on_cpu else GPU_CLIPS)
    rounds, peak = defaultdict(list), 0.0
    for _ in range(options.rounds):
        peak = max(peak, peak_macs_per_s(samples[0], timed))
        rounds["ours"].append(
            timed(lambda: list(extractor.extract(clips))) / len(clips) / len(found)
        )
        for name, (_, work) in baselines.items():
            rounds[name].append(timed(work) / len(positions) * length_share)
    best = {name: min(times) for name, times in rounds.items()}
    ours = best["ours"]
    direct = direct_macs(network, torch.from_numpy(frames), Windows(WIDTHS, STRIDE, rule))
    return {
        "speedup_vs_torch": best["torch"] / ours,
        "speedup_vs_onnxruntime": best["onnxruntime"] / ours if "onnxruntime" in best else None,
        "share_of_peak": macs / len(found) / ours / peak,
        "direct_share_of_peak": direct / len(found) / ours / peak,
        "max_relative_error": float(errors.max()),
        **{f"{name}_s_per_position": seconds for name, seconds in best.items()},
        "decode_s_per_position": decode_s / len(found),
        "gmac_per_position": macs / len(found) / 1e9,
        "direct_gmac_per_position": direct / len(found) / 1e9,
        "plain_gmac_per_position": plain_macs(network, exact) / 1e9,
        "peak_gmac_per_s": peak / 1e9,
        **{f"{name}_setting": setting for name, (setting, _) in baselines.items()},
        "positions": len(found),
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else str(device),
        "precision": options.precision,
        "window_rule": rule,
        "threads": options.threads,
        "clock": options.clock,
        "torch": torch.__version__,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--precision", choices=PRECISIONS, default="float32")
    parser.add_argument("--window-rule", choices=get_args(WindowRule), default="tspnet")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--clock", choices=CLOCKS, default="wall", help="cpu suits one thread on a busy machine"
    )
    options = parser.parse_args()
    data = Path(os.environ.get("UNWRITTEN_TEST_DATA", Path(__file__).parents[2] / "shared"), "data")
    if not (data / CLIP).is_file():
        sys.exit(
            f"{data / CLIP} is missing. Set UNWRITTEN_TEST_DATA to the folder that holds data/."
        )
    torch.set_num_threads(options.threads)
    with torch.no_grad(), true_float32(torch.device(options.device)):
        results = measure(data, options)
    results = {k: float(f"{v:.3g}") if isinstance(v, float) else v for k, v in results.items()}
    lines = (f"{key:28}{value}" for key, value in results.items())
    print(json.dumps(results, indent=2) if options.json else "\n".join(lines))


if __name__ == "__main__":
    main()
