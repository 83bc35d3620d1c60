"""Incidents, privacy and the summary on a phone, with the real daemon behind the page."""

import re

from playwright.sync_api import expect

from roomscribe.sources.skeleton_files import save_skeletons
from tests.appliance import fall, launch_fixture  # noqa: F401
from tests.browser import browser, page  # noqa: F401
from tests.mosquitto import free_port

# ruff: noqa: F811


def test_a_nurse_answers_a_fall_pauses_for_care_and_reads_the_summary(page, launch, tmp_path):
    save_skeletons(tmp_path / "night.npz", fall(60, end_s=20))
    flags = ["--state-dir", tmp_path / "state", "--unit", "room-12", "--http", "127.0.0.1:0", "--speed", 0]
    unit = launch(
        "run", "--source", tmp_path / "night.npz", "--broker", f"mqtt://127.0.0.1:{free_port()}", *flags
    )
    page.goto(unit.url)
    expect(page.locator(".incident.open h2")).to_have_text("Fall · room-12")
    expect(page).to_have_title(re.compile("Fall"))
    page.locator("footer").scroll_into_view_if_needed()
    expect(page.locator(".incident")).to_be_in_viewport(ratio=1)

    page.get_by_role("button", name="I am on my way").click()
    expect(page.locator(".incident.acknowledged")).to_be_visible()
    page.get_by_role("button", name="Close incident").click()
    page.get_by_role("button", name="Close it").click()
    expect(page.locator(".incident")).to_have_count(0)
    expect(page.locator("#summary")).to_contain_text(re.compile("a fall was alerted.*It was closed at"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert "a fall was alerted" in download.value.path().read_text("utf-8-sig")

    page.get_by_role("button", name="No limit").click()
    page.get_by_role("button", name="Cancel").click()  # or the pause would be refused
    page.get_by_role("button", name="15 min").click()
    expect(page.locator("#headline")).to_have_text("Not monitored")
    expect(page.locator("#advice")).to_contain_text(re.compile(r"until .*\d\d:\d\d"))
    page.get_by_role("button", name="Resume monitoring").click()
    expect(page.locator("#headline")).to_have_text("Cannot see the room")

    page.get_by_role("button", name="Send a test alert").click()
    expect(page.locator(".incident.test h2")).to_contain_text("Test alert")
    unit.stop()
    expect(page.locator(".incident")).to_contain_text("As last heard")
    page.get_by_role("button", name="I am on my way").click()
    expect(page.locator("#refusal")).to_have_text("Not done: the unit did not answer.")
