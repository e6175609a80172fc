"""The shape of the asset graphs."""

import os
from graphlib import TopologicalSorter
from itertools import product
from pathlib import Path

import pytest

from helpers.projects import SIGN, write_project
from unwritten_assets.speech.graph import speech_graph
from unwritten_assets.speech.settings import SpeechSettings
from unwritten_corpus.corpora.base import Contents
from unwritten_corpus.simulated.shapes import write_shapes
from unwritten_corpus.simulated.voices import write_voices
from unwritten_pipelines.project import load_project

SPEECH_PROJECT = """
[corpora.voices]
format = "griko"
path = "voices"
speech_encoder = "openai/whisper-small"
alignment.systems = ["best", "forced"]
words.systems = ["best", "neural"]

[corpora.field]
format = "table"
path = "field.csv"
alignment.systems = []
words.systems = []
"""

SIGN_PROJECT = (
    SIGN.replace('"untrained"', '"signs/finetuned_i3d"')
    + """
[corpora.shapes.experiments]
rnn.model.encoder = "rnn"

[corpora.signs]
format = "table"
path = "shapes/clips.csv"
finetune.epochs = 1

[corpora.given]
format = "table"
path = "shapes/clips.csv"
features.path = "features"
"""
)


@pytest.fixture(params=["speech", "sign"])
def branch(request):
    return request.param


@pytest.fixture
def stages(branch, tmp_path):
    if branch == "speech":
        write_voices(tmp_path / "voices", 2)
        (tmp_path / "field.csv").write_text("id,audio,transcription,translation\n1,1.wav,a,b\n")
        return load_project(write_project(tmp_path, SPEECH_PROJECT)).stages
    write_shapes(tmp_path / "shapes", 2)
    return load_project(write_project(tmp_path, SIGN_PROJECT)).stages


def test_the_graph_is_as_recorded(branch, stages):
    lines = []
    for key, stage in sorted(stages.items()):
        lines.append(f"{key} ({stage.recipe.group})")
        lines += [f"    needs {need}" for need in sorted(stage.needs)]
        for check in stage.recipe.checks:
            lines.append(f"    {'blocks on' if check.blocking else 'checks'} {check.name}")
    snapshot = Path(__file__).with_name(f"{branch}_graph.txt")
    if os.environ.get("UNWRITTEN_UPDATE_GRAPHS"):
        snapshot.write_text("\n".join(lines) + "\n")
    assert lines == snapshot.read_text().splitlines(), "If meant, set UNWRITTEN_UPDATE_GRAPHS=1."


def groups_in_order(stages):
    """Raises CycleError if there is no such order."""
    sorter = TopologicalSorter()
    for stage in stages.values():
        group = stage.corpus, stage.recipe.group
        needed = {
            (stages[key].corpus, stages[key].recipe.group) for key in stage.input_keys.values()
        }
        sorter.add(group, *(needed - {group}))
    return list(sorter.static_order())


def test_groups_form_no_cycle_even_across_corpora(stages):
    assert len(groups_in_order(stages)) > 15


def test_speech_groups_read_from_corpus_to_report_whatever_a_corpus_holds(tmp_path):
    everything = {"systems": "all"}
    for paper_data in (None, tmp_path):
        settings = SpeechSettings(
            format="griko",
            path=tmp_path,
            paper_data=paper_data,
            alignment=everything,
            words=everything,
        )
        for has in product([False, True], repeat=6):
            graph = speech_graph("c", settings, Contents("speech", *has))
            order = [g for _, g in groups_in_order({s.key: s for s in graph.stages.values()})]
            assert order[0] == "corpus" and order[-1] == "report"
