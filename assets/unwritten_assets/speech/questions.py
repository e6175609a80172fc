"""What the summary of a speech score table asks: how each default system compares."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from unwritten_corpus.metrics.published import PaperBest
from unwritten_corpus.metrics.scores import Entrant
from unwritten_corpus.metrics.summary import Measure, Question
from unwritten_models.speech import systems

_ALIGNING = {
    "audio": "Aligning the translation to the sound alone",
    "gold-silences": "Aligning the translation to the sound, given the annotated pauses",
    "transcription": "Timing the words of the transcription",
}
_THROUGH_TEXT = "Aligning the translation through the transcription"
_FINDING = {
    "graphemes": "Finding words in the transcription, with its spaces removed",
    "pseudo-phones-2018": "Finding words in the paper's pseudo-phones",
    "audio": "Finding words in the sound",
}


def alignment_questions(
    entrants: Collection[Entrant], through_text: Collection[Entrant], best: Mapping[str, PaperBest]
) -> Iterator[Question]:
    """Those of `through_text` are scored on the same gold as the aligners of the sound alone."""
    measure = Measure("link F", "strict", "link_f", "all")
    baselines = {system.name for system in systems.ALIGNERS if system.baseline}
    for entrant in (entrant for entrant in entrants if entrant.default):
        if entrant in through_text:
            rivals = [e for e in entrants if e.input == "audio" and e.system in baselines]
            yield Question(_THROUGH_TEXT, measure, entrant, rivals)
        else:
            peers = [e for e in entrants if e not in through_text]
            yield _question(_ALIGNING, measure, entrant, peers, baselines, best)


def word_questions(
    entrants: Collection[Entrant], best: Mapping[str, PaperBest]
) -> Iterator[Question]:
    measure = Measure("boundary F", "strict", "boundary_f", "all")
    baselines = {s.name for s in (*systems.SEGMENTERS, *systems.AUDIO_SEGMENTERS) if s.baseline}
    for entrant in (entrant for entrant in entrants if entrant.default):
        yield _question(_FINDING, measure, entrant, entrants, baselines, best)


def _question(
    tasks: Mapping[str, str],
    measure: Measure,
    entrant: Entrant,
    entrants: Iterable[Entrant],
    baselines: Collection[str],
    best: Mapping[str, PaperBest],
) -> Question:
    ours = {s.name for s in (*systems.ALIGNERS, *systems.SEGMENTERS, *systems.AUDIO_SEGMENTERS)}
    peers = [peer for peer in entrants if peer.input == entrant.input]
    return Question(
        task=tasks[entrant.input],
        measure=measure,
        system=entrant,
        baselines=[peer for peer in peers if peer.system in baselines],
        others=[peer for peer in peers if peer.system in ours - {*baselines}],
        paper=best.get(entrant.input),
    )
