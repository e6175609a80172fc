"""Once a split is drawn, no edit moves a clip."""

import errno
import json
import shutil
import stat
from copy import deepcopy
from dataclasses import replace

import pytest

from helpers.filming import film, sign_corpus, split_table, take, write_rows
from helpers.projects import build, failing, made, write_project
from unwritten_assets.sign import locks
from unwritten_corpus.errors import InputError, NewerFormatError
from unwritten_corpus.splits.drawing import Assignment
from unwritten_corpus.storage.parquet import write_records

N_SENTENCES = 3


class Sessions:
    """A corpus with no splits. A clip's key is its recording's number and its own, for good."""

    def __init__(self, folder, n_recordings):
        self.folder, self.name, self.rows = folder, "c", {}
        self.add(range(n_recordings))
        write_project(folder, sign_corpus())

    @property
    def root(self):
        return self.folder / "corpus"

    @property
    def lock(self):
        return self.folder / "unwritten.c.lock"

    def add(self, numbers):
        for number in numbers:
            film(self.root / f"sessions/s{number}.mp4", take(number, 25 * N_SENTENCES + 10))
            for k in range(N_SENTENCES):
                self.rows[number, k] = {
                    "id": f"private{number}_{k}",
                    "video": f"sessions/s{number}.mp4",
                    "start": k,
                    "end": k + 1,
                    "translation": f"secret sentence {number} {k}",
                    "signer": f"signer{number % 4}",
                }

    def splits(self):
        write_rows(self.root / "clips.csv", list(self.rows.values()))
        found = split_table(self.folder, self.name).split
        return {key: found[row["id"]] for key, row in self.rows.items()}

    def move_times(self):
        for row in self.rows.values():
            row["start"] += 0.09
            row["end"] += 0.05

    def rename_files(self):
        (self.root / "sessions").rename(self.root / "renamed")
        for row in self.rows.values():
            row["video"] = row["video"].replace("sessions", "renamed")

    def swap_ids_and_texts(self):
        rows = list(self.rows.values())
        for row, name in zip(rows, [row["id"] for row in reversed(rows)], strict=True):
            row["id"], row["translation"] = name, "corrected"

    def reencode(self):
        for number, video in {key[0]: row["video"] for key, row in self.rows.items()}.items():
            film(self.root / video, take(number, 25 * N_SENTENCES + 10), crf=30, size=48, fps=30)

    def grow_past_twenty(self):
        self.add(range(8, 22))

    def delete_output(self):
        shutil.rmtree(self.folder / "output")

    def rename_corpus(self):
        self.name = "d"
        write_project(self.folder, sign_corpus(name="d"))


EDITS = [
    "move_times",
    "rename_files",
    "swap_ids_and_texts",
    "reencode",
    "grow_past_twenty",
    "delete_output",
    "rename_corpus",
]


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """Its splits were drawn while it was smaller, so that a fresh draw would not give them."""
    sessions = Sessions(tmp_path_factory.mktemp("sessions"), n_recordings=3)
    sessions.splits()
    sessions.add(range(3, 8))
    return sessions, sessions.splits()


@pytest.fixture
def sessions(grown, tmp_path):
    copy = deepcopy(grown[0])
    copy.folder = shutil.copytree(copy.folder, tmp_path / "copy")
    return copy


@pytest.fixture
def history(grown):
    return grown[1]


@pytest.mark.parametrize("at_once", [False, True])
def test_no_edit_moves_a_clip_or_divides_a_recording(sessions, history, at_once):
    assert set(history.values()) == {"train", "dev", "test"}
    for edit in EDITS:
        getattr(sessions, edit)()
        if not at_once:
            assert history.items() <= sessions.splits().items(), edit
    after = sessions.splits()
    assert history.items() <= after.items()
    assert all(split == after[number, 0] for (number, _), split in after.items())
    assert not failing(sessions.folder, f"{sessions.name}/splits")
    assert not build(sessions.folder, f"{sessions.name}/splits")


def test_a_clip_that_comes_back_and_a_new_copy_have_the_split_of_their_footage(sessions, history):
    number = next(key[0] for key, split in history.items() if split == "test")
    gone = {key: sessions.rows.pop(key) for key in history if key[0] == number}
    sessions.add([8, 9])
    meanwhile = sessions.splits()
    sessions.rows |= gone
    film(sessions.root / "copy.mp4", take(number, 25 * N_SENTENCES + 10)[20:60], crf=30)
    sessions.rows["copy"] = {"id": "copy", "video": "copy.mp4", "translation": "again"}
    assert sessions.splits() == history | meanwhile | {"copy": "test"}


