"""From video on disk to cached features: backbones, decoding, the cache and the cluster."""
