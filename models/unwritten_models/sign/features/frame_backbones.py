"""Networks that see one frame at a time: AlexNet, or a vision model from the Hugging Face hub."""

import itertools
import json
import os
import shutil
from collections.abc import Generator, Iterable, Iterator, Sequence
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
from unwritten_models.sign.features.preprocessing import WEIGHTS, Backbone, Preprocessing
from unwritten_models.sign.features.store import Features

ALEXNET_URL = "https://download.pytorch.org/models/alexnet-owt-7be5be79.pth"
ALEXNET_SHA256 = "7be5be791159472b1fbf3c69796f7cb30dca7ad8466c2df70058c37116cdee02"

_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
_HUB_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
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

    def forward(self, images: Tensor) -> Tensor:
        if min(images.shape[-2:]) < 63:
            raise InputError("AlexNet needs a features.frame_size of at least 63.")
        return self.classifier(
            nn.functional.adaptive_avg_pool2d(self.features(images), 6).flatten(1)
        )


class HubModel(nn.Module):
    """A model's pooled output, or the mean of its tokens if its checkpoint has no pooler."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model, loading = _transformers().AutoModel.from_pretrained(
            folder,
            local_files_only=True,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        # Whatever is missing has been filled with random numbers.
        missing = loading["missing_keys"]
        if self.model.main_input_name != "pixel_values" or any("pooler" not in k for k in missing):
            raise ValueError("it is not a whole image model")
        self._pooled = not missing

    def forward(self, images: Tensor) -> Tensor:
        try:
            output = self.model(pixel_values=images)
        except ValueError as error:
            raise InputError(
                f"The frame backbone failed: {error} Check features.frame_size."
            ) from error
        if self._pooled and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        return output.last_hidden_state.mean(dim=1)


def prepare_frame_backbone(folder: Path, name: Path | str) -> Backbone:
    """Write into `folder` "alexnet", a file of its weights, a hub model, or a folder with one."""
    if name == "alexnet":
        mend = 'Fetch it on another machine, and give the file\'s path instead of "alexnet".'
        name = download(ALEXNET_URL, ALEXNET_SHA256, "alexnet-owt.pth", mend)
    if isinstance(name, Path) and not name.is_dir():
        _prepare_alexnet(folder, name)
        backbone = Backbone("alexnet", "rgb", "alexnet")
    else:
        _prepare_hub_model(folder, name)
        backbone = Backbone("hub", "rgb", "")
    backbone.save(folder)
    return backbone


class FrameExtractor:
    """The mean of the frames' features over each window, with the interface of I3D's extractor."""

    def __init__(self, folder: Path, preprocessing: Preprocessing) -> None:
        self.widths = preprocessing.widths
        self.stride = preprocessing.stride
        self.device = torch_device()
        network: nn.Module
        if Backbone.load(folder).network == "alexnet":
            network = _load_alexnet(load_file(folder / WEIGHTS))
            levels = _IMAGENET
        else:
            processor = json.loads((folder / "preprocessor_config.json").read_bytes())
            network = HubModel(folder)
            levels = _IMAGENET | processor
        self._type = getattr(torch, preprocessing.precision)
        self._network = network.to(self.device, self._type).eval()
        self._mean, self._std = (torch.tensor(levels[k], device=self.device) for k in _IMAGENET)

    def extract(
        self, clips: Iterable[Iterable[NDArray[np.uint8]]]
    ) -> Generator[tuple[int, Features]]:
        for index, clip in enumerate(clips):
            for block in pool_windows(self._frame_features(iter(clip)), self.widths, self.stride):
                yield index, block

    def _frame_features(self, frames: Iterator[NDArray[np.uint8]]) -> Iterator[NDArray[np.float32]]:
        while batch := list(itertools.islice(frames, _BATCH_FRAMES)):
            with torch.inference_mode():
                pixels = torch.from_numpy(np.array(batch)).to(self.device) / 255
                images = ((pixels - self._mean) / self._std).permute(0, 3, 1, 2).to(self._type)
                features = self._network(images).float().cpu().numpy()
            yield features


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


def _prepare_hub_model(folder: Path, name: Path | str) -> None:
    _transformers()
    from huggingface_hub import snapshot_download

    try:
        source = (
            name
            if isinstance(name, Path)
            else Path(snapshot_download(name, allow_patterns=_HUB_FILES))
        )
        for path in (path for pattern in _HUB_FILES for path in source.glob(pattern)):
            shutil.copyfile(path, folder / path.name)
        (folder / "preprocessor_config.json").stat()
        HubModel(folder)
    except Exception as error:  # The hub's client and transformers share no base error.
        raise InputError(
            f"{name}: not usable as a frame backbone ({str(error).splitlines()[0]}). Name a hub "
            "image model with safetensors weights, or a folder that holds one."
        ) from error


def _transformers() -> Any:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        import transformers
    except ImportError as error:
        raise InputError(
            'Hub models need an extra: pip install ".[hub]" in the checkout.'
        ) from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers
