"""A forced asset is computed from nothing that was stored, and a failure costs nothing."""

from functools import partial

import pytest

from helpers.crashes import Kill, assert_clean, results
from helpers.projects import build, command, force, made
from unwritten_assets.engine import caches, kept
from unwritten_corpus.storage.digests import file_digest
from unwritten_models.sign.training import loop

retrain = partial(force, "shapes/translation_model")


def stored(folder):
    tops = [folder / "output/.cache/shapes", folder / "output/shapes/_kept"]
    paths = [*caches.cached_files(tops[0]), *tops[1].rglob("*.*")]
    return {path: file_digest(path) for path in paths}


def test_the_command_computes_what_is_named_and_nothing_before_it(signs):
    folder, before = signs.folder, results(signs.folder)
    read_at = (folder / "output/shapes/clips/table.parquet").stat().st_mtime_ns
    (notes := folder / "output/shapes/segment_features/notes.txt").write_text("mine")
    names = ("video_frames", "splits", "segment_features", "translation_model")
    said = command("run", folder, "--force", *(f"--select=shapes/{name}" for name in names))
    assert "Computed 4 of" in said.output
    assert (folder / "output/shapes/clips/table.parquet").stat().st_mtime_ns == read_at
    assert made(folder, "shapes/video_frames").facts["clips decoded"] == 4
    assert made(folder, "shapes/segment_features").facts["clips extracted"] == 4
    assert made(folder, "shapes/translation_model").facts["trained"]
    assert notes.read_text() == "mine"
    notes.unlink()
    assert_clean(folder, before)
    assert not build(folder)


def test_what_was_forced_is_what_later_runs_find_in_the_cache(signs):
    cache = signs.folder / "output/.cache/shapes/features"
    old_inodes = {path.stat().st_ino for path in cache.rglob("*.parquet")}
    force("shapes/video_frames", signs.folder), force("shapes/segment_features", signs.folder)
    assert not old_inodes & {path.stat().st_ino for path in cache.rglob("*.parquet")}
    command("clean", signs.folder, "--yes")
    signs.add_item("train")
    build(signs.folder, "shapes/segment_features")
    assert made(signs.folder, "shapes/video_frames").facts["clips decoded"] == 1
    assert made(signs.folder, "shapes/segment_features").facts["clips extracted"] == 1


def test_a_failure_or_a_kill_loses_nothing(signs, monkeypatch):
    folder, before = signs.folder, (results(signs.folder), stored(signs.folder))
    assert Kill(("translation_model",), 1, r"rename .*checkpoint").strikes(folder, retrain)
    assert (results(folder), stored(folder)) == before
    monkeypatch.setattr(loop, "train", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        retrain(folder)
    assert stored(folder) == before[1]
    assert_clean(folder, before[0])


def test_a_model_that_comes_out_otherwise_does_not_cost_the_earlier_one(signs, monkeypatch):
    """As on a GPU, where training is not repeatable."""
    models, seal = signs.folder / "output/shapes/_kept", kept._seal
    retrain(signs.folder)
    (first,) = models.iterdir()

    def seal_another(folder, *arguments):
        (folder / "chance.txt").write_text("rounded otherwise")
        return seal(folder, *arguments)

    monkeypatch.setattr(kept, "_seal", seal_another)
    assert "chance.txt" in retrain(signs.folder).files
    (earlier,) = {*models.iterdir()} - {first}
    assert (first / "chance.txt").exists() and not (earlier / "chance.txt").exists()
    assert kept._sound_files(earlier)
