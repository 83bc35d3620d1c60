"""The page as a nurse sees it, in Chromium."""

import json
import re
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from roomscribe.frames import BONES, L_WRIST
from roomscribe.messages.inbox import Inbox
from roomscribe.web.files import STATIC
from roomscribe.web.server import WebServer
from tests.browser import browser, page  # noqa: F401
from tests.mosquitto import until
from tests.web.unit import LYING, STANDING, Unit, certify

# ruff: noqa: F811


@pytest.fixture
def url(unit):
    with WebServer(unit.board, "127.0.0.1", 0) as web:
        yield web.url


def expect_no_calm(page, headline):
    expect(page.locator("#headline")).to_have_text(headline)
    expect(page).to_have_title(re.compile(headline))
    expect(page.locator("#live")).to_have_text("Not live")
    expect(page.locator("#people li")).to_have_count(0)
    expect(page.locator("#figures .bones")).to_have_count(0)
    expect(page.locator("#health .verdict")).to_have_text(["Not known"] * 4)


def test_a_resident_walks_in_drinks_and_leaves(page, unit, url):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(url)
    expect_no_calm(page, "Starting up")

    unit.see(people=[("standing", "walk", STANDING)])
    expect(page.locator("#headline")).to_have_text("Someone in view")
    expect(page.locator("#people span")).to_have_text(["Walking"])
    expect(page.locator("#figures .bones")).to_be_visible()
    expect(page.locator("#sentence")).to_have_text("Nothing has been described yet.")
    expect(page.locator("#health .verdict")).to_have_text(["Working", "Connected", "Working", "Running"])
    expect(page.locator("#unreal")).to_be_hidden()

    unit.describe("a person walks", "walk", duration_s=50)
    unit.describe("a person walks", "walk", duration_s=75)
    unit.describe("a person drinks", "drink")
    expect(page.locator("#sentence")).to_have_text("A person drinks")
    expect(page.locator("#latest-detail")).to_have_text("Today at 14:30 · 93% sure · took 3 s")
    expect(page.locator("#totals th, #totals td")).to_have_text(
        ["Walking", "2", "2 min", "Drinking motion", "1", "3 s"]
    )
    expect(page.locator("#timeline li")).to_contain_text(["drinks", "walks", "walks", "Began watching"])
    expect(page.locator("#timeline li").nth(2)).to_be_in_viewport(ratio=1)  # on the first screen

    unit.wait(12 * 60)
    unit.see("empty")
    expect(page.locator("#headline")).to_have_text("Nobody in view")
    expect(page.locator("#age")).to_have_text("12 min ago")
    expect(page.locator("#figures")).to_be_hidden()

    unit.wait(12 * 3600)
    unit.see("empty")
    expect(page.locator("#no-totals")).to_be_visible()
    expect(page.locator("#latest-detail")).to_contain_text("Yesterday at 14:30")
    assert all(address.startswith(url) for address in requested)


def test_an_unrecognised_motion_is_shown_as_such(page, unit, url):
    unit.describe("a person moves", None, confidence=0.41, recording="night.npz")
    unit.see()
    page.goto(url)
    expect(page.locator("#latest-detail")).to_contain_text("Not recognised · took 3 s · replay")
    expect(page.locator("#totals th")).to_have_text(["Not recognised"])
    expect(page.locator("main")).not_to_contain_text("41%")


def test_two_people_and_a_missing_joint(page, unit, url):
    handless = STANDING.copy()
    handless[L_WRIST] = np.nan
    unit.see(people=[("lying", "walk", LYING), ("unknown", "brush_teeth", handless)])
    page.goto(url)
    expect(page.locator("#headline")).to_have_text("2 people in view")
    expect(page.locator("#people span")).to_have_text(["Lying", "Walking", "Posture unclear", "Brush teeth"])
    lines = [figure.get_attribute("d").count("M") for figure in page.locator("#figures .bones").all()]
    assert lines == [len(BONES), len(BONES) - 1]


