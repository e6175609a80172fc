"""New tiers go under the user's own as far as ELAN's constraints allow, and come out again."""

import pympi
import pytest

from helpers.elan import ElanFile
from unwritten_corpus.annotations.document import Annotation
from unwritten_corpus.annotations.eaf_clearing import remove_tiers
from unwritten_corpus.annotations.eaf_writing import add_tiers
from unwritten_corpus.annotations.new_tiers import NewTier
from unwritten_corpus.annotations.xml_files import read_xml, write_xml

WORDS, PHONES, NOTES = OURS = ["unwritten-words", "unwritten-phones", "unwritten-notes"]


@pytest.fixture
def under_an_id_tier(tmp_path):
    """The transcription refers to a tier of ids, which has the times."""
    eaf = pympi.Elan.Eaf()
    eaf.add_linguistic_type("text", "Symbolic_Association", timealignable=False)
    eaf.add_tier("ref")
    eaf.add_tier("tx", "text", parent="ref")
    for start in (0, 2000):
        eaf.add_annotation("ref", start, start + 1000, f"s{start}")
        eaf.add_ref_annotation("tx", "ref", start + 500, "ka lo")
    eaf.to_file(str(tmp_path / "own.eaf"))
    return tmp_path / "own.eaf"


def add_words(path, spans, remove=()):
    words = [Annotation(*span, "ka") for span in spans]
    parts = [[Annotation(a, a + 0.1, "k"), Annotation(a + 0.2, b + 1, "a")] for a, b in spans]
    root = read_xml(path)
    remove_tiers(root, remove)
    notes = ["0.9"] * len(words)
    add_tiers(root, [NewTier(WORDS, words, "", "", NOTES, notes, PHONES, parts, parent="tx")])
    write_xml(path, root)
    written = ElanFile(path)
    assert not [*written.faults()]
    return written


def test_words_go_under_the_nearest_tier_with_times(under_an_id_tier):
    written = add_words(under_an_id_tier, [(0, 0.5), (2.5, 3)])
    assert written.nesting(WORDS) == ("ref", "Included_In")
    assert written.nesting(PHONES) == (WORDS, "Time_Subdivision")
    assert written.nesting(NOTES) == (WORDS, "Time_Subdivision")
    assert written.timed(PHONES)[:2] == [(0, 200, "k"), (200, 500, "a")]
    opened = pympi.Elan.Eaf(str(under_an_id_tier))
    assert opened.get_annotation_data_for_tier(NOTES)[1] == (2500, 3000, "0.9")
    written.retime(WORDS, 0, end_ms=600)
    assert [*written.faults()] == [f"{WORDS}: an annotation lies outside its parent"]


def test_what_fits_no_parent_keeps_its_times_on_a_tier_of_its_own(under_an_id_tier):
    written = add_words(under_an_id_tier, [(0, 0.5), (0.3, 0.8), (0.8, 2.2)])
    assert written.nesting(f"{WORDS}-2") == ("ref", "Included_In")
    assert written.nesting(f"{WORDS}-3") == (None, None)
    assert written.timed(f"{WORDS}-3") == [(800, 2200, "ka")]


def test_replacing_tiers_with_their_like_changes_nothing(under_an_id_tier):
    add_words(under_an_id_tier, [(0, 0.5), (2.5, 3)])
    first = under_an_id_tier.read_bytes()
    add_words(under_an_id_tier, [(0, 0.5), (2.5, 3)], remove=OURS)
    assert under_an_id_tier.read_bytes() == first


def test_a_tier_that_the_user_built_on_is_kept(under_an_id_tier):
    glossed = add_words(under_an_id_tier, [(0, 0.5)])
    glossed.tiers[NOTES].set("TIER_ID", "gloss")
    glossed.save(under_an_id_tier)
    written = add_words(under_an_id_tier, [(0.1, 0.6)], remove=[WORDS, PHONES])
    assert written.nesting("gloss")[0] == "unwritten-kept-words"
    assert written.timed("unwritten-kept-words") == [(0, 500, "ka")]
    assert written.timed(WORDS) == [(100, 600, "ka")]
