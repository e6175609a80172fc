import random
import re

import pytest

from unwritten_corpus.lexicon.discovered import discovered_entries
from unwritten_corpus.lexicon.entries import Token, with_confidences
from unwritten_corpus.lexicon.labels import type_labels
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


def discovered_meanings(heard, meant, links):
    tokens = [
        Token(str(name), k, word, links=links.get(word))
        for name, text in enumerate(heard)
        for k, word in enumerate(text.split())
    ]
    meanings = {str(name): set(text.split()) for name, text in enumerate(meant)}
    return {e.word: dict(e.translations) for e in discovered_entries("audio", tokens, meanings)}


def test_a_discovered_word_has_a_translation_only_where_that_is_no_chance():
    heard = [f"ta {('kulo', 'misa', 'pina', 'sefu')[k % 4]} once{k}" for k in range(40)]
    meant = [f"the {('fox', 'owl', 'man', 'hen')[k % 4]} rare{k}" for k in range(40)]
    links = {"ta": {"the": 1}, "once0": {"rare0": 1}}
    found = discovered_meanings(heard, meant, links)
    assert list(found["kulo"]) == ["fox"] and 0.8 < found["kulo"]["fox"] < 10 / 11
    assert {word for word in found if found[word]} == {"kulo", "misa", "pina", "sefu"}
    assert not any(discovered_meanings(heard, sorted(meant), links).values())
    assert not any(discovered_meanings(heard, [""] * 40, links).values())


def test_links_decide_between_translations_that_always_come_together():
    heard = ["kulo ki"] * 6 + ["misa"] * 34
    meant = ["small fox"] * 6 + ["owl"] * 34
    found = discovered_meanings(
        heard, meant, {"kulo": {"fox": 1}, "ki": {"small": 0.8, "fox": 0.2}}
    )
    assert list(found["kulo"]) == ["fox"] and list(found["ki"]) == ["small", "fox"]


def test_labels_are_short_distinct_and_outlast_other_types_and_small_shifts():
    tokens = [(k, f"u{k // 10}", 0.1 + k % 10 / 3) for k in range(5000)]
    labels = type_labels(tokens)
    assert len({*labels.values()}) == 5000
    assert all(re.fullmatch(r"[^aeiouy\d]{3}\d\d", label) for label in labels.values())
    renumbered = type_labels([("new", "a", 1.0), ("old", "u7", 0.15), ("old", "u9", 2.0)])
    assert renumbered["old"] == labels[70]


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
