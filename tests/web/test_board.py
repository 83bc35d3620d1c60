import heapq
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe.care.diary import Diary, Total
from roomscribe.web.board import STALLED_AFTER_S, TIMELINE_ENTRIES
from roomscribe.web.figure import stick_figure
from roomscribe.web.views import Views
from tests.delivery.parts import alert
from tests.web.unit import LYING, STANDING

DAY_S = 24 * 3600


def test_what_has_expired_leaves_the_page_but_an_open_incident_stays(unit):
    unit.describe()
    unit.board.add(alert())
    unit.wait(3 * DAY_S + 1)
    unit.board.forget(3 * DAY_S, spared={"a"})
    history = unit.board.history()
    assert (history.latest, [entry.what.incident for entry in history.timeline]) == (None, ["a"])
    unit.board.forget(3 * DAY_S)
    assert unit.board.history().timeline == ()


def test_a_busy_day_from_several_threads_keeps_a_bounded_timeline(unit):
    def work(_):
        for _ in range(500):
            unit.describe(duration_s=2)
            unit.see()
            unit.board.history()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(unit.board.history().timeline) == TIMELINE_ENTRIES


def test_the_day_ends_at_local_midnight(unit, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        unit.wall_s = datetime(2027, 3, 10, 14, 59, tzinfo=timezone.utc).timestamp()
        unit.diary = Diary([], unit.steady_s, unit.wall_s)
        unit.describe()
        before = unit.board.revision, unit.board.history()
        unit.wait(120)
        after = unit.board.revision, unit.board.history()
    time.tzset()

    assert before[1].totals == {"walk": Total(count=1, duration_s=3)}
    assert after[1].totals == {}
    assert after[0] != before[0]
    assert f"{after[1].latest.time:%H:%M}" == "23:59"


def test_an_age_holds_when_the_wall_clock_jumps(unit):
    unit.describe(ago_s=60)
    unit.wait(30)
    unit.wall_s += 400 * DAY_S
    assert unit.board.uptime_s - unit.board.history().latest.uptime_s == pytest.approx(90)


def test_a_stored_event_from_the_future_has_no_age(unit):
    unit.describe(ago_s=-DAY_S)  # the clock fell back in a power cut
    assert unit.board.history().latest.uptime_s is None


def test_a_loop_that_never_starts_is_stalled(unit):
    assert unit.board.present() == ("starting", None)
    unit.wait(STALLED_AFTER_S + 1)
    assert unit.board.present() == ("stalled", None)


def test_the_timeline_marks_when_the_room_was_not_watched(unit):
    for room in ("blind", "watching", "empty", "watching", "blind", "blind", "empty"):
        unit.see(room)
    unit.wait(60)
    unit.see()
    notices = [entry.what for entry in reversed(unit.board.history().timeline)]
    assert notices == ["sight_gained", "sight_lost", "sight_gained", "stall"]


def test_the_latest_sentence_outlasts_a_flickering_sensor(unit):
    unit.describe("a person waves")
    for room in ("watching", "blind") * TIMELINE_ENTRIES:
        unit.see(room)
    assert unit.board.history().latest.what.sentence == "a person waves"


def test_browsers_fetch_the_history_again_only_when_it_reads_differently(unit):
    unit.describe()
    before = unit.board.revision
    unit.wait(10)  # with a review
    assert unit.board.revision == before
    unit.board.review({}, ())
    assert unit.board.revision != before


def test_the_board_needs_no_web_framework():
    check = "import sys, roomscribe.web.board; sys.exit('starlette' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@given(st.floats(0, 2 * np.pi))
def test_a_figure_is_the_same_wherever_the_sensor_hangs(angle):
    turn = np.array([[np.cos(angle), 0, np.sin(angle)], [0, 1, 0], [-np.sin(angle), 0, np.cos(angle)]])
    for pose in (STANDING, LYING):
        np.testing.assert_allclose(stick_figure(pose @ turn), stick_figure(pose), atol=1)


def test_someone_lying_is_drawn_at_full_length():
    lines = np.array(stick_figure(LYING))
    assert np.ptp(lines[:, ::2]) > 155
    assert np.ptp(lines[:, 1::2]) < 40


def test_a_figure_that_keeps_still_is_asked_for_once_a_second(unit):
    views, pauses_s = Views(unit.board, ""), []
    for pose in (STANDING, LYING, LYING + 0.02, LYING, LYING + 0.02, STANDING):
        unit.wait(1)
        unit.see(people=[("unknown", None, pose)])
        pauses_s.append(json.loads(views.now())["pause_s"])
    assert pauses_s == [0.2, 0.2, 0.2, 0.2, 1, 0.2]


@pytest.mark.parametrize(("browsers", "per_second"), [(1, 5), (4, 20), (20, 20), (50, 50)])
def test_browsers_take_turns_but_each_is_answered_every_second(unit, browsers, per_second):
    views = Views(unit.board, "")
    due, asked = [0.0] * browsers, []
    while (now_s := heapq.heappop(due)) < 20:
        unit.wait(now_s - unit.board.uptime_s)
        unit.see(people=[("standing", None, STANDING + np.sin(now_s))])
        heapq.heappush(due, now_s + json.loads(views.now())["pause_s"])
        asked.append(now_s)
    assert sum(when >= 10 for when in asked) == pytest.approx(10 * per_second, rel=0.03)
