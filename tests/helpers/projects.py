"""Small simulated projects, and running them in the test's own process."""

from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from unwritten_corpus.simulated.shapes import write_shapes
from unwritten_corpus.simulated.voices import write_voices
from unwritten_pipelines.cli import app
from unwritten_pipelines.orchestration.runner import run_stages
from unwritten_pipelines.project import load_project

TINY_MODEL = """
[corpora.{name}.model]
feature_scaling = "standardize"
encoder_dim = 32
encoder_heads = 2
decoder_dim = 32
decoder_heads = 2
decoder_layers = 1
feed_forward_dim = 64
rnn_dim = 32
rnn_layers = 1
dropout = 0.0

[corpora.{name}.search]
beam = 2

[corpora.{name}.training]
learning_rate = 3e-3
epochs = {epochs}
"""

SIGN = """
[corpora.shapes]
format = "table"
path = "shapes/clips.csv"

[corpora.shapes.features]
weights = "untrained"
frame_size = 32
widths = [4, 8]
stride = 8
""" + TINY_MODEL.format(name="shapes", epochs=2)

SPEECH = """
[corpora.voices]
format = "griko"
path = "voices"
alignment.systems = []
words.systems = []
"""


def sign_project(folder: Path, extra: str = "", n_clips: int = 8) -> Path:
    """Of eight clips, clip006 is dev and clip007 is test."""
    write_shapes(folder / "shapes", n_clips)
    return write_project(folder, SIGN + extra)


def speech_project(folder: Path, extra: str = "", n_utterances: int = 6) -> Path:
    write_voices(folder / "voices", n_utterances)
    return write_project(folder, SPEECH + extra)


def write_project(folder: Path, text: str) -> Path:
    (folder / "unwritten.toml").write_text(text, encoding="utf-8")
    return folder


def write_files(folder: Path, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def edit(path: Path, old: str, new: str) -> None:
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def load_soundly(folder: Path):
    """Raises what stops any one corpus, too."""
    project = load_project(folder)
    for trouble in project.troubles.values():
        raise trouble
    return project


def attempt(folder: Path, *select: str):
    """Run through Dagster, and return the result whether or not it failed."""
    project = load_project(folder)
    return run_stages(project, project.select(select))


def run(folder: Path, *select: str) -> set[str]:
    """Run through Dagster, which must succeed, and return the names of the assets computed."""
    result = attempt(folder, *select)
    assert not result.errors and not result.unfinished, result.errors
    return {key.partition("/")[2] for key in result.computed}


def build(folder: Path, *select: str) -> set[str]:
    """As `run`, without Dagster's history, which takes most of a small project's time."""
    project = load_project(folder)
    return {stage.name for stage in project.select(select) if project.store.update(stage)[1]}


def force(key: str, folder: Path):
    """Compute one asset again, without Dagster, and return its provenance."""
    project = load_project(folder)
    return project.store.update(project.stages[key], force=True)[0]


def command(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def made(folder: Path, key: str):
    """An asset's provenance."""
    return load_project(folder).store.provenance(key)


def failing(folder: Path, key: str) -> dict[str, list[str]]:
    """The ids that each of an asset's checks reports."""
    found: dict[str, list[str]] = {}
    for problem in made(folder, key).problems:
        found.setdefault(problem["check"], []).append(problem["item_id"])
    return found


def table(folder: Path, key: str) -> pd.DataFrame:
    return pd.read_parquet(folder / "output" / key)


def scores(folder: Path, key: str, column: str = "value") -> dict[tuple, float]:
    """By system, input, subset, protocol and metric."""
    rows = pd.read_csv(folder / "output" / key / "scores.csv")
    indexed = rows.set_index([*rows.columns[:5]])[column]
    assert indexed.index.is_unique
    return indexed.to_dict()
