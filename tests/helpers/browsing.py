"""Working in a report, as a user does."""

from urllib.parse import parse_qsl, urlencode

from playwright.sync_api import expect


def report_of(folder, corpus="field"):
    return (folder / "output" / corpus / "report/index.html").as_uri()


def visit(page, url, **address):
    page.goto("about:blank")
    page.goto(f"{url}#{urlencode(address)}")
    expect(page.locator("#starting")).to_have_count(0)


def address_of(page):
    return dict(parse_qsl(page.evaluate("location.hash")[1:]))


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def expect_open(page, item_id):
    expect(page.locator("#detail h2")).to_have_text(item_id)
    expect(page.locator("#detail")).to_be_visible()


def listed(page):
    return [text.split(" · ")[0] for text in page.locator("#list .about").all_text_contents()]


def on_tier(page, name):
    return page.locator(f"[data-tier='{name}'] .word")


def played(page, selector="#detail .panel audio"):
    """The first stretch that a player has played, once it has stopped."""
    media = f"document.querySelector({selector!r})"
    page.wait_for_function(f"{media}?.paused && {media}.played.length")
    return page.evaluate(f"[{media}.played.start(0), {media}.played.end(0), {media}.duration]")


def correct(page, text, key="e"):
    page.keyboard.press(key)
    page.locator("#editor:focus").fill(text)
    page.keyboard.press("Enter")


def note(page, text):
    page.keyboard.press("n")
    page.locator("#note:focus").fill(text)
    page.keyboard.press("Enter")


def save(page, path):
    with page.expect_download() as saving:
        page.keyboard.press("s")
    saving.value.save_as(path)
    return path
