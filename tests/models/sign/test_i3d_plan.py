import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from unwritten_models.sign.i3d.plan import Timing, plan_chunk
from unwritten_models.sign.i3d.windows import Windows

THREE_TAPS = Timing(3, 1, ((0,), (1,), (2,)))
TIMINGS = (Timing(7, 2, ((0, 1), (2, 3), (4, 5), (6,))), THREE_TAPS, Timing(3, 2), THREE_TAPS)
PAPER = Windows((8, 12, 16), 2)
FULL_WIDTH = Windows((8, 12, 16), 2, "full-width")


def work(plan):
    """The numbers of frames read, and of slices and products computed in each layer."""
    parts = [rows for layer in plan.layers for rows in (layer.inputs.reads, *layer.factors)]
    return np.array([len(plan.frames), *map(len, parts)])


@given(
    widths=st.lists(st.integers(1, 20), min_size=1, max_size=3),
    stride=st.integers(1, 9),
    n_frames=st.integers(1, 70),
    size=st.integers(1, 6),
    rule=st.sampled_from(["tspnet", "full-width"]),
)
def test_chunks_do_no_more_work_than_one_pass(widths, stride, n_frames, size, rule):
    windows, n_positions = Windows(tuple(widths), stride, rule), -(-n_frames // stride)
    chunks = [
        plan_chunk(TIMINGS, windows, i, min(size, n_positions - i), n_frames - i * stride)
        for i in range(0, n_positions, size)
    ]
    whole = plan_chunk(TIMINGS, windows, 0, n_positions, n_frames)
    assert np.array_equal(sum(map(work, chunks)), work(whole))
    assert not any(len(u.keep) for x in chunks[-1].layers for u in (x.inputs, *x.products))


def test_a_position_adds_four_of_its_eighteen_first_slices():
    plan = plan_chunk(TIMINGS, FULL_WIDTH, 100, 1, 1000)
    assert len(plan.frames) == 2
    assert len(plan.layers[0].inputs.reads) == 4


def test_windows_of_nine_frames_share_their_products():
    """An odd length is padded otherwise, so its five slices are centred on the other frames."""
    first_layer = plan_chunk(TIMINGS, PAPER, 100, 1, 1000).layers[0]
    assert len(first_layer.inputs.reads) == 4 + 5
    alone = plan_chunk(TIMINGS, Windows((8,), 8), 100, 1, 1000).layers[0]
    overlapping = plan_chunk(TIMINGS, Windows((8,), 2), 100, 1, 1000).layers[0]
    assert sum(map(len, overlapping.factors)) <= sum(map(len, alone.factors)) / 2


def test_a_long_video_has_one_plan_for_all_its_middle():
    assert plan_chunk(TIMINGS, PAPER, 8, 4, 10**6) is plan_chunk(TIMINGS, PAPER, 10**5, 4, 500)


def test_a_repeated_last_frame_is_multiplied_once():
    plan = plan_chunk(TIMINGS, FULL_WIDTH, 0, 1, 1)
    assert [len(factors) for factors in plan.layers[0].factors] == [1, 1, 1, 1]
