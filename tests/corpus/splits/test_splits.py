from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unwritten_corpus.errors import InputError
from unwritten_corpus.records import Clip
from unwritten_corpus.splits.drawing import draw_splits, final_split, held_out_signers

SIZES = st.lists(st.integers(1, 30), min_size=1, max_size=30)


def corpus(sizes):
    """The recording of each clip, given how many clips each recording has."""
    return {f"r{r}c{k}": f"r{r}" for r, size in enumerate(sizes) for k in range(size)}


def divided(recordings, splits):
    """The recordings whose clips are in more than one split."""
    pairs = {(recording, splits[clip]) for clip, recording in recordings.items()}
    return {name for name, n in Counter(name for name, _ in pairs).items() if n > 1}


@given(SIZES, st.integers(0, 9))
def test_three_clips_fill_every_split_and_three_recordings_stay_whole(sizes, seed):
    recordings = corpus(sizes)
    splits = draw_splits(recordings, {}, seed=seed)
    assert set(splits.values()) == set(["train", "test", "dev"][: len(recordings)])
    assert len(divided(recordings, splits)) <= (len(sizes) < 3)


@given(SIZES, SIZES)
def test_growth_moves_no_clip_and_divides_no_further_recording(sizes, added):
    before = draw_splits(corpus(sizes), {})
    grown = corpus([size + 2 for size in sizes] + added)
    after = draw_splits(grown, before)
    assert before.items() <= after.items()
    if len(sizes) >= 3:
        assert not divided(grown, after)


@pytest.mark.parametrize("growth", [lambda n: [1] * n, lambda n: [5] * (n // 5), lambda n: [n]])
def test_a_corpus_that_grows_keeps_a_tenth_in_dev_and_in_test(growth):
    splits = {}
    for n_clips in range(10, 301, 10):
        splits = draw_splits(corpus(growth(n_clips)), splits)
    counts = Counter(splits.values())
    assert 25 <= counts["dev"] <= 35 and 25 <= counts["test"] <= 35


def test_copies_are_drawn_together_and_a_new_one_follows_its_original():
    copies = [(f"r{k}c0", f"r{k + 100}c0") for k in range(100)]
    for settled in ({}, draw_splits(corpus([1] * 100), {})):
        splits = draw_splits(corpus([1] * 200), settled, copies=copies)
        assert all(splits[one] == splits[other] for one, other in copies)


def test_recordings_stay_whole_though_all_share_an_opening():
    recordings = corpus([10] * 10)
    splits = draw_splits(recordings, {}, copies=[("r0c0", f"r{k}c0") for k in range(10)])
    assert len(set(splits.values())) == 3 and not divided(recordings, splits)


def test_held_out_signers_are_their_split_and_no_one_else_is():
    clips = [Clip(id=f"r{k}c0", media="", translation="x", signer=f"s{k % 4}") for k in range(99)]
    drawn, signers = draw_splits(corpus([1] * 99), {}), held_out_signers(clips, [], ["s1"])
    assert all((final_split(c, drawn, signers) == "test") == (c.signer == "s1") for c in clips)
    with pytest.raises(InputError, match='No clip has the signer "S9"'):
        held_out_signers(clips, ["S9"], [])
