from pathlib import Path

import pytest

from unwritten_corpus.annotations.document import Annotation, AnnotationTier, Document
from unwritten_corpus.annotations.draft_tiers import draft_note
from unwritten_corpus.corpora.annotated.sentences import read_tracks
from unwritten_corpus.corpora.base import TierChoice
from unwritten_corpus.spelling import Conventions

DRAFTS = [(0, 2, "ñuka kani"), (2, 4, "ari mashi")]
NOTES = [(start_s, end_s, draft_note(text)) for start_s, end_s, text in DRAFTS]


def read(drafts, own=(), notes=NOTES):
    spans = {"tx": own, "unwritten-draft": drafts, "unwritten-draft-record": notes}
    tiers = (AnnotationTier(n, tuple(Annotation(*s) for s in spans[n])) for n in spans)
    document = Document(Path("a.TextGrid"), tuple(tiers))
    (track,), unused = read_tracks(document, TierChoice(transcription=("*",)), Conventions())
    return [sentence.transcription for sentence in track.sentences], unused


@pytest.mark.parametrize(
    "drafts",
    [
        DRAFTS,
        [(0, 2, " n\u0303uka  kani\n"), (2, 4, "ari mashi")],
        [(0.2, 2.3, "ñuka kani"), (2.3, 4.5, "ari mashi")],
        [(0, 4, "ñuka kani ari mashi")],
        [(0, 4, "ñuka kaniari mashi")],
        [(0, 1, "ñuka kani"), (1, 2, "ñuka kani")],
        [(0, 1, "ñuka"), (1, 2, "kani")],
        [(7, 9, "ñuka kani")],
    ],
    ids=["as is", "saved anew", "retimed", "merged", "joined", "doubled", "split", "moved away"],
)
def test_a_draft_whose_text_nobody_changed_is_no_transcription(drafts):
    assert read(drafts) == ([""] * len(drafts), [])


@pytest.mark.parametrize("text", ["ñuka kani.", "ñukakani", "ñuka", "Ñuka kani", "ñuka kani ari"])
def test_any_change_to_its_text_makes_a_draft_the_users(text):
    assert read([(0, 2, text), DRAFTS[1]]) == ([text, ""], [])


def test_without_its_note_no_draft_is_taken():
    assert read([(0, 2, "ñuka kanki"), DRAFTS[1]], notes=()) == (["", ""], [])


def test_the_users_own_tier_wins_and_the_correction_that_loses_is_named():
    texts, (unused,) = read([(0, 2, "ñuka kanki")], own=[(0, 2, "kan kanki")])
    assert texts == ["kan kanki"] and '"ñuka kanki" at 0 s is not used' in unused
