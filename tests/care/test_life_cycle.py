"""From open to closed, through acknowledgements, blindness and restarts."""

from dataclasses import replace

import pytest

from roomscribe.care.memory import CareState
from roomscribe.pipeline import BLIND_AFTER_S, Pipeline
from tests.care.acting import (
    FALLS,
    FLOOR_SITTING,
    GETS_UP,
    KNEELING,
    LYING,
    NOBODY,
    STANDING,
    acted,
    alerts,
    starter,
    watched,
)


@pytest.fixture
def fallen():
    pipeline, (alert,) = watched(*FALLS, (LYING, 10))
    return pipeline, alert.incident


def waited(pipeline, seconds):
    return [(second, alert) for second in range(1, seconds + 1) for alert in pipeline.pass_time(1.0)]


def rebooted(pipeline, recording="story"):
    again = Pipeline(starter(), recording)
    again.restore(CareState.model_validate_json(pipeline.care_state.model_dump_json()))
    return again


def test_it_repeats_until_acknowledged_and_again_after_five_minutes(fallen):
    pipeline, key = fallen
    assert [(s, a.repeat, a.incident) for s, a in waited(pipeline, 70)] == [(30, 1, key), (60, 2, key)]
    assert alerts(pipeline.acknowledge(key)) == [("fall", "acknowledged")]
    assert not pipeline.acknowledge(key)
    assert [(s, a.status) for s, a in waited(pipeline, 340)] == [(300, "open"), (330, "open")]
    assert alerts(pipeline.close(key)) == [("fall", "closed")]
    assert not waited(pipeline, 400) + pipeline.close(key) + pipeline.acknowledge(key)
    assert not pipeline.state.incidents


def test_what_staff_have_closed_stays_closed_until_the_next_fall(fallen):
    pipeline, key = fallen
    pipeline.close(key)
    assert not alerts(pipeline.feed(acted((LYING, 20), *GETS_UP, start_s=14)))
    assert alerts(pipeline.feed(acted(*FALLS, (LYING, 10), start_s=39))) == [("fall", "open")]


def test_the_stored_state_changes_only_with_an_incident(fallen):
    pipeline, key = fallen
    stored = pipeline.care_state
    pipeline.feed(acted((LYING + 0.1, 3), start_s=14))
    waited(pipeline, 20)
    assert pipeline.care_state == stored
    pipeline.acknowledge(key)
    assert pipeline.care_state != stored


def test_the_first_stored_format_still_opens():
    incident = '{"incident":"a","kind":"fall","status":"acknowledged","at_s":9,"sentence":"down"}'
    pipeline = Pipeline(starter())
    pipeline.restore(CareState.model_validate_json(f'{{"version":1,"cases":[{{"incident":{incident}}}]}}'))
    assert [(s, alert.incident) for s, alert in waited(pipeline, 300)] == [(300, "a")]


@pytest.mark.parametrize("reboot", [False, True])
def test_after_a_restart_the_same_person_has_the_same_incident(fallen, reboot):
    pipeline, key = fallen
    pipeline.restart("story")
    pipeline = rebooted(pipeline) if reboot else pipeline
    assert not alerts(pipeline.feed(acted((LYING, 15))))
    assert [(s, alert.incident) for s, alert in waited(pipeline, 30)] == [(1 if reboot else 30, key)]
    closed = [item for item in pipeline.feed(acted((LYING, 1), *GETS_UP, start_s=15)) if alerts([item])]
    assert [(alert.incident, alert.status) for alert in closed] == [(key, "closed")]


def test_whoever_stands_there_after_a_restart_may_be_a_carer(fallen):
    pipeline = rebooted(fallen[0])
    assert not alerts(pipeline.feed(acted((STANDING, 20))) + pipeline.finish())
    assert [incident.incident for incident in pipeline.state.incidents] == [fallen[1]]


def test_a_new_fall_at_the_same_place_raises_an_acknowledged_incident_again(fallen):
    pipeline, key = fallen
    pipeline.acknowledge(key)
    (alert,) = rebooted(pipeline).feed(acted(*FALLS, (LYING, 10)))
    assert (alert.incident, alert.status) == (key, "open")


def test_a_live_source_that_stalls_after_a_fall_still_alerts():
    pipeline = Pipeline(starter())
    assert not pipeline.feed(acted(*FALLS, (LYING, 2))) + pipeline.tick(BLIND_AFTER_S)
    assert [(alert.kind, alert.repeat) for _, alert in waited(pipeline, 8)] == [("fall", 0)]
    assert pipeline.state.room == "blind" and pipeline.state.incidents


