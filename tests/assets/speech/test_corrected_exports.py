"""An export that is put back: what the user changed is theirs, and nothing else is."""

import csv
import shutil

import parselmouth
import pytest
from parselmouth.praat import call

from helpers.elan import ElanFile
from helpers.field_corpora import BASELINES, join_speech, project
from helpers.projects import build, edit, load_soundly, table, write_project
from helpers.reports import saved_edit, write_review
from unwritten_assets.common.corpus import Corpus
from unwritten_corpus.corpora.base import Source, TierChoice
from unwritten_corpus.simulated.voices import write_voices

TIERS = 'tiers = { transcription = "tx@*", translation = "ft@*" }'
WORDS, PHONES = "unwritten-forced-words@A", "unwritten-forced-phones@A"
EXPORTS = "output/field/exports"


def exported_project(folder, suffix, origin_ms=0):
    join_speech(write_voices(folder / "v", 4), folder / "c", suffix, origin_ms=origin_ms)
    write_project(
        folder, project("elan" if suffix == ".eaf" else "textgrid", "c", TIERS, BASELINES)
    )
    build(folder, "field/exports")
    return folder


@pytest.fixture(scope="module")
def first_export(tmp_path_factory):
    return exported_project(tmp_path_factory.mktemp("elan"), ".eaf", origin_ms=1234)


@pytest.fixture
def corpus(first_export, tmp_path):
    return shutil.copytree(first_export / "c", tmp_path / "c")


@pytest.fixture
def export(first_export):
    return ElanFile(first_export / EXPORTS / "story0.eaf")


def read(path, format="elan"):
    choice = TierChoice(("tx@*",), ("ft@*",)) if format != "table" else TierChoice()
    return Corpus(format, Source(path, "speech", choice), has_corrections=True).read()


def corrected(found, tier="word"):
    times = [span for own in found.corrections for span in own.times if span.tier == tier]
    return [(span.position, span.label) for span in times]


def test_words_phones_and_confidence_lie_under_each_speakers_own_tier(export):
    assert not [*export.faults()]
    for who in "AB":
        words = f"unwritten-forced-words@{who}"
        assert export.nesting(words) == (f"tx@{who}", "Included_In")
        assert export.nesting(f"unwritten-alignment@{who}") == (f"tx@{who}", "Included_In")
        assert export.nesting(f"unwritten-forced-phones@{who}") == (words, "Time_Subdivision")
        assert export.texts(words) == " ".join(export.texts(f"tx@{who}")).split()
        assert "".join(export.texts(f"unwritten-forced-phones@{who}")) == "".join(
            export.texts(words)
        )
        assert all(0 <= float(t) <= 1 for t in export.texts(f"unwritten-forced-confidence@{who}"))
        sentences = [span[:2] for span in export.timed(f"tx@{who}")]
        assert [span[:2] for span in export.timed(f"unwritten-review@{who}")] == sentences
    assert not [name for name in export.tiers if name.startswith(("unwritten-w", "unwritten-p"))]


@pytest.mark.parametrize("place", ["story0.eaf", "story0 (new).eaf", "checked/mine.eaf"])
def test_only_what_was_moved_is_a_correction_wherever_the_export_lies(corpus, export, place):
    before = read(corpus)
    export.save(corpus / place)
    untouched = read(corpus)
    assert untouched.utterances == before.utterances and not corrected(untouched)
    export.retime(WORDS, 1, start_ms=13)
    export.save(corpus / place)
    after = read(corpus)
    assert (after.utterances, after.transcriptions) == (before.utterances, before.transcriptions)
    assert not after.times
    (word,) = [span for own in after.corrections for span in own.times]
    start_ms, end_ms, label = export.timed(WORDS)[1]
    zero_ms = export.timed("tx@A")[0][0]
    assert (word.position, word.label) == (1, label)
    assert (word.start_s, word.end_s) == ((start_ms - zero_ms) / 1000, (end_ms - zero_ms) / 1000)


def test_later_edits_of_the_original_count_beside_the_exports_corrections(corpus, export):
    export.retime(WORDS, 1, start_ms=13)
    export.save(corpus / "story0 (new).eaf")
    original = ElanFile(corpus / "story0.eaf")
    original.respell("tx@A", 0, "so " + original.texts("tx@A")[0])
    original.save(corpus / "story0.eaf")
    found = read(corpus)
    assert len(found.utterances) == 4 and found.transcriptions[0].text.startswith("so ")
    assert corrected(found) == [(2, export.texts(WORDS)[1])]


def test_a_correction_from_the_report_that_an_export_undoes_is_named(corpus, export, tmp_path):
    typed = read(corpus).transcriptions[0].text
    export.respell(WORDS, 1, "zuzu")
    export.save(corpus / "checked.eaf")
    found = read(corpus)
    respelt = found.transcriptions[0].text
    source = Source(corpus, "speech", TierChoice(("tx@*",), ("ft@*",)), corrections=tmp_path / "r")
    for value, outcome in [("all new", "all new"), (typed, respelt)]:
        edit = saved_edit(corpus, found.utterances[0], "transcription", value, was=respelt)
        write_review(tmp_path / "r/saved.json", [edit])
        after = Corpus("elan", source, has_corrections=True).read()
        named = [own for own in after.problems if f'"{value}" is not used' in own.reason]
        assert after.transcriptions[0].text == outcome and bool(named) == (outcome != value)


