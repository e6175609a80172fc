"""wav2vec 2.0 and its kin (XLS-R, MMS, HuBERT, WavLM, w2v-BERT), through transformers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from unwritten_models.devices import torch_device
from unwritten_models.hub_extra import import_transformers

_SAMPLE_RATE = 16_000
_ROW_SAMPLES = 320
_MARGIN_SAMPLES = 40, 560
"""A step reads 400 samples, or 560 in w2v-BERT. This centres it on its 20 ms, up to the last."""


class Wav2Vec:
    """Gives `(steps, layers, width)`. Layers count from 1, and later ones are not run."""

    def __init__(self, folder: Path, layers: Sequence[int]) -> None:
        transformers = import_transformers()
        local = {"local_files_only": True, "trust_remote_code": False}
        self._prepare = transformers.AutoFeatureExtractor.from_pretrained(folder, **local)
        model, loading = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True, **local
        )
        # Whatever is missing has been filled with random numbers. The mask serves only training.
        if missing := [key for key in loading["missing_keys"] if "masked_spec_embed" not in key]:
            raise ValueError(f"its weights lack {missing[0]}")
        self._device = torch_device()
        model.encoder.layers = model.encoder.layers[: max(layers)]
        self._model = model.to(self._device, torch.float32).eval()
        self._outputs: list[torch.Tensor] = []
        # `hidden_states` would put the last of these through a norm that belongs after the top.
        for number in layers:
            model.encoder.layers[number - 1].register_forward_hook(self._keep)

    def __call__(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        padded = np.pad(samples, _MARGIN_SAMPLES)
        inputs = self._prepare(padded, sampling_rate=_SAMPLE_RATE, return_tensors="pt")
        self._outputs.clear()
        with torch.inference_mode():
            self._model(inputs[self._model.main_input_name].to(self._device))
            steps = torch.stack(self._outputs, dim=2)[0]
        return steps[: len(samples) // _ROW_SAMPLES].cpu().numpy()

    def _keep(self, _layer: object, _inputs: object, output: torch.Tensor | tuple) -> None:
        self._outputs.append(output[0] if isinstance(output, tuple) else output)
