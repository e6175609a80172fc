"""Words from audio that are grouped into types."""

from collections.abc import Mapping, Sequence

from unwritten_assets.engine.handles import Chosen
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import inputs
from unwritten_assets.speech.alignment import Links
from unwritten_assets.speech.audio import Sound
from unwritten_assets.speech.corpus import WrittenTranslations
from unwritten_assets.speech.discovery_scope import DiscoveryScope, within
from unwritten_assets.speech.words import Words, publish, with_alignments
from unwritten_corpus.lexicon.labels import type_labels
from unwritten_corpus.records import FRAMES_PER_S, SIL
from unwritten_corpus.segments import RatedWord
from unwritten_models.speech.inputs import GroupedWord
from unwritten_models.speech.protocols import GroupingSegmenter


class RatedWords(Words):
    row = RatedWord


@recipe("words", makes=RatedWords, version=1)
def word_types(
    step: Step,
    sound: Sound,
    translations: WrittenTranslations | None,
    aligner: Chosen[Links | None],
    scope: DiscoveryScope | None,
    *,
    system: GroupingSegmenter,
    seeds: Sequence[int],
) -> Outcome:
    corpus = within(step, scope, "audio", inputs.spoken(step, sound, translations))
    variants = with_alignments(step, corpus, translations, aligner) if aligner else [corpus]
    discovered = []
    for seed, variant in system.runs(variants, seeds):
        discovered += labelled(system.run(variant, seed), seed)
    return publish(step, discovered, sound.segments, RatedWord)


def labelled(found: Mapping[str, Sequence[GroupedWord]], seed: int) -> list[RatedWord]:
    timed = [
        (name, word, word.span[0] / FRAMES_PER_S, word.span[1] / FRAMES_PER_S)
        for name, words in found.items()
        for word in words
    ]
    labels = type_labels((word.group, name, (start + end) / 2) for name, word, start, end in timed)
    labels[None] = SIL
    return [
        RatedWord(name, seed, labels[word.group], start_s, end_s, confidence=word.confidence)
        for name, word, start_s, end_s in timed
    ]