def test_faults_are_on_the_first_screen_with_their_causes_below(page, unit, url):
    unit.see("blind", sensor_ok=False, sensor_note="unplugged")
    page.goto(url)
    expect(page.locator("#headline")).to_have_text("Cannot see the room")
    expect(page.locator("#advice")).to_have_text("Unplugged. Check the room in person.")
    expect(page.locator("#health li").first).to_contain_text("Not workingunplugged")

    unit.see(broker_ok=False, storage_ok=False, outbox_events={"roomscribe.description": 4}, dropped_events=1)
    expect(page.locator("#warnings li")).to_contain_text(
        ["not reaching", "storage has a fault", "never reached the care system: 1"]
    )
    expect(page.locator("#warnings")).to_be_in_viewport(ratio=1)
    expect(page.locator("#health")).to_contain_text("messages waiting: 4")


def test_a_stalled_loop_is_never_calm(page, unit, url):
    unit.see()
    page.goto(url)
    expect(page.locator("#headline")).to_have_text("Someone in view")
    unit.wait(6)
    expect_no_calm(page, "Not watching")
    unit.see()
    expect(page.locator("#headline")).to_have_text("Someone in view")


def test_a_lost_daemon_is_never_calm_and_is_found_again(page, unit):
    unit.see()
    unit.describe("a person waves", "wave")
    with WebServer(unit.board, "127.0.0.1", 0) as web:
        page.goto(web.url)
        expect(page.locator("#headline")).to_have_text("Someone in view")
    expect_no_calm(page, "No connection")
    expect(page.locator("#latest .outdated")).to_be_visible()

    restarted = Unit()
    restarted.see("empty")
    restarted.describe("a person claps", "clap")
    with WebServer(restarted.board, "127.0.0.1", urlsplit(web.url).port):
        expect(page.locator("#headline")).to_have_text("Nobody in view")
        expect(page.locator("#totals th")).to_have_text(["Clapping"])


def test_a_network_that_swallows_requests_is_never_calm(page, unit, url):
    unit.see()
    page.goto(url)
    expect(page.locator("#headline")).to_have_text("Someone in view")
    swallowed = []
    page.route("**/api/*", lambda route: swallowed.append(route))
    expect_no_calm(page, "No connection")
    page.unroute_all()
    expect(page.locator("#headline")).to_have_text("Someone in view")


def test_a_phone_that_is_put_away_keeps_no_calm_picture(page, unit, url):
    unit.see()
    page.goto(url)
    expect(page.locator("#headline")).to_have_text("Someone in view")
    hide = """hidden => {
        Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
        return document.getElementById("headline").textContent;
    }"""
    assert page.evaluate(hide, True) == "Connecting…"
    page.evaluate(hide, False)
    expect(page.locator("#headline")).to_have_text("Someone in view")


def test_a_tab_in_the_background_says_when_the_unit_is_lost(page, unit):
    unit.see()
    page.clock.install()
    with WebServer(unit.board, "127.0.0.1", 0) as web:
        page.goto(web.url)
        expect(page.locator("#headline")).to_have_text("Someone in view")
        page.evaluate('Object.defineProperty(document, "hidden", {value: true})')
    page.clock.fast_forward(5000)
    expect_no_calm(page, "No connection")


def test_a_computer_that_wakes_without_its_network_is_not_calm(page, unit, url):
    unit.see()
    page.clock.install()
    page.goto(url)
    expect(page.locator("#headline")).to_have_text("Someone in view")
    page.context.set_offline(True)
    page.clock.set_system_time(page.evaluate("Date.now()") / 1000 + 7200)  # its steady clock has stood still
    expect(page.locator("#advice")).to_have_text(
        "The unit has not answered for 2 h 0 min. Check the room in person."
    )


