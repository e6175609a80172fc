"""From video on disk to cached features: backbones, decoding and the cache."""