def test_words_that_only_went_along_with_their_sentence_are_no_corrections(corpus, export):
    export.retime_all(lambda time_ms: time_ms + 120)
    edge_ms = export.timed(WORDS)[0][0] + 10
    export.retime_all(lambda time_ms: max(time_ms, edge_ms))
    export.save(corpus / "shifted.eaf")
    found = read(corpus)
    assert len(found.utterances) == 4 and not corrected(found)
    assert found.utterances[0].start_s == pytest.approx((edge_ms + 1234) / 1000)
    (remark,) = [p.reason for p in found.problems if p.item_id == "story0.eaf"]
    assert "another version of shifted.eaf. It differs in" in remark


def test_a_respelling_counts_unless_the_sentence_itself_was_changed_there(corpus, export):
    first, _, *rest = export.texts("tx@A")[0].split()
    export.respell(WORDS, 0, "q'a")
    export.respell(WORDS, 1, "lost")
    export.respell("tx@A", 0, " ".join([f"[{first}] {first},", "won", *rest]))
    export.save(corpus / "story0.eaf")
    found = read(corpus)
    assert found.transcriptions[0].text == " ".join([f"[{first}] q'a,", "won", *rest])
    assert corrected(found) == [(0, "q'a"), (1, "won")]
    assert [p for p in found.problems if '"lost"' in p.reason and "gives way" in p.reason]


@pytest.mark.parametrize("place", ["story0.eaf", "story0 (new).eaf"])
def test_an_export_with_no_record_does_no_harm(corpus, export, place):
    """As the first release wrote them."""
    before = read(corpus)
    for who in "AB":
        export.root.remove(export.tiers[f"unwritten-record@{who}"])
    export.retime(WORDS, 1, start_ms=13)
    export.save(corpus / place)
    found = read(corpus)
    assert found.utterances == before.utterances and not found.times and not found.corrections
    assert place in [problem.item_id for problem in found.problems]


def test_another_recordings_file_is_no_version_of_an_export(corpus, export):
    shutil.copy(corpus / "story0.wav", corpus / "story1.wav")
    (corpus / "story1.eaf").write_text(
        (corpus / "story0.eaf").read_text().replace("story0", "story1")
    )
    export.save(corpus / "story0.eaf")
    assert len(read(corpus).utterances) == 8


def test_corrections_survive_exporting_again_and_then_nothing_changes(first_export, corpus, export):
    folder = corpus.parent
    shutil.copy(first_export / "unwritten.toml", folder)
    export.retime(WORDS, 1, start_ms=13, end_ms=-7)
    export.respell(WORDS, 2, "q'a")
    export.retime(PHONES, 0, end_ms=4)
    export.save(corpus / "story0 (new).eaf")
    build(folder, "field/exports")
    assert "field/gold_times" not in load_soundly(folder).stages
    again = ElanFile(folder / EXPORTS / "story0.eaf")
    assert not [*again.faults()] and len(again.tiers) == len(export.tiers)
    assert again.timed(WORDS)[:3] == export.timed(WORDS)[:3]
    assert again.timed(PHONES)[:2] == export.timed(PHONES)[:2]
    assert again.timed("tx@A") == export.timed("tx@A")
    assert again.texts("unwritten-forced-confidence@A")[:3] == ["1.00"] * 3
    corrections, second = (
        table(folder, "field/corrections"),
        (folder / EXPORTS / "story0.eaf").read_bytes(),
    )
    assert corrections.query("tier == 'word'").position.tolist() == [0, 1, 2]

    (corpus / "story0 (new).eaf").unlink()
    (corpus / "story0.eaf").write_bytes(second)
    assert "forced_times" not in build(folder, "field/exports")
    assert table(folder, "field/corrections").equals(corrections)
    assert (folder / EXPORTS / "story0.eaf").read_bytes() == second


@pytest.mark.parametrize("change", ["two in one", "swapped", "joined"])
def test_edited_words_survive_round_trips(first_export, corpus, export, change):
    folder = corpus.parent
    shutil.copy(first_export / "unwritten.toml", folder)
    first, second, *rest = export.texts("tx@A")[0].split()
    wanted = {
        "two in one": [first, "q'a", "wan"],
        "swapped": [second, first],
        "joined": [first + second],
    }[change]
    export.retime(WORDS, 1, end_ms=-7)
    end_ms = export.timed(WORDS)[1][1]
    export.respell(WORDS, 1, {"two in one": "q'a wan,", "swapped": first}.get(change, wanted[0]))
    export.respell(WORDS, 0, "" if change == "joined" else wanted[0])
    export.save(corpus / "story0.eaf")
    for _ in range(2):
        build(folder, "field/exports")
        words = ElanFile(folder / EXPORTS / "story0.eaf").timed(WORDS)
        assert [word[2] for word in words[: len(wanted + rest)]] == wanted + rest
        assert words[len(wanted) - 1][1] == end_ms
        shutil.copy(folder / EXPORTS / "story0.eaf", corpus)