def test_a_page_whose_scripts_fail_is_covered_until_they_work_again(browser, unit, url):
    unit.see()
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        expect(page.locator("#headline")).to_have_text("Someone in view")
        page.evaluate("document.getElementById('headline').id = 'broken'")
        expect(page.locator("#stopped")).to_have_css("opacity", "1")
        page.evaluate("document.getElementById('broken').id = 'headline'")
        expect(page.locator("#stopped")).to_have_css("opacity", "0")


def test_the_room_is_shown_although_the_history_cannot_be_had(page, unit, url):
    unit.see()
    page.goto(url)
    expect(page.locator("#timeline li")).to_have_count(1)
    page.route("**/api/history", lambda route: route.abort())
    unit.see("blind")
    unit.see("empty")
    expect(page.locator("#headline")).to_have_text("Nobody in view")
    expect(page.locator("#history .outdated")).to_be_visible()


def test_something_on_the_floor_is_not_calm(page, unit, url):
    unit.see(people=(), state={"floor_clear": False})
    page.goto(url)
    expect(page.locator("#headline")).to_have_text("Something on the floor")
    expect(page.locator("body")).to_have_attribute("data-tone", "fault")


def test_a_question_that_is_left_open_does_not_keep_an_alert_back(page, unit, url):
    unit.see()
    page.goto(url)
    page.get_by_role("button", name="No limit").click()
    expect(page.locator("#question")).to_be_visible()
    expect(page.locator("#sound")).to_be_hidden()  # the touch has turned it on
    fall = {
        "incident": "a",
        "kind": "fall",
        "status": "open",
        "at_s": 0,
        "sentence": "",
        "since": unit.board.now(),
    }
    unit.see(state={"incidents": [fall]})
    expect(page.locator(".incident.open")).to_be_visible()
    expect(page.locator("#question")).to_be_hidden()


def test_consent_is_recorded_under_the_name_that_is_typed(page, unit):
    inbox, obeyed = Inbox(), []
    unit.wall_s = time.time() + 3600  # its clock stands still, and commands expire by the real one
    unit.see("private", state={"privacy": {"reason": "no_consent", "consent": False}})
    with WebServer(unit.board, "127.0.0.1", 0, inbox=inbox) as web:
        page.goto(web.url)
        page.get_by_role("button", name="Record consent").click()
        page.keyboard.press("Enter")  # not without a name
        page.keyboard.type(" the ward's lead\n")
        until(lambda: inbox.serve(obeyed.append) or obeyed)
    assert [(each.command, each.by) for each in obeyed] == [("consent", "the ward's lead")]


def test_an_open_page_follows_an_upgrade_or_a_new_language(page, unit):
    unit.see()
    with WebServer(unit.board, "127.0.0.1", 0) as web:
        page.goto(web.url)
        expect(page.locator("#headline")).to_have_text("Someone in view")
    german = Unit(language="de-at", simulated=True, speed=4)
    german.describe("eine Person geht", ago_s=2 * 86400)
    german.see("blind", sensor_ok=False, sensor_note="the camera is covered")
    with WebServer(german.board, "127.0.0.1", urlsplit(web.url).port):
        expect(page.locator("#advice")).to_have_text("Die Kamera ist verdeckt. Bitte im Zimmer nachsehen.")
        expect(page.locator("#latest-detail")).to_have_text(
            "8. März 2027 um 14:30 · 93 % sicher · dauerte 3 Sek."
        )
        expect(page.locator("#today th:visible")).to_have_text(
            ["Bewegung", "Anzahl", "Gehen"]
        )  # not at real speed