def test_a_recording_that_ends_after_a_fall_tells_of_it_but_pages_nobody():
    pipeline, (fall,) = watched(*FALLS, (LYING, 2))
    assert fall.motion == "fall" and "got up" not in fall.sentence
    assert not waited(pipeline, 60)


@pytest.mark.parametrize(
    ("steps", "kind"), [(FALLS, "fall"), ([(STANDING, 3), (KNEELING, 2), (LYING, 3)], "on_floor")]
)
def test_a_kill_within_the_wait_loses_no_alert(steps, kind):
    pipeline = Pipeline(starter())
    assert not alerts(pipeline.feed(acted(*steps, (LYING, 1))) + pipeline.pause())
    pipeline = rebooted(rebooted(pipeline, None), None)
    assert alerts(pipeline.pass_time(0.1)) == [(kind, "open")]
    assert not pipeline.care_state.waiting


def test_whoever_was_last_seen_up_is_not_alerted_by_a_restart():
    pipeline = Pipeline(starter())
    pipeline.feed(acted(*FALLS, (LYING, 1), *GETS_UP[:-1], (STANDING, 0.3)))
    assert pipeline.care_state.waiting
    assert not alerts(pipeline.pause() + pipeline.pass_time(60) + rebooted(pipeline, None).pass_time(60))


def test_a_replay_that_is_killed_within_the_wait_leaves_no_alert_for_the_next_source():
    pipeline = Pipeline(starter(), "story")
    pipeline.feed(acted(*FALLS, (LYING, 2)))
    assert not rebooted(pipeline, None).pass_time(60)


def test_a_moment_on_the_floor_is_not_stored():
    pipeline = Pipeline(starter())
    frames = acted((STANDING, 3), (KNEELING, 2), (FLOOR_SITTING, 2), (FLOOR_SITTING, 0.5), *GETS_UP[1:])
    for start in range(0, len(frames), 3):
        pipeline.feed(frames[start : start + 3])
        assert not pipeline.care_state.waiting


def test_failures_in_a_row_within_the_wait_lose_no_alert():
    pipeline = Pipeline(starter())
    pipeline.feed(acted(*FALLS, (LYING, 1)))
    pipeline.restart()
    pipeline.restart()
    assert alerts(pipeline.pass_time(8)) == [("fall", "open")]


def test_a_restless_wait_is_stored_a_few_times_and_getting_up_clears_it():
    pipeline, stored = Pipeline(starter()), []
    frames = acted(*FALLS, (LYING, 1), *[(FLOOR_SITTING, 0.7), (LYING, 0.7)] * 2, *GETS_UP)
    for start in range(0, len(frames), 3):
        pipeline.feed(frames[start : start + 3])
        stored += [pipeline.care_state] * (not stored or pipeline.care_state is not stored[-1])
    assert [len(state.waiting) for state in stored] == [0, 1, 0]


def test_a_brisk_lie_down_at_the_end_of_a_recording_is_not_called_a_fall():
    _, (said,) = watched((STANDING, 3), (FLOOR_SITTING, 0.7), (FLOOR_SITTING, 0.6), (LYING, 1), (LYING, 0.5))
    assert (said.motion, said.sentence) == (None, "a person is on the floor")


def test_tracks_that_have_ended_leave_the_state_but_not_their_incident():
    pipeline = Pipeline(starter())
    pipeline.feed(acted(*FALLS, (LYING, 1)))
    for person in range(2, 5):
        frames = acted((STANDING - (3, 0, 0), 3), (NOBODY, 0.1), start_s=4 * person)
        pipeline.feed(replace(frames, person=person))
    assert [seen.person for seen in pipeline.state.people] == [4]
    assert [incident.person for incident in pipeline.state.incidents] == [1]


def test_a_test_alert_is_marked_repeats_and_ends_with_its_acknowledgement():
    pipeline = Pipeline(starter())
    (first,), (again,), ((_, repeat),) = pipeline.test_alert(), pipeline.test_alert(), waited(pipeline, 30)
    assert not alerts(pipeline.feed(acted((STANDING, 3))))
    ends = pipeline.acknowledge(first.incident)
    assert [alert.status for alert in ends] == ["acknowledged", "closed"]
    for alert in (first, again, repeat, *ends):
        assert alert.test and "test" in alert.sentence and alert.incident == first.incident
    assert not pipeline.state.incidents
