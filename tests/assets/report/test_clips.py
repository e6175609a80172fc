"""A sign corpus's report."""

import base64

import numpy as np
import pytest
import sacrebleu
from playwright.sync_api import expect

from helpers.browsing import correct, expect_open, listed, played, press, report_of, save, visit
from helpers.field_corpora import project
from helpers.keypoints import moving_points
from helpers.projects import build, command, table, write_project
from unwritten_assets.common.corpus import Corpus
from unwritten_assets.sign.previews import point_previews
from unwritten_pipelines.project import load_project

MIDDLE_OF_INK = """(canvas) => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const inked = [];
    for (let k = 3; k < data.length; k += 4) if (data[k]) inked.push(((k - 3) / 4) % width);
    return inked.length && inked.reduce((sum, x) => sum + x) / inked.length;
}"""


def test_a_clip_has_its_score_and_confidence_and_is_filtered_by_them(page, sign):
    clip = table(sign, "shapes/clips").set_index("id").loc["clip007"]
    said = table(sign, "shapes/translations").set_index("clip_id").loc["clip007"]
    doubt = table(sign, "shapes/review/table.parquet").set_index("clip_id").loc["clip007"]
    nearest = table(sign, "shapes/nearest_clips").set_index("clip_id").neighbours["clip007"][0]
    visit(page, report_of(sign, "shapes"))
    expect_open(page, "clip007")
    expect(page.locator(".sentence.translation")).to_have_text(clip.translation)
    chrf = sacrebleu.sentence_chrf(said.translation, [clip.translation]).score
    for shown in (f"chrF {chrf:.0f}", f"model's confidence {said.confidence:.2f}", doubt.reason):
        expect(page.locator(".figures")).to_contain_text(shown)
    page.locator(".texts a").click()
    expect_open(page, nearest)
    page.click("#filter-title")
    page.select_option("[name=split]", "dev")
    assert listed(page) == ["clip006"]
    press(page, "2")
    expect(page.locator(".answer")).to_contain_text("On 1 test clip")
    expect(page.locator(".score.baseline")).to_contain_text("(strongest baseline)")


def test_frames_are_stepped_attention_is_inspected_and_nothing_covers_the_video(page, sign):
    visit(page, report_of(sign, "shapes"))
    page.wait_for_function("document.querySelector('video')?.videoWidth")
    video = page.locator("video").bounding_box()
    assert not page.evaluate("document.querySelector('video').controls")
    for control in page.locator(".panel button").all():
        assert control.bounding_box()["y"] >= video["y"] + video["height"]

    press(page, "ArrowRight " * 10 + "ArrowLeft")
    expect(page.locator("#frame")).to_contain_text("frame 10 of")
    assert int(25 * page.evaluate("document.querySelector('video').currentTime")) == 9
    focus = table(sign, "shapes/attention/_focus.parquet").set_index("clip_id").loc["clip007"]
    rows = table(sign, "shapes/attention/table.parquet").query("clip_id == 'clip007'")
    weights = np.stack(rows.weights)
    # Frame 10 lies in the second pivot, and three segments are kept of each.
    first_frame = 8 * (focus.segments[3] % weights.shape[1])
    expect(page.locator("#focus button").first).to_contain_text(f"frames {first_frame + 1}–")
    expect(page.locator("#focus button").first).to_contain_text(f"{focus.percents[3]}%")
    expect(page.locator(".outline")).to_have_count(page.locator("#focus button").count())

    track = page.locator(".heat").first
    n_frames = int(page.locator("#frame").text_content().split()[-1])
    second = {"x": track.bounding_box()["width"] * 12 / n_frames, "y": 5}
    track.hover(position=second)
    share = 100 * weights[0, 1] / weights.sum()
    pointed = page.locator("#segment").text_content()
    assert "frames 9–12" in pointed
    assert float(pointed.split("gets ")[1].split("%")[0]) == pytest.approx(share, abs=0.11)
    track.click(position=second)
    assert played(page, "video")[0] == pytest.approx(8 / 25, abs=0.01)


def test_keypoints_are_drawn_and_move_as_their_file_says(page, sign):
    visit(page, report_of(sign, "points"), id="p6")
    canvas = page.locator("canvas.picture")
    page.wait_for_function(MIDDLE_OF_INK, arg=canvas.element_handle())
    drawn = []
    for _ in range(6):
        drawn.append(canvas.evaluate(MIDDLE_OF_INK))
        press(page, "ArrowRight " * 5)
    assert np.corrcoef(drawn, np.load(sign / "points/6.npy")[::5, :, 0].mean(axis=1))[0, 1] > 0.9
    press(page, "r")
    expect(page.locator("#play")).to_have_text("Pause")
    expect(page.locator("#play")).to_have_text("Play")
    expect(page.locator("#frame")).to_have_text("frame 30 of 30")


def test_hands_rise_in_the_picture_whichever_way_y_grows(tmp_path):
    rising = moving_points(n_frames=30, n_points=4)
    rising[:, 0, 1] -= 300 * np.sin(np.linspace(0, np.pi, 30))
    for y_sign in (1, -1):
        folder = tmp_path / str(y_sign)
        (folder / "c").mkdir(parents=True)
        for k in range(10):
            np.save(folder / f"c/{k}.npy", (rising + k) * [1, y_sign])
        rows = ["id,keypoints,translation", *(f"p{k},{k}.npy,up" for k in range(10))]
        (folder / "c/clips.csv").write_text("\n".join(rows))
        build(write_project(folder, project("table", "c/clips.csv")), "field/keypoints")
        drawn = point_previews(folder / "output/field/keypoints").of("p0")
        places = np.frombuffer(base64.b64decode(drawn["places"]), "<u2").reshape(30, -1, 2)
        assert places[15, :, 1].min() < places[0, :, 1].min() / 2


def test_a_corrected_reference_is_taken_in(page, sign, tmp_path):
    visit(page, report_of(sign, "points"), id="p6")
    expect_open(page, "p6")
    correct(page, "another sign")
    saved = save(page, tmp_path / "saved.json")
    path = (sign / "points/clips.csv").as_posix()
    write_project(tmp_path, f'[corpora.mine]\nformat = "table"\npath = "{path}"')
    command("correct", saved, "--project", tmp_path, "--corpus", "mine")
    settings = load_project(tmp_path).corpora["mine"]
    clips = Corpus(settings.format, settings.source).read().clips
    assert [clip.id for clip in clips if clip.translation == "another sign"] == ["p6"]