def test_one_recording_keeps_its_split_when_it_is_replaced_by_another_camera(tmp_path):
    sessions = Sessions(tmp_path, n_recordings=1)
    before = sessions.splits()
    assert set(before.values()) == {"train", "dev", "test"}
    film(sessions.root / "sessions/s0.mp4", take(99, 25 * N_SENTENCES + 10))
    sessions.swap_ids_and_texts()
    assert sessions.splits() == before


def test_a_seed_or_a_held_out_signer_changes_the_split_until_it_is_taken_back(sessions):
    before = sessions.splits()
    write_project(sessions.folder, sign_corpus(more="splits.seed = 1"))
    assert sessions.splits() != before
    write_project(sessions.folder, sign_corpus(more='splits.test_signers = ["signer1"]'))
    assert all((split == "test") == (key[0] % 4 == 1) for key, split in sessions.splits().items())
    write_project(sessions.folder, sign_corpus())
    assert sessions.splits() == before


def test_a_second_project_file_starts_from_the_firsts_split_and_leaves_its_lock(sessions, history):
    first_lock, quick = sessions.lock.read_bytes(), sessions.folder / "quick.toml"
    quick.write_text('output = "elsewhere"\n' + sign_corpus())
    build(quick, "c/splits")
    assert (sessions.folder / "quick.c.lock").read_bytes() == first_lock
    assert sessions.lock.read_bytes() == first_lock


@pytest.mark.parametrize("restricted", ["corpus", "corpus/sessions"])
def test_the_lock_holds_no_text_and_is_as_private_as_the_corpus(sessions, restricted):
    (sessions.folder / restricted).chmod(0o700)
    sessions.move_times()
    sessions.splits()
    assert stat.S_IMODE(sessions.lock.stat().st_mode) == 0o600
    text = sessions.lock.read_text()
    assert not any(word in text for word in ("secret", "private", "sessions", "signer"))


def test_a_damaged_lock_is_mended_from_its_copy_and_otherwise_stops_the_corpus(sessions, history):
    damaged = sessions.lock.read_bytes()[:900]
    sessions.lock.write_bytes(damaged)
    sessions.move_times()
    assert sessions.splits() == history
    assert (sessions.folder / "unwritten.c.damaged.lock").read_bytes() == damaged
    sessions.delete_output()
    assert sessions.splits() == history
    sessions.delete_output()
    sessions.lock.write_bytes(damaged)
    with pytest.raises(InputError, match=r"unwritten\.c\.lock: is damaged"):
        sessions.splits()
    sessions.lock.write_text(json.dumps({"format": 99}))
    with pytest.raises(NewerFormatError):
        sessions.splits()


def test_a_read_only_project_folder_keeps_its_split_in_the_output(sessions, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(locks, "_replace", refuse)
    sessions.lock.unlink()
    before = sessions.splits()
    sessions.reencode()
    sessions.add(range(8, 12))
    assert before.items() <= sessions.splits().items()
    assert failing(sessions.folder, "c/splits") == {"split_recorded": ["unwritten.c.lock"]}


def test_no_lock_is_written_into_a_corpus_folder(tmp_path):
    film(tmp_path / "corpus/talk.mp4", take(0, 80))
    cues = (f"{k + 1}\n00:00:0{k},000 --> 00:00:0{k + 1},000\nline {k}\n" for k in range(3))
    (tmp_path / "corpus/talk.srt").write_text("\n".join(cues))
    settings = 'output = "../output"\n' + sign_corpus(".", more='kind = "sign"')
    folder = write_project(tmp_path / "corpus", settings.replace('"table"', '"subtitles"'))
    before = set(folder.iterdir())
    build(folder, "c/splits")
    assert set(folder.iterdir()) == before
    assert failing(folder, "c/splits") == {"split_recorded": ["unwritten.c.lock"]}


def test_a_split_from_before_locks_is_taken_over_as_it_stands(sessions):
    result = sessions.folder / "output/c/splits"
    old = {key: ("train", "dev", "test")[sum(key) % 3] for key in sessions.rows}
    rows = [Assignment(sessions.rows[key]["id"], split) for key, split in old.items()]
    write_records(result / "table.parquet", Assignment, rows)
    replace(made(sessions.folder, "c/splits"), code_version="1-0123456789").write(result)
    sessions.lock.unlink()
    (result / "_split.lock").unlink()
    assert sessions.splits() == old
    sessions.swap_ids_and_texts()
    sessions.delete_output()
    assert old.items() <= sessions.splits().items()
