"""Hard kills. A story may leave the unit dead: the rig then starts it, and the observer does the checking."""

import time


def at_a_random_moment(rig):
    time.sleep(rig.random.uniform(0, 0.5))
    rig.stored()
    rig.kill()


def in_the_start(rig):
    rig.kill()
    for _ in range(2):
        rig.launch()
        time.sleep(rig.start_s * rig.random.uniform(0.6, 1.1))  # before that it only imports
        rig.kill()


def with_a_backlog_and_in_its_drain(rig):
    rig.start_broker(admits=False)
    rig.expect_backlog(8)
    rig.kill()
    rig.start_broker()
    rig.launch()
    count = rig.random.randint(1, 6)
    rig.kill_on(lambda *_: len(rig.observer.heard("descriptions")) >= count)


def before_anyone_has_heard_of_a_fall(rig):
    incidents = set(rig.incidents)
    for incident in incidents:
        rig.command("close", incident=incident)
    rig.expect("staff can close an incident", lambda: incidents <= rig.alerted("closed"))
    rig.kill()
    rig.start_broker(admits=False)
    rig.start("night")
    rig.expect("a fall is raised", lambda: '"status":"open"' in rig.request("/api/now"))
    rig.expect("its alert is stored", lambda: rig.stored("alerts"))
    rig.kill()
    rig.settle()
    rig.expect("the incident is open after the kill", lambda: rig.incidents)


def after_an_acknowledgement(rig):
    rig.command("acknowledge", then_kill=True, incident=rig.open_incident())


def after_a_privacy_command(rig):
    rig.command("privacy", then_kill=True, on=True, minutes=rig.random.choice([None, 240]))
    rig.observer.begin_darkness("privacy was switched on")
    rig.start()
    rig.expect_room("private", "watching")
    assert rig.frames == 0, "it reads frames, though privacy was switched on"
    rig.command("privacy", then_kill=True, on=False)


STORIES = [
    at_a_random_moment,
    in_the_start,
    with_a_backlog_and_in_its_drain,
    before_anyone_has_heard_of_a_fall,
    after_an_acknowledgement,
    after_a_privacy_command,
]
