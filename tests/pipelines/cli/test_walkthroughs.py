"""The walk-throughs in docs/, followed to the letter on simulated corpora."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from helpers.field_corpora import join_speech, join_videos
from helpers.projects import command
from unwritten_corpus.simulated.shapes import write_shapes
from unwritten_corpus.simulated.voices import write_voices

DOCS = Path(__file__).parents[3] / "docs"


def recordings(folder):
    join_speech(write_voices(folder / "voices", 6), folder / "recordings", ".eaf", 3, 500)
    (folder / "recordings/story2.eaf").unlink()
    (folder / "recordings/story2.wav").rename(folder / "recordings/market.wav")


def news(folder):
    join_videos(write_shapes(folder / "shapes", 10), folder / "news/evening.mkv", pad=32)
    join_videos(write_shapes(folder / "one", 1), folder / "sentence.mkv", pad=32)


@pytest.mark.parametrize(("kind", "write_corpus"), [("speech", recordings), ("sign", news)])
def test_a_walkthrough_gives_the_files_that_it_names(tmp_path, monkeypatch, kind, write_corpus):
    write_corpus(tmp_path)
    monkeypatch.chdir(tmp_path)
    text = (DOCS / f"walkthrough-{kind}.md").read_text(encoding="utf-8")
    steps = re.findall(r"^\$ ([^\n]+)|^```toml\n(.+?)```|^\| `(output/\S+)`", text, re.M | re.S)
    assert all(any(column) for column in zip(*steps, strict=True))
    for line, settings, result in steps:
        if settings:
            with Path("unwritten.toml").open("a", encoding="utf-8") as file:
                file.write(settings)
        elif result:
            assert Path(result).stat().st_size
        elif line.startswith("cp "):
            shutil.copy(*shlex.split(line)[1:])
        else:
            done = command(*shlex.split(line)[1:])
            assert done.exit_code == 0 and done.stdout, line
