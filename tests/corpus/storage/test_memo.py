from concurrent.futures import ThreadPoolExecutor

from unwritten_corpus.storage.memo import Memo, prune_memo, recording_keys


def test_a_damaged_line_is_dropped_and_the_rest_are_kept(tmp_path):
    path = tmp_path / "memo"
    Memo(path).put("a", [1, "x y"])
    Memo(path).put("b", 123456)
    path.write_bytes(path.read_bytes()[:-2])
    Memo(path).put("c", 3)
    assert [Memo(path).get(key) for key in "abc"] == [[1, "x y"], None, 3]


def test_pruning_keeps_what_is_used_and_the_newest_of_the_rest_once_each(tmp_path):
    path = tmp_path / "memo"
    for key in "abcdee":
        Memo(path).put(key, key.upper())
    prune_memo(path, {"a"}, n_spare=2)
    assert [Memo(path).get(key) for key in "abcde"] == ["A", None, None, "D", "E"]
    assert path.read_bytes().count(b"\n") == 3


def test_writers_that_share_a_file_lose_nothing_and_each_knows_its_keys(tmp_path):
    path = tmp_path / "memo"

    def write(writer):
        keys = {f"{writer}-{k}" for k in range(100)}
        for key in keys:
            with recording_keys() as used:
                Memo(path).put(key, key * 20)
            assert key in used[path]
        return keys

    with ThreadPoolExecutor(3) as pool:
        written = set().union(*pool.map(write, "abc"))
    memo = Memo(path)
    assert all(memo.get(key) == key * 20 for key in written)


def test_a_writer_goes_on_into_the_file_that_pruning_left(tmp_path):
    path = tmp_path / "memo"
    writer = Memo(path)
    writer.put("old", 1)
    prune_memo(path, ())
    writer.put("new", 2)
    assert [Memo(path).get(key) for key in ("old", "new")] == [None, 2]
