"""Aligning speech to its translation by way of its transcription."""

from dataclasses import dataclass

from unwritten_assets.engine.handles import Chosen, Table
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import audio, inputs
from unwritten_assets.speech.alignment import ForcedTimes, Links
from unwritten_assets.speech.audio import AudioSegments
from unwritten_assets.speech.corpus import Transcriptions, WrittenTranslations
from unwritten_corpus.records import TRANSLATION_TIER, WORD_TIER, Interval, tier
from unwritten_corpus.segments import by_seed
from unwritten_corpus.spelling import Conventions, translation_forms, translation_words


@dataclass(frozen=True)
class TextLink:
    """A word of a translation, and a word of the transcription that it translates."""

    utterance_id: str
    """The utterance's id."""
    translation_position: int
    """The place of the translation's word, from 0."""
    translation_word: str
    """That word."""
    position: int
    """The place of the transcription's word, from 0."""
    word: str
    """That word."""
    confidence: float
    """The model's chance that the two belong together, from 0 to 1."""


@dataclass(frozen=True)
class AlignedWord(Interval):
    """A stretch of speech that is linked to the word at `position` of the translation."""

    confidence: float
    """How sure the link is, from 0 to 1."""


class TextLinks(Table[TextLink]):
    row = TextLink


class WordAlignment(Table[AlignedWord]):
    row = AlignedWord


@recipe("alignment", makes=TextLinks, version=1)
def text_links(
    step: Step,
    transcriptions: Transcriptions,
    translations: WrittenTranslations,
    *,
    conventions: Conventions,
) -> Outcome:
    """Which word of the transcription each word of the translation stands for, in any order."""
    from unwritten_models.speech.text_links.model import SentencePair, link_chances

    texts = inputs.translation_texts(step, translations)
    said = inputs.written(step, transcriptions, conventions)
    names = [name for name in said if said[name] and name in texts]
    pairs = [
        SentencePair(
            tuple(w.form for w in said[name]), tuple(translation_forms(texts[name], conventions))
        )
        for name in names
    ]
    links = []
    for name, chances in zip(names, link_chances(pairs), strict=True):
        for k, word in enumerate(translation_words(texts[name])):
            best = int(chances[k].argmax())
            links.append(
                TextLink(name, k, word, best, said[name][best].text, float(chances[k, best]))
            )
    step.write(TextLink, links)
    return Outcome({"links": len(links)})


@recipe("alignment", makes=WordAlignment, version=1)
def word_alignment(
    step: Step,
    links: TextLinks | None,
    times: ForcedTimes | None,
    by_ear: Chosen[Links],
    segments: AudioSegments,
) -> Outcome:
    """Each word of the translation, over the speech that it translates.

    It is found through the transcription where there is one, and elsewhere from the audio alone.
    """
    timed = tier(step.read(times), WORD_TIER)
    spans = {(name, word.position): word for name in timed for word in timed[name]}
    aligned = []
    for link in step.read(links):
        if span := spans.get((link.utterance_id, link.position)):
            place = link.utterance_id, TRANSLATION_TIER, link.translation_position
            aligned.append(
                AlignedWord(
                    *place, link.translation_word, span.start_s, span.end_s, link.confidence
                )
            )
    for name, heard in by_seed(step.read(by_ear))[0].items():
        if name not in timed:
            aligned += [
                AlignedWord(name, h.tier, h.position, h.label, h.start_s, h.end_s, 0.5)
                for h in heard
            ]
    step.write(AlignedWord, aligned)
    return Outcome(picture=audio.example(step, segments, {"words": aligned}))
