import math
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from unwritten_corpus.errors import InputError
from unwritten_corpus.media.audio import read_audio
from unwritten_corpus.media.video import read_frames, sample_frames


def write_counter(path, times_s, codec="libx264", options=None, container_options=None):
    """Picture k is flat grey at level 4k, so a decoded frame tells which picture it is."""
    with av.open(str(path), "w", options=container_options) as container:
        stream = container.add_stream(codec, round(1 / (times_s[1] - times_s[0])), options=options)
        stream.width = stream.height = 32
        tick = 1 / stream.codec_context.framerate
        for k, time_s in enumerate(times_s):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), 4 * k, np.uint8), "rgb24")
            frame.pts, frame.time_base = round(time_s / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def pictures(path, *times, **framing):
    return [round(frame.mean() / 4) for frame in read_frames(path, *times, size=8, **framing)]


@pytest.mark.parametrize("fps", [10, 24, 25, 30, 50])
def test_each_frame_is_the_picture_on_screen_in_the_middle_of_its_40_ms(tmp_path, fps):
    video = write_counter(tmp_path / "v.mp4", [Fraction(k, fps) for k in range(fps)])
    assert pictures(video) == [math.ceil(Fraction(2 * k + 1, 50) * fps) - 1 for k in range(25)]


def test_a_picture_that_stays_on_screen_is_repeated(tmp_path):
    video = write_counter(tmp_path / "v.mkv", [0, 0.04, 0.2, 0.24, 0.28])
    assert pictures(video)[:7] == [0, 1, 1, 1, 1, 2, 3]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
def test_a_stretch_is_that_part_of_the_whole(tmp_path, suffix):
    options = {"g": "10", "bf": "2", "b_strategy": "0"}
    video = write_counter(tmp_path / f"v.{suffix}", [k / 25 for k in range(60)], options=options)
    assert pictures(video, 1.0, 1.6) == list(range(25, 40))
    assert pictures(video, 2.2, 2.6) == list(range(55, 60))
    with pytest.raises(InputError, match="runs past"):
        pictures(video, 2.2, 4)


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_orientation_follows_the_display_matrix(tmp_path, degrees, mirrored):
    picture = np.zeros((32, 64, 3), np.uint8)
    picture[:16, :16] = 255
    with av.open(str(tmp_path / "v.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25)
        stream.height, stream.width = 32, 64
        stream.set_display_rotation(degrees, hflip=mirrored)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    (frame,) = sample_frames(tmp_path / "v.mp4")
    turned = np.rot90(picture, degrees // 90)
    assert np.array_equal(
        np.array(frame.image) > 128, (turned[:, ::-1] if mirrored else turned) > 0
    )


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_video_cut_short_is_reported_and_not_shortened(tmp_path, suffix):
    front = {"movflags": "faststart"} if suffix == "mp4" else None
    video = tmp_path / f"v.{suffix}"
    write_counter(video, [k / 25 for k in range(60)], options={"g": "1"}, container_options=front)
    video.write_bytes(video.read_bytes()[:-1500])
    with pytest.raises(InputError, match=video.name):
        pictures(video)


@pytest.mark.parametrize("content", [None, b"", b"not a video"])
def test_a_file_that_is_no_video_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "v.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"v\.mp4"):
        pictures(tmp_path / "v.mp4")


@pytest.fixture
def folder(tmp_path):
    for k in range(12):
        Image.new("L", (20, 10), 4 * k).save(tmp_path / f"frame{k + 1}.PNG")
    (tmp_path / "._frame1.PNG").write_bytes(b"left by macOS")
    (tmp_path / "Thumbs.db").write_bytes(b"left by Windows")
    return tmp_path


def test_a_folder_is_read_in_numeric_order_at_its_own_rate(folder):
    assert pictures(folder) == list(range(12))
    assert pictures(folder, folder_fps=50) == list(range(0, 12, 2))


def test_a_missing_or_broken_frame_is_reported(folder):
    (folder / "frame5.PNG").write_bytes(b"")
    with pytest.raises(InputError, match=r"frame5\.PNG: not readable"):
        pictures(folder)
    (folder / "frame5.PNG").unlink()
    with pytest.raises(InputError, match=r"missing between frame4\.PNG and frame6\.PNG"):
        pictures(folder)


@pytest.mark.parametrize(
    ("name", "size", "seconds"),
    [
        ("base.mp4", (160, 90), 2),
        ("anamorphic.mp4", (213, 90), 2),
        ("rotated.mp4", (90, 160), 2),
        ("camcorder.mts", (160, 90), 2),
        ("web.webm", (160, 90), 2),
        ("vfr.mp4", (160, 90), 1.93),
        ("trimmed.mp4", (160, 90), 1.5),
    ],
)
def test_awkward_video(shared, name, size, seconds):
    frames = list(sample_frames(shared / "data/awkward-video" / name))
    assert {frame.image.size for frame in frames} == {size}
    assert abs(len(frames) - 25 * seconds) <= 0.5
    if name == "rotated.mp4":
        base = next(sample_frames(shared / "data/awkward-video/base.mp4"))
        assert np.array_equal(np.array(frames[0].image), np.rot90(np.array(base.image)))


def test_every_wlasl_clip_lasts_as_long_as_its_packets(shared):
    clips = sorted((shared / "data/wlasl").glob("*.mp4"))
    assert len(clips) == 85
    for clip in clips:
        with av.open(str(clip), metadata_errors="ignore") as container:
            stream = container.streams.video[0]
            ends = [
                p.pts + p.duration for p in container.demux(stream) if p.size and not p.is_discard
            ]
            seconds = (max(ends) - stream.start_time) * stream.time_base
        assert abs(sum(1 for _ in sample_frames(clip)) - 25 * seconds) <= 1, clip.name


@pytest.mark.parametrize(("suffix", "codecs"), [("mkv", "libx264 flac"), ("mp4", "libx264 aac")])
def test_cuts_count_from_the_sound_when_the_picture_starts_later(tmp_path, suffix, codecs):
    video = write_film(tmp_path / f"v.{suffix}", *codecs.split(), first_frame=25, seconds=3)
    assert pictures(video) == list(range(50))
    assert pictures(video, 2, 3) == list(range(25, 50))
    assert pictures(video, 0.8, 1.2) == [0] * 6 + [1, 2, 3, 4]
    assert abs(read_audio(video, 0.4, 0.6)).argmax() == pytest.approx(1600, abs=20)


def test_a_wmv_whose_sound_outlasts_its_picture_is_whole(tmp_path):
    assert len(pictures(write_film(tmp_path / "v.wmv", "wmv2", "wmav2", 0, seconds=3))) == 50


def write_film(path, video_codec, audio_codec, first_frame, seconds):
    """Fifty numbered pictures, and a sound track with a click at half a second."""
    with av.open(str(path), "w") as container:
        video = container.add_stream(video_codec, 25, width=32, height=32)
        sound = container.add_stream(audio_codec, 16_000, layout="mono", bit_rate=64_000)
        for k in range(50):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), 4 * k, np.uint8), "rgb24")
            frame.pts = first_frame + k
            container.mux(video.encode(frame))
        samples = np.zeros((1, 16_000 * seconds), np.int16)
        samples[0, 8000] = 30_000
        block = av.AudioFrame.from_ndarray(samples, "s16", "mono")
        block.pts, block.sample_rate = 0, 16_000
        container.mux([*video.encode(), *sound.encode(block), *sound.encode()])
    return path


def test_16_bit_frames_keep_their_brightness(tmp_path):
    Image.fromarray(np.full((8, 8), 40 * 256, np.uint16)).save(tmp_path / "1.png")
    assert pictures(tmp_path) == [10]
