import os
import time

from unwritten_corpus.storage import digests
from unwritten_corpus.storage.memo import Memo


def test_a_replacement_of_the_same_size_and_time_is_noticed(tmp_path):
    path, memo = tmp_path / "a.mp4", Memo(tmp_path / "memo")
    path.write_bytes(b"one")
    before, status = digests.content_digest(path, memo), path.stat()
    time.sleep(0.02)  # File times move in steps.
    path.write_bytes(b"two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert digests.content_digest(path, memo) not in (before, "")


def test_an_unchanged_or_moved_folder_is_not_read_again(tmp_path, monkeypatch):
    frames = tmp_path / "a" / "frames"
    frames.mkdir(parents=True)
    (frames / "1.png").write_bytes(b"one")
    before = digests.content_digest(frames, Memo(tmp_path / "memo"))
    (tmp_path / "a").rename(tmp_path / "b")
    monkeypatch.delattr(digests, "file_digest")
    assert digests.content_digest(tmp_path / "b/frames", Memo(tmp_path / "memo")) == before != ""
