"""What a tier is for, by its name, its language and what it holds."""

from pathlib import Path

import pytest

from unwritten_corpus.annotations.document import Annotation, AnnotationTier, Document
from unwritten_corpus.annotations.reading import read_document
from unwritten_corpus.annotations.tier_roles import candidates

SAID = ["nukata talimi pemo", "sibuka talimi lekuna", "pemo nukata sumo"]
MEANT = ["the dog sleeps", "a cat eats", "it follows the dog"]


def tier(name, texts, cut=lambda text: [text], offset_s=0, **more):
    """Each text lasts 1.8 s, which its parts share."""
    spans = []
    for k, text in enumerate(texts):
        start_s, step_s = 4 * k + offset_s, 1.8 / len(cut(text))
        spans += [
            Annotation(start_s + n * step_s, start_s + (n + 1) * step_s, part)
            for n, part in enumerate(cut(text))
        ]
    return AnnotationTier(name, tuple(spans), **more)


def roles(*tiers):
    return {c.pattern: c.role for c in candidates([Document(Path(), tiers)]) if c.role}


@pytest.mark.parametrize(
    "name", ["Spanish", "español", "INGLES", "Französisch", "русский", "Tok Pisin", "spa", "fr"]
)
def test_a_tier_that_is_named_for_a_wide_language_translates_the_other(name):
    found = roles(tier(name, MEANT), tier("Kichwa", SAID), tier("n", ["s01", "s02", "s03"]))
    assert found == {name: "translation", "Kichwa": "transcription"}


def test_a_tiers_content_language_counts_as_its_name():
    found = roles(tier("one", SAID, language="qvi"), tier("two", MEANT, language="eng"))
    assert found == {"one": "transcription", "two": "translation"}


def test_a_wide_language_is_spoken_if_another_hangs_from_it():
    found = roles(tier("Italian", SAID), tier("English", MEANT, parent="Italian"))
    assert found == {"Italian": "transcription", "English": "translation"}


def test_a_speaker_is_no_language_code():
    assert not roles(tier("Ana", SAID), tier("Ben", SAID, offset_s=2))


def test_glosses_of_signs_are_no_transcription():
    found = roles(tier("signs", [text.upper() for text in SAID]), tier("English", MEANT))
    assert found == {"English": "translation"}


def test_a_translation_with_no_spaces_is_still_sentences():
    found = roles(tier("default", SAID), tier("中文", ["狗在睡觉", "猫吃饭", "它跟着狗"]))
    assert found == {"default": "transcription", "中文": "translation"}


def test_what_a_tier_holds_overrules_its_name():
    def morphemes(text):
        return [part for word in text.split() for part in (word[:3], word[3:])]

    found = roles(
        tier("utterance", SAID),
        tier("text", SAID, str.split),
        tier("orthography", SAID, morphemes),
        tier("speech", SAID, lambda text: [*text.replace(" ", "")]),
        tier("English", MEANT, str.split),
    )
    assert found == {"utterance": "transcription", "text": "words"}


def test_a_word_list_is_a_transcription_and_running_words_are_not():
    assert roles(tier("tx", ["nuka", "tali", "pemo"])) == {"tx": "transcription"}
    assert roles(tier("tx", SAID, str.split)) == {"tx": "words"}


def test_tiers_that_elan_imports_from_flex():
    found = roles(tier("Ana_phrase-txt-qvi", SAID), tier("Ana_phrase-gls-en", MEANT))
    assert found == {"*_phrase-txt-qvi": "transcription", "*_phrase-gls-en": "translation"}


@pytest.mark.parametrize(
    ("file", "patterns"),
    [
        ("killkan/Chapter1.eaf", ["default", "Spanish"]),
        ("field-annotations/doreco_urum.eaf", ["ft@*", "tx@*", "wd@*"]),
        ("field-annotations/doreco_sadu.eaf", ["tx@*", "ft@Lilanzhen", "wd@*", "ft@Lirong1818"]),
    ],
)
def test_real_files(shared, file, patterns):
    assert [*roles(*read_document(shared / "data" / file).tiers)] == patterns
