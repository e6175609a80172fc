"""The extractor's peak memory for a video and for one ten times longer.

    python benchmarks/feature_memory.py [--json] [--frames N] [--threads N] [--window-rule R]

Each is streamed at 224×224 on the CPU, in a process of its own. The figure is the whole process's
peak resident size, PyTorch included. It does not depend on the pixels or the weights, so both are
generated. Runs on Linux and macOS.
"""

import argparse
import json
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import get_args

from unwritten_models.sign.i3d.windows import WindowRule


def peak_mb(n_frames: int, n_threads: int | None, rule: WindowRule) -> int:
    # A child's peak starts from its parent's size, so the parent imports none of these.
    import numpy as np
    import torch

    from unwritten_models.sign.i3d.extractor import Extractor
    from unwritten_models.sign.i3d.weights import untrained_i3d

    if n_threads:
        torch.set_num_threads(n_threads)
    random = np.random.default_rng(0)
    frames = (random.integers(0, 256, (224, 224, 3), dtype=np.uint8) for _ in range(n_frames))
    for _ in Extractor(untrained_i3d(), device="cpu", window_rule=rule).extract([frames]):
        pass
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--frames", type=int, default=100, help="of the shorter video")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--window-rule", choices=get_args(WindowRule), default="tspnet")
    options = parser.parse_args()
    lengths = options.frames, 10 * options.frames
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        short, long = (
            pool.submit(peak_mb, n, options.threads, options.window_rule).result() for n in lengths
        )
    results = {
        "short_frames": lengths[0],
        "long_frames": lengths[1],
        "short_peak_mb": short,
        "long_peak_mb": long,
        "ratio": round(long / short, 3),
    }
    lines = (f"{key:16}{value}" for key, value in results.items())
    print(json.dumps(results, indent=2) if options.json else "\n".join(lines))


if __name__ == "__main__":
    main()
