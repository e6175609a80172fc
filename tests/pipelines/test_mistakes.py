"""A mistake in one corpus's settings stops that corpus, and what was made from it."""

import pytest

from helpers.editing import write_story
from helpers.projects import SIGN, build, command, edit, sign_project, write_project
from unwritten_corpus.errors import InputError
from unwritten_pipelines.project import load_project

TUNER = """
[corpora.signs]
format = "table"
path = "shapes/clips.csv"
features = { weights = "untrained", frame_size = 32 }
finetune = {}
"""


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("stride", "strid", "unknown key"),
        ("path", "pth", "unknown key"),
        ("epochs = 2", "epochs = 0", "above 0"),
        ('"table"', '"table"\nschedule = "nightly"', "five cron fields"),
        ("untrained", "signs/finetuned_i3d", "which no corpus makes"),
    ],
)
def test_the_other_corpus_keeps_its_assets(tmp_path, old, new, cause):
    text = SIGN + write_story(tmp_path / "field")
    sound = load_project(write_project(sign_project(tmp_path, n_clips=1), text))
    project = load_project(write_project(tmp_path, text.replace(old, new, 1)))
    assert [*project.troubles] == ["shapes"]
    versions = [[s.code_version for s in p.select(["field"])] for p in (sound, project)]
    assert versions[0] == versions[1] and build(tmp_path, "field/corpus")
    (line,) = (s for s in command("status", tmp_path).output.splitlines() if "shapes/corpus" in s)
    assert cause in line
    with pytest.raises(InputError, match=cause):
        command("run", tmp_path, "--select", "shapes/translations")


def test_a_fine_tuning_does_not_forget_the_test_clips_of_a_mistaken_corpus(tmp_path):
    text = SIGN.replace("untrained", "signs/finetuned_i3d") + TUNER
    build(write_project(sign_project(tmp_path), text), "signs/splits")
    edit(tmp_path / "unwritten.toml", "stride", "strid")
    with pytest.raises(InputError, match="unknown key"):
        build(tmp_path, "signs/splits")