def test_every_label_has_its_german_and_none_is_left_over():
    table, _, notes = (STATIC / "de.js").read_text().partition("// The unit's own notes")
    german = {json.loads(a): json.loads(b) for a, b in re.findall(r'(".*"):\s+(".*"),', table)}
    scripts = "".join(path.read_text() for path in STATIC.glob("*.js"))
    markup = re.sub("<noscript>.*", "", (STATIC / "index.html").read_text())
    labels = re.findall(r'(?:say\(|aria-label=)"([^"]+)"', scripts + markup) + re.findall(
        r">([^<]+)<", markup
    )
    assert {label.strip() for label in labels} - {"", "Roomscribe"} == set(german)
    assert all(a.count("{}") == b.count("{}") for a, b in german.items())
    source = "".join(path.read_text() for path in STATIC.parents[1].rglob("*.py"))
    assert [note for note in re.findall(r'"(.*)":', notes) if note not in source] == []


def test_markup_stays_text_and_fits_a_small_phone(page):
    text = "<img src=x><b>" + "W" * 80
    unit = Unit(text, text, simulated=True, replay=True)
    unit.see(people=[("sitting", text, STANDING)], source=text, sensor_note=text, broker_note=text)
    unit.describe(text, text)
    page.set_viewport_size({"width": 320, "height": 568})
    with WebServer(unit.board, "127.0.0.1", 0) as web:
        page.goto(web.url)
        for part in ("#unit", "#people", "#sentence", "#totals", "#timeline", "#health"):
            expect(page.locator(part)).to_contain_text(text)
        expect(page.locator("#simulated")).to_be_visible()
        expect(page.locator("#replay")).to_be_visible()
        assert page.locator("b, main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_timeline_opens_from_the_keyboard(page, unit, url):
    for minutes in range(30, 0, -1):
        unit.describe(ago_s=60 * minutes)
    page.goto(url)
    expect(page.locator("#timeline li")).to_have_count(6)
    page.locator("#shift a").focus()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#timeline li")).to_have_count(30)


COLOURS = """() => [...document.querySelectorAll("body *")]
    .filter((node) => node.checkVisibility({opacityProperty: true}))
    .filter((node) => [...node.childNodes].some((child) => child.data?.trim()))
    .map((node) => {
        let ground = node;
        while (getComputedStyle(ground).backgroundColor === "rgba(0, 0, 0, 0)") ground = ground.parentElement;
        return [node.textContent, getComputedStyle(node).color, getComputedStyle(ground).backgroundColor];
    })"""


def luminance(colour):
    """As WCAG 2 defines it."""
    rgb = np.array(re.findall(r"\d+", colour), float) / 255
    return np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]


def test_all_text_has_enough_contrast_in_light_and_dark(page):
    unit = Unit(simulated=True)
    unit.describe(motion=None)
    with WebServer(unit.board, "127.0.0.1", 0) as web:
        page.goto(web.url)
        for room, tone in (("watching", "watching"), ("empty", "empty"), ("blind", "fault")):
            unit.see(room, [("standing", "walk", STANDING)], broker_ok=False)
            expect(page.locator("body")).to_have_attribute("data-tone", tone)
            for scheme in ("light", "dark"):
                page.emulate_media(color_scheme=scheme)
                colours = page.evaluate(COLOURS)
                assert len(colours) > 20
                assert (luminance(colours[0][2]) < 0.1) == (scheme == "dark")
                for text, *pair in colours:
                    dark, light = sorted(map(luminance, pair))
                    assert (light + 0.05) / (dark + 0.05) >= 4.5, (scheme, text)


def test_a_nurse_signs_in_over_tls_and_is_told_when_the_password_changes(browser, unit, tmp_path):
    _, *files = certify(tmp_path)
    unit.see()
    credentials = {"username": "nurse", "password": "right"}
    with browser.new_context(ignore_https_errors=True, http_credentials=credentials) as context:
        page = context.new_page()
        with WebServer(unit.board, "127.0.0.1", 0, "right", *files) as web:
            page.goto(web.url)
            expect(page.locator("#headline")).to_have_text("Someone in view")
            assert [(c["secure"], c["httpOnly"]) for c in context.cookies()] == [(True, True)]
        with WebServer(unit.board, "127.0.0.1", urlsplit(web.url).port, "changed", *files):
            expect_no_calm(page, "Signed out")
