"""A project as commit 9a8b180 stored it, from simulated data: unpacking it, and how it was made.

The archive has only the header of each file of I3D weights. Their numbers come from `_fill`, which
gives the same bytes on any processor. To make the archive again, install that commit and run

    PYTHONPATH=THAT_CHECKOUT/tests python released_project.py /srv/project
"""

import io
import json
import math
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import numpy as np

ARCHIVE = Path(__file__).parent / "project-9a8b180.tar.xz"
SENTENCES = ["fox sees owl", "hen feeds fox", "owl sees hen today", "fox sees hen", "owl feeds hen"]
EDITED_EXPORT = "output/field/exports/story.eaf"
SEEDS = {"kept": "seed = 1", "unfinished": "seed = 2", "current": "seed = 3"}

_HEADER = ".header"
# For size: the history, curves, and results with large pictures. A run makes those again.
_LEFT_OUT = (
    ".dagster",
    "signs/_tensorboard",
    "signs/translations",
    "*/report",
    "field/acoustic_features",
    "field/alignment_*",
    "field/words_*",
    "field/forced_times",
    "field/pseudo_phones",
    "field/grapheme_windows",
)
_SIGNS = """
[corpora.signs]
format = "table"
path = "signs/clips.csv"
features = { weights = "i3d.safetensors", channel_order = "rgb", frame_size = 32, widths = [8] }
search.beam = 2

[corpora.signs.model]
feature_scaling = "standardize"
encoder_dim = 8
encoder_heads = 1
decoder_dim = 16
decoder_heads = 1
decoder_layers = 1
feed_forward_dim = 16
dropout = 0.0

[corpora.signs.training]
learning_rate = 1e-2
epochs = 100
"""


def unpack(folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    first, *others = sorted(folder.rglob(f"*{_HEADER}"))
    _fill(first.with_suffix(""), first.read_bytes())
    for header in others:
        header.with_suffix("").hardlink_to(first.with_suffix(""))
    for header in (first, *others):
        header.unlink()
    return folder


def _header_of(weights):
    with weights.open("rb") as file:
        return file.read(int.from_bytes(file.read(8), "little"))


def _fill(path, header):
    """Safetensors with random signs at He's scale, and neutral batch norm."""
    draw = np.random.RandomState(0)  # NumPy has promised never to change this generator.
    tensors = sorted(json.loads(header).items(), key=lambda item: item[1]["data_offsets"])
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for name, tensor in tensors:
            shape = tensor["shape"]
            if name.endswith("conv3d.weight"):
                scale = math.sqrt(2 / math.prod(shape[1:]))
                values = np.where(draw.randint(2, size=shape, dtype=np.uint8), scale, -scale)
            else:
                values = np.full(shape, name.endswith(("bn.weight", "bn.running_var")))
            file.write(values.astype("<f4").tobytes())


def _write_inputs(folder):
    from helpers.editing import write_noise, write_story
    from unwritten_models.sign.i3d.weights import save_i3d, untrained_i3d

    (folder / "signs").mkdir(parents=True)
    rows = ["id,video,translation,split"]
    for n, sentence in enumerate(SENTENCES):
        write_noise(folder / f"signs/clip{n}.mp4", n)
        rows.append(f"clip{n},clip{n}.mp4,{sentence},{'test' if n == 4 else 'train'}")
    (folder / "signs/clips.csv").write_text("\n".join(rows) + "\n")
    weights = folder / "i3d.safetensors"
    save_i3d(untrained_i3d(), weights)
    _fill(weights, _header_of(weights))
    return write_story(folder / "field") + _SIGNS


def _make(folder):
    def unwritten(*arguments):
        return subprocess.check_output(["unwritten", *arguments], cwd=folder, text=True)

    def choose(model):
        (folder / "unwritten.toml").write_text(f"{settings}{SEEDS[model]}\n")

    settings = _write_inputs(folder)
    videos = [f"signs/clip{n}.mp4" for n in range(4)]
    said = {}
    choose("kept")
    unwritten("run")
    (kept,) = folder.glob("output/signs/_kept/*")
    export = folder / EDITED_EXPORT
    export.write_text(export.read_text().replace("fox greets", "the fox bows"))

    choose("unfinished")
    with subprocess.Popen(["unwritten", "run"], cwd=folder) as run:
        while not [*folder.glob("output/.cache/signs/training/*/checkpoint.safetensors")]:
            time.sleep(0.01)
        run.kill()

    choose("current")
    unwritten("run")
    for model in ("output/signs/translation_model", kept.relative_to(folder).as_posix()):
        said[model] = unwritten("translate", *videos, "--model", model)
    (folder / "said.json").write_text(json.dumps(said, indent=1))


def _pack(folder):
    for pattern in _LEFT_OUT:
        for path in folder.glob(f"output/{pattern}"):
            shutil.rmtree(path)

    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    weights_bytes = (folder / "i3d.safetensors").stat().st_size
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            name = path.relative_to(folder).as_posix()
            if path.stat().st_size == weights_bytes:
                member = tarfile.TarInfo(name + _HEADER)
                member.size = len(_header_of(path))
                archive.addfile(member, io.BytesIO(_header_of(path)))
            else:
                archive.add(path, name, filter=anonymous)


if __name__ == "__main__":
    _make(Path(sys.argv[1]))
    _pack(Path(sys.argv[1]))
