"""The best that can be done by saying one sentence every time."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.helpers import extract_all_word_ngrams

from unwritten_corpus.metrics.targets import tokenizer_for

_ORDERS = 4
_MOST_WER_CANDIDATES = 500


def constant_sentence(training: Sequence[str], metric: str = "bleu4") -> str:
    """The training sentence that, said every time, scores best on the training set."""
    times_seen = Counter(training)
    sentences = sorted(times_seen, key=lambda sentence: (-times_seen[sentence], sentence))
    if metric == "accuracy":
        return sentences[0]
    tokenize = BLEU(tokenize=tokenizer_for(training) or "none").tokenizer
    tokenized = [tokenize(sentence) for sentence in sentences]
    times = [times_seen[sentence] for sentence in sentences]
    best = _fewest_edits if metric == "wer" else _best_bleu
    return sentences[best(tokenized, times)]


def _fewest_edits(sentences: Sequence[str], times: Sequence[int]) -> int:
    """Among the commonest sentences, so that the time grows no faster than the corpus."""
    words = [sentence.split() for sentence in sentences]
    edits = cdist(words[:_MOST_WER_CANDIDATES], words, scorer=Levenshtein.distance)
    return int(np.argmin([row @ np.array(times) for row in edits]))


def _best_bleu(sentences: Sequence[str], times: Sequence[int]) -> int:
    # at_least[ngram, k]: how many references have more than k of it, so clipping needs no pairs.
    at_least: Counter[tuple[object, int]] = Counter()
    reference_length = 0
    for sentence, n_times in zip(sentences, times, strict=True):
        reference_length += n_times * len(sentence.split())
        for ngram, count in extract_all_word_ngrams(sentence, 1, _ORDERS)[0].items():
            at_least.update({(ngram, k): n_times for k in range(count)})
    n_references = sum(times)

    def bleu(sentence: str) -> float:
        right = [0] * _ORDERS
        said = [0] * _ORDERS
        for ngram, count in extract_all_word_ngrams(sentence, 1, _ORDERS)[0].items():
            right[len(ngram) - 1] += sum(at_least[ngram, k] for k in range(count))
            said[len(ngram) - 1] += count * n_references
        return BLEU.compute_bleu(right, said, said[0], reference_length, "exp").score

    return int(np.argmax([bleu(sentence) for sentence in sentences]))
