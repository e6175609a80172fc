import random

import pytest

from unwritten_corpus.lexicon.discovered import discovered_entries
from unwritten_corpus.lexicon.entries import Token, commonest_first, with_confidences
from unwritten_corpus.lexicon.morphology import Analysis, analyse
from unwritten_corpus.lexicon.written import written_entries
from unwritten_corpus.spelling import Conventions, is_unspaced, written_words

SUFFIXES = ["ka", "pi", "manta", "won", "chu"]


def analysed(words):
    return analyse(written_words(" ".join(dict.fromkeys(words)), Conventions()))


def stems(n):
    rng = random.Random(0)
    syllables = [c + v for c in "ptkmnslrwy" for v in "aeiou"]
    return ["".join(rng.choices(syllables, k=rng.randint(2, 3))) for _ in range(n)]


@pytest.mark.parametrize("is_prefixing", [False, True])
def test_affixes_are_found_on_either_side(is_prefixing):
    rng = random.Random(1)
    planted = {}
    for stem in stems(150):
        for affix in rng.sample(["", *SUFFIXES], 4):
            own = (affix,) if affix else ()
            parts = (own, stem, ()) if is_prefixing else ((), stem, own)
            planted[affix + stem if is_prefixing else stem + affix] = Analysis(*parts)
    found = analysed(planted)
    assert sum(found[word] == planted[word] for word in planted) > 0.9 * len(planted)


def test_a_language_with_no_affixes_is_given_none():
    assert not any(analysis.parts for analysis in analysed(stems(600)).values())


def test_the_transcribers_own_morphemes_are_kept():
    found = analysed(["na-wasi-pi", "wasi=ka", "na-rima-pi", "yaku-pi"])
    assert found["na-wasi-pi"].parts == ("na-", "wasi", "-pi")
    assert found["wasi=ka"].stem == "wasi"


def test_confidence_grows_with_a_words_own_tokens_and_with_its_relatives():
    def seen(n, meaning):
        return [Token(str(k), 0, "", links={meaning: 1.0}) for k in range(n)]

    tokens = {
        "wasi": seen(150, "house") + seen(150, "houses"),
        "wasipi": seen(1, "house"),
        "yaku": seen(1, "water"),
        "wasika": [Token("untranslated", 0, "")],
    }
    analyses = {word: Analysis((), word[:4], ()) for word in tokens}
    entries = {entry.word: entry for entry in written_entries(tokens, analyses)}
    assert {word: with_confidences(entry.translations) for word, entry in entries.items()} == {
        "wasi": "house (0.99)",
        "wasipi": "house (0.85)",
        "yaku": "water (0.50)",
        "wasika": "house (0.35)",
    }
    assert entries["wasipi"].relatives == ["wasi", "wasika"] and not entries["yaku"].relatives


def test_discovered_words_mean_what_shares_their_utterances():
    heard = {"1": "kulo fi", "2": "kulo sumo", "3": "misa fi", "4": "pina nalike"}
    meant = {"1": "fox greets", "2": "fox follows", "3": "owl greets", "4": "man sees"}
    links = {"pina": {"man": 1}, "nalike": {"man": 0.1, "sees": 0.9}}
    tokens = [
        Token(name, k, word, links=links.get(word))
        for name, text in heard.items()
        for k, word in enumerate(text.split())
    ]
    meanings = {name: text.split() for name, text in meant.items()}
    entries = commonest_first(discovered_entries("audio", tokens, meanings))
    assert [(e.word, with_confidences(e.translations[:1])) for e in entries] == [
        ("fi", "greets (0.67)"),
        ("kulo", "fox (0.67)"),
        ("misa", "owl (0.50)"),
        ("nalike", "sees (0.50)"),
        ("pina", "man (0.50)"),
        ("sumo", "follows (0.50)"),
    ]
    assert [token.utterance_id for token in entries[0].examples] == ["1", "3"]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["nukasibupemotalikulo", "sibupemonukatalimisafi"], True),
        (["狗追猫", "猫在跑"], True),
        (["小狗 追 小猫", "小猫 在 跑"], False),
        (["nuka", "sibu"], False),
        (["takuhsimajunga", "niriniaqtunga", "aullaqsimagaluaqtunga", "tusaa" * 14], False),
        (["tusaatsiarunnanngittualuujunga qangatasuukkuvimmuuriaqalaaqtunga"], False),
        ([], False),
    ],
)
def test_text_with_no_spaces_is_told_from_word_lists_and_long_words(texts, expected):
    assert is_unspaced(texts) == expected
