"""Translation scores: BLEU-1 to BLEU-4, chrF and ROUGE-L, under three protocols.

- `sacrebleu`: sacreBLEU's defaults, and ROUGE-L as F1 over the same tokens.
- `tspnet`: the TSPNet authors' scripts. Whitespace tokens, no smoothing, and an F-score whose
  β is P/R.
- `tspnet+dot`: that, with " ." after both sides, as the published figures probably had.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import sacrebleu
from rapidfuzz.distance import LCSseq
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.helpers import extract_all_word_ngrams

from unwritten_corpus.metrics.bootstrap import Counts, ratio

_ORDERS = 4
_CHRF = CHRF()


@dataclass(frozen=True)
class Protocol:
    tokenize: str
    smoothing: str
    rouge_is_f1: bool
    ending: str = ""

    @property
    def signature(self) -> str:
        """Everything that a score depends on, in sacreBLEU's manner."""
        return (
            f"nrefs:1|case:mixed|eff:no|tok:{self.tokenize}|smooth:{self.smoothing}"
            f"|chrf:nc{_CHRF.char_order}.nw{_CHRF.word_order}.beta{_CHRF.beta}"
            f"|rouge:{'f1' if self.rouge_is_f1 else 'beta=p/r'}"
            f"|dot:{'yes' if self.ending else 'no'}|version:{sacrebleu.__version__}"
        )

    def counts(self, hypotheses: Sequence[str], references: Sequence[str]) -> Counts:
        """`(sentences, counts)`, for `aggregate` to turn into scores once summed."""
        pairs = zip(hypotheses, references, strict=True)
        rows = [self._sentence(h + self.ending, r + self.ending) for h, r in pairs]
        return np.array(rows, dtype=float)

    def aggregate(self, sums: Counts) -> dict[str, Counts]:
        n_sentences, rouge, words, characters = np.split(sums, [1, 2, 2 + 3 * _ORDERS], axis=1)
        words = words.reshape(-1, _ORDERS, 3)
        scores = {f"bleu{n}": self._bleu(words[:, :n]) for n in range(1, _ORDERS + 1)}
        scores["chrf"] = _chrf(characters)
        scores["rouge_l"] = 100 * ratio(rouge, n_sentences)[:, 0]
        return scores

    def score(self, hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, float]:
        sums = self.counts(hypotheses, references).sum(axis=0, keepdims=True)
        return {metric: float(values[0]) for metric, values in self.aggregate(sums).items()}

    def _sentence(self, hypothesis: str, reference: str) -> list[float]:
        tokenize = _tokenizer(self.tokenize).tokenizer
        ours = tokenize(hypothesis)
        theirs = tokenize(reference)
        counts = [1, _rouge_l(ours.split(), theirs.split(), self.rouge_is_f1)]
        for order in range(1, _ORDERS + 1):
            our_ngrams, _ = extract_all_word_ngrams(ours, order, order)
            their_ngrams, _ = extract_all_word_ngrams(theirs, order, order)
            counts += [
                our_ngrams.total(),
                their_ngrams.total(),
                (our_ngrams & their_ngrams).total(),
            ]
        return [*counts, *_chrf_counts(hypothesis, reference)]

    def _bleu(self, ngrams: Counts) -> Counts:
        """From `(samples, orders, 3)`: n-grams in the hypotheses, the references and both."""
        return np.array(
            [
                BLEU.compute_bleu(
                    both, ours, ours[0], theirs[0], self.smoothing, max_ngram_order=len(ours)
                ).score
                for ours, theirs, both in ngrams.transpose(0, 2, 1).astype(int).tolist()
            ]
        )


PROTOCOLS = {
    "sacrebleu": Protocol("13a", "exp", rouge_is_f1=True),
    "tspnet": Protocol("none", "none", rouge_is_f1=False),
    "tspnet+dot": Protocol("none", "none", rouge_is_f1=False, ending=" ."),
}


def constant_sentence(training: Sequence[str]) -> str:
    """The training sentence that, said every time, has the best BLEU-4 on the training set."""
    times_seen = Counter(training)
    sentences = sorted(times_seen, key=lambda sentence: (-times_seen[sentence], sentence))
    # at_least[ngram, k]: how many references have more than k of it, so clipping needs no pairs.
    at_least: Counter[tuple[object, int]] = Counter()
    for sentence, times in times_seen.items():
        for ngram, count in extract_all_word_ngrams(sentence, 1, _ORDERS)[0].items():
            at_least.update({(ngram, k): times for k in range(count)})
    reference_length = sum(len(sentence.split()) for sentence in training)

    def bleu(sentence: str) -> float:
        right = [0] * _ORDERS
        said = [0] * _ORDERS
        for ngram, count in extract_all_word_ngrams(sentence, 1, _ORDERS)[0].items():
            right[len(ngram) - 1] += sum(at_least[ngram, k] for k in range(count))
            said[len(ngram) - 1] += count * len(training)
        return BLEU.compute_bleu(right, said, said[0], reference_length, "exp").score

    return max(sentences, key=bleu)


@cache
def _tokenizer(name: str) -> BLEU:
    return BLEU(tokenize=name)


def _chrf_counts(hypothesis: str, reference: str) -> list[int]:
    """sacreBLEU's own bootstrap counts and scores through the same two private methods."""
    (counts,) = _CHRF._extract_corpus_statistics([hypothesis], [[reference]])
    return list(counts)


def _chrf(sums: Counts) -> Counts:
    samples = sums.astype(int).tolist()
    return np.array([_CHRF._compute_score_from_stats(sample).score for sample in samples])


def _rouge_l(hypothesis: list[str], reference: list[str], is_f1: bool) -> float:
    n_common = LCSseq.similarity(hypothesis, reference)
    if not n_common:
        return 0
    precision = n_common / len(hypothesis)
    recall = n_common / len(reference)
    beta = 1 if is_f1 else precision / recall
    return (1 + beta**2) * precision * recall / (recall + beta**2 * precision)
