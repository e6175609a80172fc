import pytest
import yaml

from unwritten_corpus.errors import InputError
from unwritten_pipelines.orchestration.history import _complete_settings


def test_a_users_comments_and_sections_stay_as_they_were_typed(tmp_path):
    path = tmp_path / "dagster.yaml"
    typed = '# Ask Maria first.\n"retention": {sensor: {purge_after_days: 30}}  # For the audit.\n'
    path.write_text(typed)
    _complete_settings(path)
    completed = path.read_text()
    assert completed.startswith(typed)
    assert yaml.safe_load(completed)["retention"] == {"sensor": {"purge_after_days": 30}}
    assert yaml.safe_load(completed)["telemetry"] == {"enabled": False}
    _complete_settings(path)
    assert path.read_text() == completed


@pytest.mark.parametrize("typed", ["storage: [", "- storage", "{nux: {enabled: false}}"])
def test_a_file_that_cannot_be_added_to_is_named_and_left_alone(tmp_path, typed):
    path = tmp_path / "dagster.yaml"
    path.write_text(typed)
    with pytest.raises(InputError, match=r"dagster\.yaml: .* Start each section"):
        _complete_settings(path)
    assert path.read_text() == typed
