"""Networks that see one frame at a time: AlexNet, or a vision model from the Hugging Face hub."""

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from unwritten_corpus.errors import InputError
from unwritten_corpus.storage.downloads import download
from unwritten_models.devices import torch_device
from unwritten_models.sign.features import hub_models
from unwritten_models.sign.features.preprocessing import WEIGHTS, Backbone, Preprocessing
from unwritten_models.sign.features.store import Features

ALEXNET_URL = "https://download.pytorch.org/models/alexnet-owt-7be5be79.pth"
ALEXNET_SHA256 = "7be5be791159472b1fbf3c69796f7cb30dca7ad8466c2df70058c37116cdee02"

_BATCH_FRAMES = 32


class AlexNet(nn.Module):
    """Up to the second fully connected layer, with the keys of torchvision's published weights."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *(nn.Conv2d(3, 64, 11, stride=4, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)),
            *(nn.Conv2d(64, 192, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)),
            *(nn.Conv2d(192, 384, 3, padding=1), nn.ReLU()),
            *(nn.Conv2d(384, 256, 3, padding=1), nn.ReLU()),
            *(nn.Conv2d(256, 256, 3, padding=1), nn.ReLU(), nn.MaxPool2d(3, 2)),
        )
        self.classifier = nn.Sequential(
            *(nn.Dropout(), nn.Linear(256 * 6 * 6, 4096), nn.ReLU()),
            *(nn.Dropout(), nn.Linear(4096, 4096), nn.ReLU()),
        )

    def forward(self, pixel_values: Tensor) -> Tensor:
        if min(pixel_values.shape[-2:]) < 63:
            raise InputError("AlexNet needs a features.frame_size of at least 63.")
        return self.classifier(
            nn.functional.adaptive_avg_pool2d(self.features(pixel_values), 6).flatten(1)
        )


def prepare_frame_backbone(folder: Path, name: Path | str) -> Backbone:
    """Write into `folder` "alexnet", a file of its weights, a hub model, or a folder with one."""
    if name == "alexnet":
        mend = 'Fetch it on another machine, and give the file\'s path instead of "alexnet".'
        name = download(ALEXNET_URL, ALEXNET_SHA256, "alexnet-owt.pth", mend)
    if isinstance(name, Path) and not name.is_dir():
        _prepare_alexnet(folder, name)
        backbone = Backbone("alexnet", "rgb", "alexnet")
    else:
        hub_models.prepare_hub_model(folder, name)
        backbone = Backbone("hub-processor", "rgb", "")
    backbone.save(folder)
    return backbone


class FrameExtractor:
    """The mean of the frames' features over each window, with the interface of I3D's extractor."""

    def __init__(self, folder: Path, preprocessing: Preprocessing) -> None:
        self.widths = preprocessing.widths
        self.stride = preprocessing.stride
        self.device = torch_device()
        network: nn.Module
        self._process: Callable[[NDArray[np.uint8]], Mapping[str, Tensor]]
        kind = Backbone.load(folder).network
        if kind == "alexnet":
            network = _load_alexnet(load_file(folder / WEIGHTS))
            self._process = partial(_normalized, hub_models.IMAGENET_LEVELS)
        else:
            network = hub_models.HubModel(folder)
            self._process = (
                hub_models.HubProcessor(folder, preprocessing.stretched)
                if kind == "hub-processor"
                else partial(_normalized, hub_models.stated_levels(folder))
            )
        self._type = getattr(torch, preprocessing.precision)
        self._network = network.to(self.device, self._type).eval()

    def extract(
        self, clips: Iterable[Iterable[NDArray[np.uint8]]]
    ) -> Generator[tuple[int, Features]]:
        for index, clip in enumerate(clips):
            for block in pool_windows(self._frame_features(iter(clip)), self.widths, self.stride):
                yield index, block

    def _frame_features(self, frames: Iterator[NDArray[np.uint8]]) -> Iterator[NDArray[np.float32]]:
        # Frames are processed one by one, since a batch at the video's own size can be gigabytes.
        processed = map(self._process, frames)
        for _, alike in itertools.groupby(processed, lambda inputs: inputs["pixel_values"].shape):
            while batch := list(itertools.islice(alike, _BATCH_FRAMES)):
                inputs = {key: self._joined([one[key] for one in batch]) for key in batch[0]}
                with torch.inference_mode():
                    features = self._network(**inputs).float().cpu().numpy()
                yield features

    def _joined(self, parts: list[Tensor]) -> Tensor:
        joined = torch.cat(parts)
        return joined.to(self.device, self._type if joined.is_floating_point() else None)


def _normalized(levels: Mapping[str, Any], frame: NDArray[np.uint8]) -> dict[str, Tensor]:
    mean = torch.tensor(levels["image_mean"])
    deviation = torch.tensor(levels["image_std"])
    pixels = (torch.tensor(frame) / 255 - mean) / deviation
    return {"pixel_values": pixels[None].permute(0, 3, 1, 2)}


def pool_windows(
    blocks: Iterable[NDArray[np.float32]], widths: Sequence[int], stride: int
) -> Iterator[Features]:
    """From blocks of `(frames, dim)` to window means. The last frame is repeated to fill one."""

    def means(frames: NDArray[np.float32], starts: range) -> Features:
        places = (
            np.add.outer(starts, np.arange(width)).clip(max=len(frames) - 1) for width in widths
        )
        return np.stack([frames[place].mean(axis=1) for place in places], axis=1)

    held: list[NDArray[np.float32]] = []
    for block in blocks:
        frames = np.concatenate([*held, block])
        whole = range(0, len(frames) - max(*widths, stride) + 1, stride)
        held = [frames[len(whole) * stride :]]
        if whole:
            yield means(frames, whole)
    if held and len(held[0]):
        yield means(held[0], range(0, len(held[0]), stride))


def _load_alexnet(state: dict[str, Tensor]) -> AlexNet:
    with torch.device("meta"):
        network = AlexNet()
    network.load_state_dict({key: state[key].float() for key in network.state_dict()}, assign=True)
    return network


def _prepare_alexnet(folder: Path, path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: no such file or folder.")
    try:
        network = _load_alexnet(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(
            f"{path}: not readable as torchvision's AlexNet weights ({type(error).__name__}). "
            f"They are at {ALEXNET_URL}."
        ) from error
    save_file({k: t.contiguous() for k, t in network.state_dict().items()}, folder / WEIGHTS)
