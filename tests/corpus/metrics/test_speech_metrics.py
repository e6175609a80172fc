from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from unwritten_corpus.errors import InputError
from unwritten_corpus.metrics import boundaries, lexicon
from unwritten_corpus.metrics.bootstrap import estimate
from unwritten_corpus.metrics.links import aggregate_links, link_counts
from unwritten_corpus.metrics.units import unit_nmi
from unwritten_corpus.records import Interval
from unwritten_corpus.reference import zrc
from unwritten_corpus.segments import Word, read_classes, write_classes
from unwritten_corpus.spelling import Conventions


def tier(*spans):
    return [Interval("u", "word", k, *span) for k, span in enumerate(spans)]


def test_links_are_frames_with_positions_and_a_reversed_span_is_empty():
    gold = tier(("a", 0, 0.1), ("b", 0.3, 0.2), ("a", 0.1, 0.3))
    ours = tier(("a", 0.05, 0.2), ("b", 0.2, 0.25), ("a", 0.25, 0.5))
    assert link_counts(ours, gold) == (10, 45, 10, 30)


def test_the_paper_protocol_rewards_edges_and_piles_of_cuts_and_strict_does_not():
    gold, pile = [(0, 1), (1, 2)], [*pairwise([0, 0.98, 0.99, 1.01, 2.5])]
    assert boundaries.paper_counts(pile, gold) == (5, 5, 3, 3)
    assert boundaries.strict_time_counts(pile, gold) == (1, 3, 1, 1)
    assert boundaries.strict_time_counts([(0, 1.03), (1.031, 1.997)], gold) == (0, 1, 0, 1)


@given(st.sets(st.integers(1, 39)), st.sets(st.integers(1, 39)))
def test_strict_finds_the_largest_one_to_one_matching(ours, theirs):
    near = np.abs(np.subtract.outer([*ours], [*theirs])) < 3
    largest = (maximum_bipartite_matching(csr_array(near)) >= 0).sum() if near.size else 0
    times = ([*pairwise(np.array([0, *sorted(cuts), 40]) / 100)] for cuts in (ours, theirs))
    assert boundaries.strict_time_counts(*times) == (largest, len(ours), largest, len(theirs))


def test_folds_are_averaged_and_not_pooled():
    counts = boundaries.spread_over_folds(np.array([[1.0, 1, 1, 1], [0, 9, 0, 9]]), [0, 2])
    assert estimate(counts, boundaries.aggregate_boundaries)["boundary_f"].value == 50


def test_the_bootstrap_interval_is_the_binomial_one_and_runs_give_a_spread():
    hits = np.arange(400) % 2
    counts = np.stack([hits, np.ones(400), hits, np.ones(400)], axis=1)
    found = estimate(counts, aggregate_links)["link_p"]
    assert (found.low, found.value, found.high) == pytest.approx((45.1, 50, 54.9), abs=0.6)
    two = estimate(np.stack([counts, np.ones_like(counts)]), aggregate_links)
    assert (two["link_f"].value, two["link_f_sd"].value) == pytest.approx((75, 50 / 2**0.5))


def test_token_type_coverage_ned_and_grouping_on_a_worked_example():
    words = tier(("ab", 0, 0.2), ("cd", 0.2, 0.4), ("ab", 0.4, 0.6), ("ae", 0.6, 0.8))
    reference = zrc.build_reference({"u": words}, {}, Conventions())
    gold = reference.words["u"], reference.phones["u"]
    # 20 ms of c is too little to count, and the last word covers no phone at all.
    found = [("x", 0, 0.22), ("y", 0.3, 0.4), ("x", 0.4, 0.6), ("x", 0.6, 0.8), ("y", 0.2, 0.21)]
    fragments = lexicon.transcribe([Word("u", 0, *word) for word in found], *gold)
    assert ["".join(f.ngram) for f in fragments] == ["ab", "d", "ab", "ae"]
    assert lexicon.token_counts(fragments, *gold) == (3, 4, 3, 4, 7, 8)
    scores = lexicon.corpus_scores(fragments, n_gold_types=3)
    wanted = {
        "type_p": 200 / 3,
        "type_r": 200 / 3,
        "ned": 100 / 3,
        "grouping_p": 200 / 3,
        "grouping_r": 100,
    }
    assert {metric: scores[metric] for metric in wanted} == pytest.approx(wanted)


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "ch", "SIL"]), min_size=1, max_size=4), min_size=2)
)
def test_ned_is_the_mean_over_all_pairs(ngrams):
    fragments = [
        lexicon.Fragment(Word(str(k), 0, "x", 0, 1), (0, 1), tuple(n), None)
        for k, n in enumerate(ngrams)
    ]
    spoken = [[phone for phone in ngram if phone != "SIL"] for ngram in ngrams]
    pairs = [
        Levenshtein.normalized_distance(a, b) if a or b else 1 for a, b in combinations(spoken, 2)
    ]
    assert lexicon.corpus_scores(fragments, 1)["ned"] == pytest.approx(100 * np.mean(pairs))


def test_a_class_file_has_the_evaluators_form_and_reads_back(tmp_path):
    path = tmp_path / "classes.txt"
    write_classes(
        path, [Word("a b", 0, "x", 0, 0.5), Word("c", 0, "y", 0, 1), Word("c", 0, "x", 1, 2)]
    )
    lines = path.read_text().splitlines(keepends=True)
    assert lines[-1] == "\n" and {len(line.split(" ")) for line in lines} == {1, 2, 3}
    first, second, third = read_classes(path, ["a b", "c"])
    assert (first.utterance_id, second.times) == ("a b", (1, 2))
    assert first.label == second.label != third.label
    with pytest.raises(InputError, match='line 3: the corpus has no utterance "c"'):
        list(read_classes(path, ["a b"]))
    path.write_text("\n")
    with pytest.raises(InputError, match="is empty"):
        list(read_classes(path, ["a b"]))


def test_nmi_is_100_for_a_relabelling_and_0_for_independent_units():
    letters = {"u": tier(("a", 0, 1), ("b", 1, 2))}
    assert unit_nmi({"u": tier(("2", 0, 1), ("1", 1, 2))}, letters, ["u"]) == pytest.approx(100)
    independent = {"u": tier(("1", 0, 0.5), ("2", 0.5, 1.5), ("1", 1.5, 2))}
    assert unit_nmi(independent, letters, ["u"]) == pytest.approx(0, abs=1e-9)


def test_ned_without_pauses_comes_with_the_share_of_words_that_are_grouped():
    def scores(labels):
        ngrams = [("a", "b"), ("a", "b"), ("a", "c"), ("a", "c"), *[("SIL",)] * 4]
        fragments = [
            lexicon.Fragment(Word(str(k), 0, label, 0, 1), (0, 1), ngram, None)
            for k, (label, ngram) in enumerate(zip([*labels, *["SIL"] * 4], ngrams, strict=True))
        ]
        found = lexicon.corpus_scores(fragments, 2)
        return [found[metric] for metric in ("ned", "word_ned", "grouped", "word_grouping_r")]

    assert scores("xxyy") == pytest.approx([75, 0, 100, 100])
    assert scores("xxxx") == pytest.approx([200 / 3, 100 / 3, 100, 100])
    # Leaving words on their own keeps NED perfect, and shows in the other two.
    assert scores("xxyz") == pytest.approx([600 / 7, 0, 50, 50])
