"""A speech corpus's lexicon and concordance."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from unwritten_assets.engine.handles import Asset, Chosen
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import results
from unwritten_assets.speech.alignment import WordAlignment
from unwritten_assets.speech.corpus import Transcriptions, Utterances
from unwritten_assets.speech.discovery_scope import undivided
from unwritten_assets.speech.found_sentences import FoundSentences, unheard
from unwritten_assets.speech.gold import ForcedTimes, GraphemeWindows
from unwritten_assets.speech.likely import LikelyOccurrences
from unwritten_assets.speech.word_alignment import TextLinks
from unwritten_assets.speech.words import Words
from unwritten_corpus.lexicon import sheets
from unwritten_corpus.lexicon.browsing import write_entries
from unwritten_corpus.lexicon.discovered import discovered_entries
from unwritten_corpus.lexicon.entries import LikelyOccurrence, Token, commonest_first
from unwritten_corpus.lexicon.lift import Languages, write_lift
from unwritten_corpus.lexicon.morphology import analyse
from unwritten_corpus.lexicon.written import written_entries
from unwritten_corpus.records import TRANSLATION_TIER, WORD_TIER, Interval, Tier, Utterance, tier
from unwritten_corpus.spelling import Conventions, WrittenWord, translation_forms, written_words
from unwritten_corpus.tables.sheets import write_sheet

_PREVIEW_ROWS = 12


@dataclass(frozen=True)
class Written:
    """What is known of the transcribed words. None stands for what this corpus lacks."""

    transcriptions: Transcriptions | None
    times: ForcedTimes | None
    links: TextLinks | None
    found: FoundSentences | None
    likely: LikelyOccurrences | None


@dataclass(frozen=True)
class Discovered:
    """The default segmenter's words on each input, and what places and translates them."""

    words: Mapping[str, Words]
    windows: GraphemeWindows | None
    alignment: WordAlignment


@recipe("exports", makes=Asset, version=4, editable=True)
def lexicon(
    step: Step,
    utterances: Utterances,
    written: Written,
    discovered: Chosen[Discovered],
    *,
    conventions: Conventions,
    languages: Languages,
) -> Outcome:
    """Your words with their counts, likely translations and relatives, as CSV and as LIFT.

    Where nothing is transcribed, it has discovered words. The concordance lists every token,
    and marks the likely occurrences of your words in untranscribed speech.
    """
    unplaced = unheard(step.read(written.found))
    items = {item.id: item for item in [*step.read(utterances), *unplaced.utterances]}
    meant = {name: translation_forms(item.translation, conventions) for name, item in items.items()}
    rows = [*step.read(written.transcriptions), *unplaced.transcriptions]
    texts = {row.utterance_id: row.text for row in rows}
    glosses = {row.utterance_id: row.gloss.split() for row in rows}
    guessed_from = undivided(items, texts)

    words = {n: written_words(texts[n], conventions) for n in texts if n not in guessed_from}
    tokens = _written_tokens(step, written, words, items, meant, glosses)
    types = {word.form: word for own in words.values() for word in own if word.form in tokens}
    analyses = analyse(types.values())
    likely: dict[str, list[LikelyOccurrence]] = {}
    for occurrence in step.read(written.likely):
        likely.setdefault(occurrence.word, []).append(occurrence)
    own_entries = commonest_first(
        replace(entry, likely=likely.get(entry.word, ()))
        for entry in written_entries(tokens, analyses)
    )

    entries = list(own_entries)
    said = {name: [word.text for word in own] for name, own in words.items()}
    aligned = tier(step.read(discovered.alignment), TRANSLATION_TIER)
    vocabularies = {name: set(forms) - {""} for name, forms in meant.items()}
    for source, segmenter in discovered.words.items():
        spans = results.words(step, segmenter, discovered.windows)
        spans = {name: spans[name] for name in spans if guessed_from.get(name) == source}
        heard = list(_discovered_tokens(spans, aligned, items, meant))
        entries += commonest_first(discovered_entries(source, heard, vocabularies))
        said |= {name: [span.label for span in own] for name, own in spans.items()}

    write_sheet(step.folder / "lexicon.csv", sheets.lexicon_rows(entries, items))
    write_sheet(step.folder / "concordance.csv", sheets.concordance_rows(entries, items, said))
    write_entries(step.folder, entries, items, said)
    if own_entries:
        write_sheet(step.folder / "affixes.csv", sheets.affix_rows(own_entries, analyses))
        write_lift(step.folder / "lexicon.lift", own_entries, items, texts, languages)
    top = islice(sheets.lexicon_rows(entries, items), _PREVIEW_ROWS + 1)
    return Outcome({"words": len(entries)}, summary=[[*map(str, row[:4])] for row in top])


def _written_tokens(
    step: Step,
    written: Written,
    words: Mapping[str, Sequence[WrittenWord]],
    items: Mapping[str, Utterance],
    meant: Mapping[str, Sequence[str]],
    glosses: Mapping[str, Sequence[str]],
) -> dict[str, list[Token]]:
    """By the word's form. Unspelt speech and false starts are no words."""
    timed = {
        (w.utterance_id, w.position): w for w in step.read(written.times) if w.tier == WORD_TIER
    }
    links: dict[tuple[str, int], dict[str, float]] = {}
    for link in (link for link in step.read(written.links) if link.is_direct):
        own = links.setdefault((link.utterance_id, link.position), {})
        form = meant[link.utterance_id][link.translation_position]
        own[form] = max(own.get(form, 0), link.confidence)
    unplaced = {item.id for item in unheard(step.read(written.found)).utterances}

    tokens: dict[str, list[Token]] = {}
    for name, sentence in words.items():
        # No links were sought in an unheard sentence, so their absence says nothing.
        is_translated = any(meant[name]) and name not in unplaced
        is_glossed = len(glosses[name]) == len(sentence)
        for k, word in enumerate(sentence):
            if not (word.is_unspelt or word.is_fragment):
                start_s, end_s = _in_recording(timed.get((name, k)), items[name])
                linked = links.get((name, k), {}) if is_translated else None
                gloss = glosses[name][k] if is_glossed else ""
                token = Token(name, k, word.text, start_s, end_s, linked, gloss)
                tokens.setdefault(word.form, []).append(token)
    return tokens


def _discovered_tokens(
    spans: Tier, aligned: Tier, items: Mapping[str, Utterance], meant: Mapping[str, Sequence[str]]
) -> Iterator[Token]:
    for name, sentence in spans.items():
        for k, span in enumerate(sentence):
            links = _shares_of_time(span, aligned.get(name, ()), meant[name])
            yield Token(name, k, span.label, *_in_recording(span, items[name]), links)


def _shares_of_time(
    span: Interval, aligned: Collection[Interval], forms: Sequence[str]
) -> dict[str, float]:
    """How much of a discovered word each word of the translation is aligned to."""
    shares: dict[str, float] = {}
    for link in aligned:
        overlap_s = min(span.end_s, link.end_s) - max(span.start_s, link.start_s)
        if overlap_s > 0 and (form := forms[link.position]):
            shares[form] = shares.get(form, 0) + overlap_s / (span.end_s - span.start_s)
    return shares


def _in_recording(span: Interval | None, item: Utterance) -> tuple[float | None, float | None]:
    if not span or span.start_s >= span.end_s:
        return None, None
    zero_s = item.start_s or 0
    return round(zero_s + span.start_s, 3), round(zero_s + span.end_s, 3)
