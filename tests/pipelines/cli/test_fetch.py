import zipfile

import pytest

from helpers.projects import build, command, table
from unwritten_corpus.errors import InputError
from unwritten_corpus.simulated.voices import write_voices
from unwritten_pipelines.cli import fetch


@pytest.fixture
def archives(served, tmp_path, monkeypatch):
    """A simulated corpus, served as GitHub serves a commit."""
    monkeypatch.setattr(fetch, "ARCHIVES", served.url)
    source = write_voices(tmp_path / "source", 5)
    for name in ("pseudo-phones/u000.phn", "ZRC/README", "paper.pdf"):
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).touch()
    paths = []
    for snapshot in fetch._SNAPSHOTS["griko"].values():
        paths.append(served.folder / snapshot.repository / "zip" / snapshot.commit)
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(paths[-1], "w") as archive:
            archive.comment = snapshot.commit.encode()
            for path in source.rglob("*"):
                archive.write(path, f"corpus-{snapshot.commit}/{path.relative_to(source)}")
    return paths


def test_fetch_gives_a_project_that_runs_and_replaces_nothing(archives, tmp_path):
    folder = tmp_path / "work"
    assert "unwritten.toml" in command("fetch", "griko", folder).output
    assert sorted(path.name for path in (folder / "griko").iterdir()) == ["all", "dev", "train"]
    build(folder, "griko/utterances")
    assert len(table(folder, "griko/utterances")) == 5
    (folder / "unwritten.toml").write_text("# mine")
    assert "griko.toml" in command("fetch", "griko", folder).output
    assert (folder / "unwritten.toml").read_text() == "# mine"


@pytest.mark.parametrize("fault", ["cut short", "another commit", "a flipped bit"])
def test_a_bad_download_leaves_nothing_and_the_next_try_works(archives, tmp_path, fault):
    good = archives[0].read_bytes()
    flipped = good[:20_000] + bytes([good[20_000] ^ 1]) + good[20_001:]
    archives[0].write_bytes(
        {"cut short": good[:-500], "another commit": good[:-1] + b"x"}.get(fault, flipped)
    )
    with pytest.raises(InputError, match="a bad download"):
        command("fetch", "griko", tmp_path / "work")
    assert not list((tmp_path / "work").iterdir())
    archives[0].write_bytes(good)
    command("fetch", "griko", tmp_path / "work")
    assert (tmp_path / "work/griko-2018/pseudo-phones").is_dir()
