from unwritten_assets.engine import caches
from unwritten_corpus.storage.memo import Memo, recording_keys


def test_a_memo_stops_growing_and_keeps_what_any_stage_uses(tmp_path):
    path = tmp_path / "digests.memo"

    def run(stage, keys):
        with recording_keys() as used:
            memo = Memo(path)
            for key in keys:
                memo.put(key, "digest")
        caches.note_used_keys(tmp_path, stage, used)

    run("clips", ["unchanged"])
    sizes = []
    for edit in range(5):
        run("corpus", [f"{edit}-{k}" for k in range(1200)])
        sizes.append(path.stat().st_size)
    assert sizes[2] == sizes[3] == sizes[4] < 2.1 * sizes[0]
    memo = Memo(path)
    assert all(memo.get(key) for key in ("unchanged", "4-0", "3-0"))
    assert memo.get("0-0") is None
