import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unwritten_corpus.errors import InputError
from unwritten_corpus.spelling import (
    GRIKO_2018,
    Conventions,
    checked_change,
    is_no_speech,
    letters_of,
    translation_forms,
    translation_words,
    written_words,
)
from unwritten_corpus.spelling.inventory import inventory

DEFAULT = Conventions()


def forms(text, conventions=DEFAULT):
    """Unspelt speech is shown as _."""
    return " ".join(word.form or "_" for word in written_words(text, conventions))


@pytest.mark.parametrize("normal_form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    ("word", "letters"),
    [
        ("Ta’a", "t a ' a"),
        ("ʻāina", "' ā i n a"),
        ("«kʼalaʼ»,", "k ' a l a '"),
        ("mi:.", "m i:"),
        ("a·kʷa", "a· kʷ a"),
        ("ɔ̃́b", "ɔ̃́ b"),
        ("ma˧˥", "m a˧˥"),
        ("ni3hao3", "n i3 h a o3"),
        ("pho³¹³.", "p h o³¹³"),
        ("3arabi", "3 a r a b i"),
        ("1990", "1 9 9 0"),
        ("ˈt͡sʰaː.ⁿ", "ˈt͡sʰ aːⁿ"),
        ("ⁿdʷa", "ⁿdʷ a"),
        ("!Xóõ!", "! x ó õ"),
        ("ǂa|e", "ǂ a | e"),
        ("¿a?a?", "a ? a"),
        ("ΟΔΟΣ", "ο δ ο ς"),
        ("Straße", "s t r a ß e"),
        ("İki", "i k i"),
        ("किला।", "कि ला"),
        ("\u200fبَيت،", "بَ ي ت"),
        ("한국", "한 국"),
        ("nuka=ka-∅", "n u k a k a"),
    ],
)
def test_letters(word, letters, normal_form):
    assert letters_of(unicodedata.normalize(normal_form, word), DEFAULT) == letters.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("nuka [laughs] tali ((points (twice) at it)) pemo[coughs]", "nuka tali pemo"),
        ("xxx, nuka (0.5) pemo (.) / ka //", "_ nuka pemo ka"),
        ("nuka=ka tali-∅ ta~tali -mi", "nuka=ka tali ta~tali mi"),
        ("<p:> <<fp>> <<fs>mam> <<pr>la> **** <<wip>>", "_ mam la _"),
        ("°hh <<lachend> ja so> (--) ↑ne:::in", "ja so nein"),
        (">fast< and >again< ⌈ye⌉s .hh ( )", "fast and again yes _"),
        ("<I want> [/] &=coughs (be)cause go[ing] si@s:spa +...", "i want because going si"),
        ("b<um>ili *nuka", "bumili nuka"),
        ("hola,como...si—no", "hola como si no"),
        ("nirka: 'Ñuka shamuni.' ‘ari’ nin", "nirka ñuka shamuni ari nin"),
        ("'ala ta' mi: ‘a’a ba’", "'ala ta' mi: 'a'a ba'"),
        ("' - ? … ∅", ""),
    ],
)
def test_marks_of_many_traditions(text, expected):
    assert forms(text) == expected


def test_a_word_keeps_what_was_typed_beside_what_it_is_compared_by():
    word, start = written_words("“Ng’a=Ka,” &+fr", Conventions(("ng'",)))
    assert (word.text, word.form, word.morphemes) == ("Ng’a=Ka", "ng'a=ka", ("ng'a", "ka"))
    assert word.letters == ("ng'", "a", "k", "a")
    assert word.typed_letters == ("Ng’", "a", "K", "a")
    assert start.is_fragment and not word.is_fragment


