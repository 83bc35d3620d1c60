"""The installer's plan of the room, in Chromium."""

import pytest
from playwright.sync_api import expect

from roomscribe.events import PlanPerson, RoomPlan
from roomscribe.web.server import WebServer
from tests.browser import browser, page  # noqa: F401

# ruff: noqa: F811

PLAN = RoomPlan(
    camera_height_m=2.14,
    tilt_deg=24,
    view=((0, 0), (2.3, 3.0), (2.2, 4.6), (-1.9, 4.7), (-2.1, 2.8)),
    floor=((1, 1.4), (2, 4.4), (-1.8, 4.4), (-1, 1.4)),  # a trapezium of 8.7 m²
    people=(PlanPerson(person=1, at=(1.0, 2.5)), PlanPerson(person=2, at=(-0.8, 3.8))),
)


@pytest.fixture
def opened(page, unit):
    with WebServer(unit.board, "127.0.0.1", 0) as web:
        page.goto(web.url)
        yield page


def test_the_plan_puts_people_where_they_are_and_goes_when_the_room_is_blind(opened, unit):
    unit.see(plan=PLAN)
    expect(opened.locator("#aim dd")).to_have_text(["2.1 m", "24° down", "9 m²"])
    expect(opened.locator("#plan .person")).to_have_text(["1", "2"])
    expect(opened.locator("#aim-advice")).to_be_empty()
    camera, near_right, far_left = (mark.bounding_box() for mark in opened.locator(".camera, .person").all())
    assert far_left["x"] < camera["x"] < near_right["x"] and far_left["y"] < near_right["y"] < camera["y"]

    unit.see("blind", plan=PLAN)
    expect(opened.locator("#aim")).to_be_hidden()


def test_the_installer_is_told_what_is_wrong(opened, unit):
    unit.see(plan=PLAN.model_copy(update={"floor": ((0, 2), (1, 2), (0, 3))}), skipped_images=3)
    expect(opened.locator("#aim-advice")).to_contain_text("Little floor")
    expect(opened.locator("#health")).to_contain_text("bad images skipped: 3")

    unit.see(
        "empty",
        plan=RoomPlan(camera_height_m=None, tilt_deg=0, view=(), floor=()),
        state={"describing": False},
    )
    expect(opened.locator("#aim-advice")).to_contain_text("No floor is in view")
    expect(opened.locator("#aim dd")).to_have_text(["Not known", "Not known", "None"])
    expect(opened.locator("#warnings")).to_contain_text("Descriptions are off")
