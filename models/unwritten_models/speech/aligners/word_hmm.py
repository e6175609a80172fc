"""Our aligner: an HMM of how each translation word sounds, learned across the corpus.

A word is a chain of states, one for each letter and one more, so longer words last longer until
the audio says otherwise. docs/aligners.md gives the whole model.
"""

import unicodedata
from collections.abc import Sequence, Set

import numpy as np
from scipy.sparse import csr_array

from unwritten_corpus.progress import tracked
from unwritten_models.speech.aligners.any_order import let_words_move, word_shares
from unwritten_models.speech.aligners.clitics import hosts
from unwritten_models.speech.aligners.proportional import pause_aware
from unwritten_models.speech.aligners.steps import Steps
from unwritten_models.speech.aligners.word_order import (
    Habit,
    TranslationWord,
    find_habits,
    order_graph,
)
from unwritten_models.speech.encoders.cepstra import N_CEPSTRA
from unwritten_models.speech.encoders.projection import frame_reader
from unwritten_models.speech.hmm.codebooks import encode
from unwritten_models.speech.hmm.leave_one_out import Lattice, Trainer, Tuning
from unwritten_models.speech.hmm.state_counts import Rows, number
from unwritten_models.speech.inputs import Alignment, Spoken

_STEP_FRAMES = 2
_TUNING = Tuning(acoustic_weight=0.3, filler_stay=0.96, band_rows=400)
_PAUSE_IN_WORD = 0.01
_STEM_LETTERS = 4
_ROUNDS = 4
_MODELS = 5
_MIN_POSTERIOR = 0.35
"""A link raises the expected F-score if its chance is over half that score."""
_NEAR_BEST = 0.8
"""A word that is nowhere so likely still gets the frames that come this close to its best."""


def word_hmm(corpus: Sequence[Spoken], seed: int) -> list[Alignment]:
    """Link each word to the frames where several models, on average, believe it is spoken.

    Where the words cannot fit the speech, they share it out by their lengths.
    """
    alignments = pause_aware(corpus, seed)
    usable = [k for k, u in enumerate(corpus) if u.translation and u.speech]
    if not usable:
        return alignments
    steps = [Steps(corpus[k].speech, corpus[k].n_frames, _STEP_FRAMES) for k in usable]
    frames = frame_reader([corpus[k] for k in usable], 2 * N_CEPSTRA)
    features = [speech.pool(frames(corpus[k])) for k, speech in zip(usable, steps, strict=True)]
    texts = [_lay_out(corpus[k].translation) for k in usable]
    lattices = _lattices(texts, steps)
    rng = np.random.default_rng(seed)

    def train(habits: Set[Habit]) -> Trainer:
        graphs = [order_graph(words, habits) for words in texts]
        trainer = Trainer(lattices, graphs, encode(features, rng), _TUNING)
        trainer.start(range(len(texts)))
        trainer.sweep(tracked(list(range(len(texts))) * _ROUNDS, "utterances aligned"))
        return trainer

    habits = find_habits(train(set()), texts)
    votes = [csr_array((len(words), len(s))) for words, s in zip(texts, steps, strict=True)]
    for _ in tracked(range(_MODELS), "models trained"):
        for k, occupancy in enumerate(train(habits).alignments):
            if occupancy:
                votes[k] += word_shares(occupancy, lattices[k]) / _MODELS
    posteriors = let_words_move(lattices, features, votes, rng)
    host_positions = [list(range(len(words))) for words in texts]
    # The test of durations was set on pretrained features, which time words more closely.
    if corpus[usable[0]].encoded:
        heard_steps = [posterior.sum(axis=1) for posterior in posteriors]
        host_positions = hosts([[word.text for word in words] for words in texts], heard_steps)
    for k, speech, posterior, own in zip(usable, steps, posteriors, host_positions, strict=True):
        if posterior.nnz:
            chances = posterior.toarray()
            least = np.minimum(_MIN_POSTERIOR, _NEAR_BEST * chances.max(axis=1, keepdims=True))
            linked = chances > least
            alignments[k] = [speech.spans(word) for word in linked | linked[own]]
    return alignments


def _lay_out(translation: Sequence[str]) -> list[TranslationWord]:
    words = []
    row = 1
    for written in translation:
        # Accents and punctuation take no time. Hangul comes apart into its letters.
        letters = filter(str.isalnum, unicodedata.normalize("NFD", written.casefold()))
        text = "".join(letters) or written
        words.append(TranslationWord(text, range(row, row + len(text) + 1)))
        row = words[-1].rows.stop + 1
    return words


def _lattices(texts: Sequence[Sequence[TranslationWord]], steps: Sequence[Steps]) -> list[Lattice]:
    states, letters = zip(*map(_row_names, texts), strict=True)
    paces = np.array(
        [len(s) / sum(len(w.rows) for w in words) for words, s in zip(texts, steps, strict=True)]
    )
    # Untranslated speech makes an utterance seem slow, so the corpus's pace counts as much.
    paces = np.sqrt(paces * np.median(paces))
    return [
        Lattice(
            rows=Rows(state, letter, pace),
            is_filler=np.array([name is None for name in names]),
            progress=np.linspace(0, 1, len(speech)),
            hold=np.where(speech.after_pause, _PAUSE_IN_WORD, 1.0),
        )
        for state, letter, pace, names, speech in zip(
            number(states), number(letters), paces, letters, steps, strict=True
        )
    ]


def _row_names(
    words: Sequence[TranslationWord],
) -> tuple[list[tuple[str, int] | None], list[str | None]]:
    """The state and the letter of each row. Words with a stem in common share its states."""
    states: list[tuple[str, int] | None] = [None]
    letters: list[str | None] = [None]
    for word in words:
        spelling = word.text + " "
        states += [(spelling[: max(k + 1, _STEM_LETTERS)], k) for k in range(len(spelling))]
        states.append(None)
        letters += [*spelling, None]
    return states, letters
