"""Tiny hub image models with random weights, and what transformers itself makes of a picture."""

import json

import pytest
import torch

_LAYERS = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
_VISION = {**_LAYERS, "image_size": 32, "patch_size": 16}
_TOWERS = {"vision_config": _VISION, "text_config": {**_LAYERS, "vocab_size": 8}}
_SQUARE = {"height": 32, "width": 32}
_CROPPED = {"size": {"shortest_edge": 36}, "crop_size": _SQUARE}

# The model's class, its configuration, the processor's class and its settings.
KINDS = {
    "clip": ("CLIP", _TOWERS, "CLIP", _CROPPED),
    "siglip": ("Siglip", _TOWERS, "Siglip", {"size": _SQUARE}),
    "not normalized": ("ViT", _VISION, "ViT", {"size": _SQUARE, "do_normalize": False}),
    "not rescaled": ("ViT", _VISION, "ViT", {"size": _SQUARE, "do_rescale": False}),
    "bgr": ("ViT", _VISION, "MobileViT", _CROPPED),
    "convolutional": (
        "ResNet",
        {"embedding_size": 4, "hidden_sizes": [8], "depths": [1]},
        "ConvNext",
        {"size": {"shortest_edge": 32}},
    ),
    "maps": ("Segformer", {"depths": [1, 1, 1, 1]}, "ViT", {"size": _SQUARE}),
    "masked": ("ViTMAE", {**_VISION, "patch_size": 4}, "ViT", {"size": _SQUARE}),
    "text": ("Bert", {**_LAYERS, "vocab_size": 8}, "ViT", {}),
}


def save_hub_model(folder, kind):
    transformers = pytest.importorskip("transformers")
    name, sizes, processor_name, settings = KINDS[kind]
    torch.manual_seed(0)
    config = getattr(transformers, f"{name}Config")(**sizes)
    model = getattr(transformers, f"{name}Model")(config).eval()
    model.save_pretrained(folder)
    stated = {"image_processor_type": f"{processor_name}ImageProcessor", **settings}
    (folder / "preprocessor_config.json").write_text(json.dumps(stated))
    return model, transformers.AutoImageProcessor.from_pretrained(folder, use_fast=False)


@torch.no_grad()
def own_vectors(model, processor, images):
    run = getattr(model, "get_image_features", model)
    output = run(**processor(images=images, return_tensors="pt"))
    return getattr(output, "pooler_output", output).flatten(1).numpy()
