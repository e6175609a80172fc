import numpy as np
from PIL import Image

from unwritten_corpus.media.video_writing import write_video


def test_the_same_frames_give_the_same_bytes(tmp_path):
    rng = np.random.default_rng(0)
    scenes = [Image.fromarray(rng.integers(256, size=(12, 12, 3), dtype="uint8")) for _ in range(8)]
    written = [set() for _ in scenes]
    for _ in range(4):
        for scene, found in zip(scenes, written, strict=True):
            wide = scene.resize((128, 128))
            write_video(
                tmp_path / "pan.mp4", (wide.crop((k, k, k + 64, k + 64)) for k in range(40))
            )
            found.add((tmp_path / "pan.mp4").read_bytes())
    assert [len(found) for found in written] == [1] * len(scenes)
