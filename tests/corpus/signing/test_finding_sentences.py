import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from helpers.filming import film
from helpers.stick_signer import REST, pictures, rest, sentence
from unwritten_corpus.media.video import sample_frames
from unwritten_corpus.signing import motion
from unwritten_corpus.signing.pictures import picture_motion, small_grey
from unwritten_corpus.signing.points import point_motion, upright, y_grows_upwards
from unwritten_corpus.signing.sentences import ClipLengths, find_sentences

LENGTHS = ClipLengths.of([1.8, 2.2, 2.4, 2.8, 3.4])


def grey(points, backdrop=0):
    return np.array([small_grey(image) for image in pictures(points, backdrop)], np.float32)


def noisy(frames, rng):
    """With a sensor's noise and a lamp's flicker."""
    flicker = rng.normal(1, 0.02, (len(frames), 1, 1))
    return (frames * flicker + rng.normal(0, 2, frames.shape)).clip(0, 255).astype(np.uint8)


@pytest.fixture(params=["video", "keypoints"])
def found(request):
    def spans(points, lengths=LENGTHS):
        rng = np.random.default_rng(0)
        if request.param == "video":
            moves = picture_motion(noisy(grey(points), rng))
        else:
            moves = point_motion((points + rng.normal(0, 0.3, points.shape)).astype(np.float32))
        return find_sentences(moves, lengths, 4096)

    return spans


def assert_near(spans, wanted):
    """A sentence keeps a margin of rest."""
    assert len(spans) == len(wanted)
    assert_allclose(spans, wanted, atol=18)


@pytest.mark.parametrize("kind", ["resting", "fidgeting", "out of the picture"])
@pytest.mark.parametrize("n_frames", [20, 200])
def test_sentences_are_found_between_pauses(found, kind, n_frames):
    pause = rest(n_frames)
    if kind == "fidgeting":
        pause[:, 0] += 1.5 * np.sin(np.arange(n_frames) / 5)[:, None]
    elif kind == "out of the picture":
        pause[:, :2] = np.nan
    points = np.concatenate([part for k in range(4) for part in (pause, sentence(k))] + [pause])
    starts = n_frames + np.arange(4) * (n_frames + 60)
    assert_near(found(points), np.c_[starts, starts + 60])


def test_a_hold_of_a_second_and_rest_at_the_edges_leave_one_sentence(found):
    repeats = np.ones(60, int)
    repeats[[0, 30, -1]] = 50, 25, 50
    assert_near(found(np.repeat(sentence(0), repeats, axis=0)), [(49, 133)])


def test_a_signer_who_never_moves_and_an_empty_picture_give_nothing(found):
    assert found(rest(100)) == found(np.full((100, 3, 2), np.nan, np.float32)) == []


def test_signing_with_no_pause_is_cut_to_the_models_lengths(found):
    points = sentence(0, 600, from_rest=False)
    for lengths in (LENGTHS, ClipLengths.of([4, 6, 8])):
        spans = np.array(found(points, lengths))
        assert spans[0, 0] == 0 and spans[-1, 1] == 600 and (spans[1:, 0] == spans[:-1, 1]).all()
        durations_s = np.diff(spans) / 25
        assert lengths.shortest_s / 2 < durations_s.min() <= durations_s.max() <= lengths.longest_s


def test_hard_cuts_end_sentences_at_their_very_frames():
    shots = [grey(sentence(k, 50 + 10 * k, from_rest=False), backdrop=k) for k in range(3)]
    moves = picture_motion(np.concatenate(shots).astype(np.uint8))
    assert find_sentences(moves, LENGTHS, 4096) == [(0, 50), (50, 110), (110, 180)]


def test_a_frozen_pause_before_a_cut_belongs_to_neither_sentence():
    one, other = (grey(sentence(k, from_rest=False), backdrop=k) for k in range(2))
    frames = np.concatenate([one, one[-1:].repeat(30, axis=0), other])
    assert_near(
        find_sentences(picture_motion(np.uint8(frames)), LENGTHS, 4096), [(0, 60), (90, 150)]
    )