@pytest.mark.parametrize(
    ("mark", "meaning", "text", "expected"),
    [
        ("[TEXT]", "speech", "so [yeah right] go[ing]", "so yeah right going"),
        ("(TEXT)", "speech", "(solche) (0.5) ((note))", "solche"),
        ("?", "letter", "ta? ta", "ta? ta"),
        ("N", "letter", "Na Ta", "Na ta"),
        ("ʻ", "letter", "oʻa o’a", "oʻa o'a"),
        (": ", "silent", "dijo: a:b", "dijo a:b"),
        ("'", "silent", "l'ame", "lame"),
        ("xx", "speech", "xx xxx", "xx _"),
        ("unclear", "unspelt", "a unclear unclearly", "a _ unclearly"),
        ("%LABEL%", "note", "a %door slams% b", "a b"),
    ],
)
def test_a_project_changes_the_table(mark, meaning, text, expected):
    assert forms(text) != expected
    assert forms(text, Conventions(changes=(checked_change(mark, meaning),))) == expected


@pytest.mark.parametrize(
    ("mark", "meaning"),
    [(" ", "note"), ("TEXT", "note"), ("(LABEL)", "speech"), ("<TEXT|TEXT>", "speech")],
)
def test_a_change_that_cannot_be_meant_is_refused(mark, meaning):
    with pytest.raises(InputError):
        checked_change(mark, meaning)


def test_marks_that_never_close_lose_no_word():
    assert forms("(a [b <c " * 300) == " ".join("abc" * 300)
    assert len(written_words("&+" * 2000 + "a", DEFAULT)) == 1


def test_what_the_alphabet_names_is_a_letter():
    assert letters_of("Mag-aral?", Conventions(("-", "?"))) == [*"mag-aral?"]
    assert forms("‘ala ta’", Conventions(("'",))) == "'ala ta'"


def test_the_published_griko_rule_drops_apostrophes_and_keeps_case():
    assert letters_of("È\\'-a_ 'na", GRIKO_2018) == ["È", "a", "n", "a"]


def test_only_a_pause_or_ignore_label_is_no_speech():
    assert all(is_no_speech(text, DEFAULT) for text in ("<p:>", "%ignore%", "(1.2) [door]"))
    assert not any(is_no_speech(text, DEFAULT) for text in ("", "****", "[song]", "<p:> a"))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(st.sampled_from("aBŋʔǂ'’:ː˥³7!|-=.,\" \u0301क्ि한狗ห"), max_size=20))
def test_no_letter_is_lost_and_translations_lose_nothing(text):
    words = written_words(text, DEFAULT)
    typed = "".join(letter for word in words for letter in word.typed_letters)
    normal = unicodedata.normalize("NFC", text)
    assert [*filter(str.isalnum, typed)] == [*filter(str.isalnum, normal)]
    assert all(len(word.letters) == len(word.typed_letters) for word in words)
    assert "".join(translation_words(text)) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("猫在睡觉。", "猫 在 睡觉。"),
        ("他回答“要”。Tom来", "他 回答 “要”。 Tom 来"),
        ("犬が公園で", "犬 が 公園 で"),
        ("หมาวิ่งในสวน", "หมา วิ่ง ใน สวน"),
        ("ໝາແລ່ນ", "ໝາ ແລ່ນ"),
        ("ឆ្កែរត់", "ឆ្កែ រត់"),
        ("ခွေးကပြေး", "ခွေး က ပြေး"),
        ("ཁྱི་རྒྱུག།", "ཁྱི་ རྒྱུག།"),
        ("개가 달린다 , well-known", "개가 달린다 , well-known"),
    ],
)
def test_translations_without_spaces_are_cut(text, units):
    assert translation_words(text) == units.split()


def test_notes_in_a_translation_keep_their_places_and_have_no_form():
    assert translation_forms("The dog [the old one] ran !", DEFAULT) == [
        *("the", "dog", "", "", "", "ran", "")
    ]
    assert [*filter(None, translation_forms("狗(老的)在跑。", DEFAULT))] == ["狗", "在", "跑"]


def test_digraphs_are_told_from_clusters():
    onsets, codas = ["ch", "sh", "ll", "k", "t", "s", "l", "n", "p"], ["", "n", "s", "k"]
    words = [f"{a}a{coda}{b}i" for a in onsets for b in onsets for coda in codas]
    found = inventory([" ".join(words) + " [laughs]"], DEFAULT)
    assert sorted(found.digraphs) == ["ch", "ll", "sh"]
    assert found.letters["a"] == len(words)
    assert found.marks == {("[LABEL]", "note"): 1}
