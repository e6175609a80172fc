"""Small networks of each kind of speech encoder, with random weights."""

import torch
import transformers


def write_whisper(folder, seed=0, dtype=torch.float32, **saving):
    torch.manual_seed(seed)
    sizes = {"d_model": 32, "encoder_ffn_dim": 64, "encoder_layers": 2, "init_std": 0.2}
    config = transformers.WhisperConfig(encoder_attention_heads=2, **sizes)
    network = transformers.models.whisper.modeling_whisper.WhisperEncoder(config)
    network.to(dtype).save_pretrained(folder, **saving)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    return folder


def write_wav2vec(folder, kind):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 3}
    if kind == "wav2vec2-bert":
        extractor = transformers.SeamlessM4TFeatureExtractor()
    else:
        extractor = transformers.Wav2Vec2FeatureExtractor()
        sizes |= {"conv_dim": [8] * 7, "do_stable_layer_norm": kind == "wav2vec2"}
    config = transformers.AutoConfig.for_model(kind, num_attention_heads=2, **sizes)
    network = transformers.AutoModel.from_config(config).eval()
    network.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return network, extractor