@pytest.mark.parametrize(("label", "remark"), [("", "is deleted"), ("[laughs]", "is no word")])
def test_an_edit_that_cannot_be_kept_is_named(corpus, export, label, remark):
    before = read(corpus)
    export.respell(WORDS, 1, label)
    export.save(corpus / "story0.eaf")
    found = read(corpus)
    assert found.transcriptions == before.transcriptions
    assert remark in str([p.reason for p in found.problems if p.item_id == found.utterances[0].id])


def move_start_in_praat(path, target, tier_name, n_word, by_s, save="Save as text file"):
    """Returns the word and its new start."""
    grid = parselmouth.read(str(path))
    names = [call(grid, "Get tier name", k + 1) for k in range(call(grid, "Get number of tiers"))]
    tier = names.index(tier_name) + 1
    numbers = range(1, call(grid, "Get number of intervals", tier) + 1)
    labels = {k: call(grid, "Get label of interval", tier, k) for k in numbers}
    k = [k for k in labels if labels[k]][n_word]
    start_s = call(grid, "Get start time of interval", tier, k) + by_s
    call(grid, "Remove left boundary", tier, k)
    call(grid, "Insert boundary", tier, start_s)
    for place in (k - 1, k):
        call(grid, "Set interval text", tier, place, labels[place])
    call(grid, "Insert interval tier", len(names) + 1, "notés ŋ")
    call(grid, save, str(target))
    return labels[k], start_s


def test_a_textgrid_corrected_and_saved_in_praat(tmp_path):
    exported_project(tmp_path, ".TextGrid")
    before, path = read(tmp_path / "c", "textgrid"), tmp_path / EXPORTS / "story0.TextGrid"
    mine = tmp_path / "c/mine.TextGrid"
    for save in ("Save as binary file", "Save as short text file", "Save as text file"):
        label, start_s = move_start_in_praat(path, mine, WORDS, 0, 0.0123, save)
        found = read(tmp_path / "c", "textgrid")
        assert found.utterances == before.utterances
        assert corrected(found) == [(0, label)] and not corrected(found, "grapheme")
    build(tmp_path, "field/exports")
    second = path.read_bytes()
    assert second.count(WORDS.encode()) == 1 and "notés ŋ".encode() in second
    assert f"xmin = {round(start_s, 9)} ".encode() in second
    mine.write_bytes(second)
    build(tmp_path, "field/exports")
    assert path.read_bytes() == second


def test_a_table_is_corrected_through_its_exports(tmp_path):
    """Its two sentences overlap, and a recording that nobody transcribed keeps its guesses."""
    join_speech(write_voices(tmp_path / "v", 4), tmp_path / "joined", ".eaf")
    (tmp_path / "c").mkdir()
    shutil.copy(tmp_path / "joined/story0.wav", tmp_path / "c")
    own = ElanFile(tmp_path / "joined/story0.eaf")
    (start, _, text), (start_2, end_2, text_2) = own.timed("tx@A")[0], own.timed("tx@B")[0]
    rows = [
        ["id", "audio", "start", "end", "transcription", "translation"],
        ["one", "story0.wav", start / 1000, start_2 / 1000 + 0.05, text, "a fox"],
        ["two", "story0.wav", start_2 / 1000, end_2 / 1000, text_2, "an owl"],
        ["three", "story0.wav", *(t / 1000 for t in own.timed("tx@A")[1][:2]), "", "a man"],
    ]
    with (tmp_path / "c/t.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    write_project(tmp_path, project("table", "c/t.csv", BASELINES))
    build(tmp_path, "field/exports")
    export = ElanFile(tmp_path / EXPORTS / "story0.eaf")
    assert not [*export.faults()]
    assert export.nesting("unwritten-forced-words-2") == ("transcription-2", "Included_In")
    assert min(span[0] for span in export.timed("unwritten-phones")) >= own.timed("tx@A")[1][0]

    export.retime("transcription", 0, start_ms=-50)
    export.respell("translation", 0, "the fox")
    export.respell("unwritten-forced-words-2", 1, "q'a")
    export.save(tmp_path / "c/story0.eaf")
    shutil.copy(tmp_path / EXPORTS / "story0.TextGrid", tmp_path / "c")
    for _ in range(2):
        found = read(tmp_path / "c/t.csv", "table")
        assert [own.id for own in found.utterances] == ["one", "two", "three"]
        assert (found.utterances[0].start_s, found.utterances[0].translation) == (0.65, "the fox")
        assert corrected(found) == [(1, "q'a")] and found.transcriptions[1].text.split()[1] == "q'a"
        build(tmp_path, "field/exports")
        shutil.copy(tmp_path / EXPORTS / "story0.eaf", tmp_path / "c")
    edit(tmp_path / "c/t.csv", "a fox", "a vixen")
    assert read(tmp_path / "c/t.csv", "table").utterances[0].translation == "a vixen"