@pytest.mark.parametrize("fps", [8, 25])
def test_compressed_video_at_any_rate_has_motion_only_where_the_signer_moves(tmp_path, fps):
    points = np.concatenate([rest(75), sentence(0), rest(75), sentence(1), rest(75)])
    film(tmp_path / "two.mp4", pictures(points), fps=fps, size=96, crf=38)
    moves = picture_motion(small_grey(frame.image) for frame in sample_frames(tmp_path / "two.mp4"))
    assert_near(find_sentences(moves, LENGTHS, 4096), [(75, 135), (210, 270)])


def test_slides_that_change_are_no_signing():
    slides = np.concatenate([grey(REST[None], backdrop=k) for k in range(5)])
    assert picture_motion(np.uint8(slides.repeat(40, axis=0))).is_still


def test_a_dissolve_between_sentences_is_a_pause():
    one, other = grey(sentence(0), backdrop=0), grey(sentence(1), backdrop=1)
    frames = np.concatenate([one, np.linspace(one[-1], other[0], 40), other])
    assert_near(
        find_sentences(picture_motion(np.uint8(frames)), LENGTHS, 4096), [(0, 60), (100, 160)]
    )


@pytest.mark.parametrize("is_eased", [False, True])
def test_a_brief_dissolve_or_glide_ends_a_sentence_whose_hands_are_up(is_eased):
    shares = np.linspace(0, 1, 14)[1:-1, None, None]
    shares = (1 - np.cos(np.pi * shares)) / 2 if is_eased else shares
    points = [sentence(k, from_rest=False) + 8 * (k % 2) for k in range(4)]
    shots = [grey(clip, backdrop=k) for k, clip in enumerate(points)]
    for clips, measure in ((points, point_motion), (shots, picture_motion)):
        parts = [clips[0]]
        for one, other in pairwise(clips):
            parts += [one[-1] + shares * (other[0] - one[-1]), other]
        spans = find_sentences(measure(np.float32(np.concatenate(parts))), LENGTHS, 4096)
        assert_near(spans, [(72 * k, 72 * k + 60) for k in range(4)])


def test_light_that_changes_during_a_hold_is_no_dissolve():
    repeats = np.where(np.arange(60) == 30, 20, 1)
    frames = grey(sentence(0)).repeat(repeats, axis=0)
    light = np.interp(range(len(frames)), [34, 46], [1, 0.7])[:, None, None]
    assert not picture_motion(np.uint8(frames * light)).is_cut.any()


def test_keypoints_give_the_same_in_any_unit_and_among_hundreds_of_still_points():
    points = np.concatenate([sentence(0), rest(30), sentence(1)])
    wanted = find_sentences(point_motion(points), LENGTHS, 4096)
    face = np.random.default_rng(0).normal(REST[2], 4, (468, 2)).astype(np.float32)
    holistic = np.hstack([points.repeat(21, axis=1), np.broadcast_to(face, (150, 468, 2))])
    assert find_sentences(point_motion(points / 1000 + 5), LENGTHS, 4096) == wanted
    assert_near(find_sentences(point_motion(holistic), LENGTHS, 4096), wanted)


def test_which_way_is_up_shows_in_a_corpus_whose_hands_rise_from_rest():
    clips = [sentence(k) for k in range(20)]
    turned = [clip * np.float32([1, -1]) for clip in clips]
    assert y_grows_upwards(turned) and not y_grows_upwards(clips)
    assert_allclose(upright(turned[0], y_is_up=True), clips[0])
    assert not y_grows_upwards(turned[:3])
    assert not y_grows_upwards(sentence(k, from_rest=False) for k in range(40))


def test_blocks_change_nothing_and_memory_does_not_hold_the_frames(monkeypatch):
    frames = np.uint8(grey(np.concatenate([sentence(0), rest(40)])))

    def peak_bytes(n_repeats):
        tracemalloc.start()
        moves = picture_motion(frame.copy() for _ in range(n_repeats) for frame in frames)
        n_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return moves, n_bytes

    (in_blocks, few), (_, many) = peak_bytes(10), peak_bytes(40)
    assert many - few < 0.1 * 30 * frames.nbytes
    monkeypatch.setattr(motion, "_BLOCK_FRAMES", 1000)
    assert_allclose(peak_bytes(10)[0].activity, in_blocks.activity, rtol=1e-5)
