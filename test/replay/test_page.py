import shutil

import pytest
from inputs_support import drive, record, segmentation_message, street
from playwright.sync_api import expect, sync_playwright
from replay_support import labelled

from attr_perception.objects import ObjectAttributes
from attr_perception.replay.gallery import MOST_FRAMES, Gallery

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture
def page():
    """It must ask for nothing but itself, and raise no error."""
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page, faults = browser.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.endswith("/report.html") or faults.append(asked.url))
        yield page
        assert not faults


def test_the_viewer_slides_filters_describes_and_jumps(tmp_path, replay, page):
    out = replay(record(tmp_path / "bag", [*drive(), *labelled("/truth", turns_green=8)]))
    page.goto((out / "report.html").as_uri())
    boxes, caption, details = map(page.locator, ("#overlay button", "#caption", "#details"))
    expect(boxes).to_have_count(4)
    page.select_option("#category", "vehicle")
    expect(boxes).to_have_count(2)
    page.select_option("#category", "")
    page.select_option("#attribute", "state")
    expect(boxes).to_have_text(["red"])
    page.locator("#slider").fill("9")
    expect(boxes).to_have_text(["green"])
    boxes.hover()
    expect(details).to_contain_text("traffic_light")
    picture, box = page.locator("#picture").bounding_box(), boxes.bounding_box()
    assert (box["x"] - picture["x"]) / picture["width"] == pytest.approx(20 / 160, abs=0.01)

    page.locator(".mistake button").click()
    expect(caption).to_contain_text(page.locator(".mistake button").inner_text())
    expect(details).to_contain_text("green")
    page.locator("h3 button", has_text="pedestrian").click()
    expect(details).to_contain_text("pedestrian")


def test_markup_stays_text(tmp_path, replay, page):
    markup = "\"></script><script>document.title='ran'</script><blink>"
    entries = [*drive(name="yolo_msgs", topics=(f"/camera{markup}", "/masks")), *labelled("/truth", second_car=markup)]
    odd = street()[1][:1]
    odd[0].label = markup
    entries[1] = (*entries[1][:2], segmentation_message("yolo_msgs", odd))
    page.goto((replay(record(tmp_path / "bag", entries), "--compare") / "report.html").as_uri())
    page.locator("#overlay button").hover()
    text = page.locator("body").inner_text()
    assert all(
        title in text for title in ("Worst mistakes", "Tracks over time", "What reuse saved", "Latency by stage")
    )
    assert text.count("<blink>") >= 4 and page.title() != "ran" and page.locator("blink").count() == 0


def test_an_hours_drive_keeps_a_bounded_number_of_frames():
    gallery = Gallery(expected_frames=0)
    for number in range(72_000):
        gallery.add(
            number, number / 20, [ObjectAttributes(1 + number // 50, 0, "vehicle", (0, 0, 9, 9))], [], lambda: None
        )
    numbers = [frame["number"] for frame in gallery.frames()]
    assert MOST_FRAMES / 2 < len(numbers) < 2 * MOST_FRAMES and numbers[-1] > 70_000
