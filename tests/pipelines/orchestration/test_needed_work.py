"""Each kind of edit costs exactly the work that it needs."""

import shutil

import pytest
import torch

from helpers.crashes import results
from helpers.editing import unnoticed, write_noise, write_story
from helpers.projects import build, edit, made, table, write_project
from unwritten_models.sign.i3d.weights import untrained_i3d
from unwritten_pipelines.project import load_project

READERS = {"corpus", "clips"}
LEARNERS = {"translation_model", "translations"}


def computed(folder):
    """Up to the translations. Scores, exports and the report follow whatever changes."""
    return build(folder, "shapes/translations")


def fact(folder, asset, name):
    return made(folder, f"shapes/{asset}").facts[name]


def test_a_corrected_translation_retrains_and_extracts_nothing(signs):
    edit(signs.root / "clips.csv", signs.rows[0][2], "a new sentence")
    text = {"video_frames", "splits", "training_sentences", "vocabulary"}
    assert computed(signs.folder) == READERS | text | LEARNERS
    assert fact(signs.folder, "video_frames", "clips decoded") == 0
    assert fact(signs.folder, "translation_model", "trained")


def test_cleaning_costs_no_decoding(signs):
    signs.clean()
    signs.correct_translation()
    assert "video_frames" in build(signs.folder, "shapes/splits")
    assert fact(signs.folder, "video_frames", "clips decoded") == 0


def test_a_new_learning_rate_only_retrains(signs):
    edit(signs.folder / "unwritten.toml", "3e-3", "1e-3")
    assert computed(signs.folder) == LEARNERS
    assert fact(signs.folder, "translation_model", "trained")


def test_new_weights_or_a_new_frame_size_extract_every_clip_again(signs):
    file, state = signs.folder / "unwritten.toml", untrained_i3d().state_dict()
    edit(file, "frame_size = 32", "frame_size = 40")
    assert computed(signs.folder) == {"segment_features"} | LEARNERS
    assert fact(signs.folder, "segment_features", "clips extracted") == 4
    edit(file, '"untrained"', '"own.pt"\nchannel_order = "rgb"')
    for _ in ("another file", "other weights in the same file"):
        state["Conv3d_1a_7x7.conv3d.weight"] *= 0.9
        torch.save(state, signs.folder / "own.pt")
        assert computed(signs.folder) == {"i3d_weights", "segment_features"} | LEARNERS
        assert fact(signs.folder, "segment_features", "clips extracted") == 4


def test_a_touched_or_renamed_file_computes_no_features(signs):
    signs.touch_media()
    assert computed(signs.folder) == READERS
    for rename in (signs.rename_media, signs.rename_item):
        rename()
        assert "segment_features" in computed(signs.folder)
        assert fact(signs.folder, "video_frames", "clips decoded") == 0
        assert fact(signs.folder, "segment_features", "clips extracted") == 0
    assert {*table(signs.folder, "shapes/segment_features").clip_id} == {r[0] for r in signs.rows}


def test_media_of_the_same_size_and_time_is_noticed_and_extracted_alone(signs):
    (name, video, *_), before = signs.rows[1], results(signs.folder)["shapes/segment_features"][0]
    with unnoticed(signs.root / video) as path:
        write_noise(path, seed=1)
    assert computed(signs.folder) >= LEARNERS
    after = results(signs.folder)["shapes/segment_features"][0]
    assert [n for n in after if after[n] != before[n] and n[0] != "_"] == [f"{name}.parquet"]
    assert fact(signs.folder, "segment_features", "clips extracted") == 1


def test_a_corrected_gold_time_rescores_and_runs_no_scored_system(voices):
    path = voices.root / f"wav2gr/{voices.names[0]}.words"
    word, start, end = path.read_text().split()[:3]
    edit(path, f"{word} {start} {end}", f"{word} {start} {int(end) - 10}")
    before, names = results(voices.folder), build(voices.folder)
    assert {"gold_times", "zrc_reference", "word_scores", "alignment_scores"} <= names
    systems = ("words_", "alignment_", "pseudo_phones", "audio_", "acoustic_", "forced_")
    anchored = {"forced_model", "forced_times"}
    assert {name for name in names if name.startswith(systems)} == {"alignment_scores", *anchored}
    assert results(voices.folder)["voices/word_scores"] != before["voices/word_scores"]


def test_an_output_deleted_by_hand_is_rebuilt_and_nothing_else_is(signs):
    before, output = results(signs.folder), signs.folder / "output/shapes"
    shutil.rmtree(output / "segment_features")
    (output / "translation_model/_model.safetensors").unlink()
    (output / "translation_scores/scores.csv").write_text("spoilt")
    assert build(signs.folder) == {"segment_features", "translation_model", "translation_scores"}
    assert results(signs.folder) == before
    assert fact(signs.folder, "segment_features", "clips extracted") == 0
    assert not fact(signs.folder, "translation_model", "trained")


@pytest.mark.parametrize("kind", ["signs", "voices"])
def test_a_moved_project_computes_nothing_but_what_names_its_place(request, tmp_path, kind):
    old = request.getfixturevalue(kind).folder
    new = old.rename(tmp_path / "elsewhere")
    project = load_project(new)
    assert build(new) == {s.name for s in project.select() if s.recipe.absolute_paths}
    facts = [str(v) for key in project.stages for v in made(new, key).facts.values()]
    assert any(f"{new}/output" in fact for fact in facts)
    assert not any(f"{old}/output" in fact for fact in facts)


def test_after_a_move_no_result_points_into_the_old_output_folder(voices, tmp_path):
    build(new := voices.folder.rename(tmp_path / "elsewhere"))
    files = [path for path in new.glob("output/voices/*/**/[!_]*") if path.is_file()]
    assert files and not [p for p in files if bytes(voices.folder / "output") in p.read_bytes()]


def test_a_project_copied_to_another_disk_only_reads_its_corpus_again(signs, tmp_path):
    copy = shutil.copytree(signs.folder, tmp_path / "copy", copy_function=shutil.copyfile)
    assert computed(copy) == READERS


def test_a_renamed_subfolder_is_noticed(tmp_path):
    write_project(tmp_path, write_story(tmp_path / "field", "monday"))
    build(tmp_path, "field/utterances")
    (tmp_path / "field/monday").rename(tmp_path / "field/tuesday")
    build(tmp_path, "field/utterances")
    assert {*table(tmp_path, "field/utterances").media} == {"tuesday/story.wav"}
