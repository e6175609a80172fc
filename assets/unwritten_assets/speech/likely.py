"""Where the user's words are probably said in speech that nobody has transcribed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from unwritten_assets.engine.handles import Table
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import inputs
from unwritten_assets.speech.corpus import Transcriptions
from unwritten_assets.speech.drafts import Drafts, draft_words
from unwritten_assets.speech.search import SearchIndex
from unwritten_corpus.lexicon.entries import LikelyOccurrence
from unwritten_corpus.lexicon.sheets import CONTEXT_WORDS
from unwritten_corpus.records import RatedInterval
from unwritten_corpus.spelling import Conventions, WrittenWord, form_of, is_unspaced
from unwritten_models.speech.search.index import Index
from unwritten_models.speech.search.written import SOUND, TRANSCRIBER

LEAST_CHANCE = 0.7


class LikelyOccurrences(Table[LikelyOccurrence]):
    row = LikelyOccurrence


@recipe("exports", makes=LikelyOccurrences, version=1)
def likely_occurrences(
    step: Step,
    index: SearchIndex,
    transcriptions: Transcriptions,
    drafted: Drafts,
    *,
    conventions: Conventions,
) -> Outcome:
    """Where your words are probably said in untranscribed speech. They are never counted as yours.

    A score is the chance of being right, as measured on your own transcriptions.
    """
    words = _vocabulary(step, transcriptions, conventions)
    if step.read(drafted):
        rows = [*_in_drafts(draft_words(step, drafted), words, conventions)]
    else:
        rows = [*_by_sound(Index.open(step.path(index)), words)]
    rows.sort(key=lambda row: (row.word, -row.score, row.utterance_id))
    step.write(LikelyOccurrence, rows)
    n_wrong = round(sum(1 - row.score for row in rows))
    return Outcome({"occurrences": len(rows), "expected to be wrong": n_wrong})


def _vocabulary(
    step: Step, transcriptions: Transcriptions, conventions: Conventions
) -> dict[str, WrittenWord]:
    """The lexicon's words by their form, the commonest first."""
    if is_unspaced([row.text for row in step.read(transcriptions)]):
        return {}
    sentences = inputs.written(step, transcriptions, conventions).values()
    tokens = [w for words in sentences for w in words if not (w.is_unspelt or w.is_fragment)]
    by_form = {word.form: word for word in tokens}
    return {form: by_form[form] for form, _ in Counter(w.form for w in tokens).most_common()}


def _in_drafts(
    drafted: Iterable[RatedInterval], words: Mapping[str, WrittenWord], conventions: Conventions
) -> Iterator[LikelyOccurrence]:
    """A word that is likelier there than not is in the draft, which knows the words around it."""
    for name, group in groupby(drafted, key=lambda word: word.utterance_id):
        sentence = [*group]
        labels = [word.label for word in sentence]
        for k, word in enumerate(sentence):
            form = form_of(word.label, conventions)
            if form in words and word.confidence >= LEAST_CHANCE:
                before = " ".join(labels[max(k - CONTEXT_WORDS, 0) : k])
                after = " ".join(labels[k + 1 : k + 1 + CONTEXT_WORDS])
                place = name, word.start_s, word.end_s
                yield LikelyOccurrence(form, *place, word.confidence, TRANSCRIBER, before, after)


def _by_sound(index: Index, words: Mapping[str, WrittenWord]) -> Iterator[LikelyOccurrence]:
    from unwritten_models.speech.search.likely import likely_by_sound

    letters = {form: word.letters for form, word in words.items()}
    for form, (number, start_s, end_s, chance) in likely_by_sound(index, letters, LEAST_CHANCE):
        own = index.utterances[number]
        end_s = min(end_s, own.duration_s)
        yield LikelyOccurrence(form, own.utterance_id, start_s, end_s, chance, SOUND)
