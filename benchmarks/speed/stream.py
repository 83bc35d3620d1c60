"""What a 30 fps skeleton stream costs, beside MiniRocket; and the HMM kernel, beside hmmlearn."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Iterator

import numpy as np
from hmmlearn.hmm import GaussianHMM

from benchmarks.common import ROOT, aeon_python, cpu_s
from benchmarks.results import Row
from benchmarks.speed import rooms
from benchmarks.speed.bench import PATIENCE_S, Bench, Unit
from roomscribe.bundle import Bundle
from roomscribe.motion.hmm import HmmBank
from roomscribe.pipeline import Pipeline
from tests.mosquitto import Subscriber, until

MINUTES = 6  # of the recording
SETTLING_S, MEASURED_S, PEER_S = 5, 45, 20
SHARE, MOST_MB = 0.25, 130
MODELS, STATES, DIMENSIONS = 100, 12, 46  # a primitive's shape


def rows(bench: Bench) -> Iterator[Row]:
    recording = bench.recording(MINUTES)
    command = [aeon_python(), "-m", "benchmarks.speed.rocket", recording, str(PEER_S)]
    figures = map(float, subprocess.check_output(command, cwd=ROOT).split())
    flat_out, paced = zip(("MiniRocket at full speed", "MiniRocket in real time"), figures, strict=True)

    def row(measure: str, ms_a_second: float, peer: tuple[str, float]) -> Row:
        return Row(f"Stream, CPU: {measure}", ms_a_second, "ms/s", peer, at_most=SHARE * peer[1])

    with bench.broker() as broker:
        heard = broker.subscribe()
        with bench.unit(broker, "--source", recording) as unit:
            used, peak_mb = _in_real_time(unit, heard), unit.peak_mb
        yield row("`run` in real time", used, paced)
        yield row("the same, beside the peer's best case", used, flat_out)
        yield Row("Stream, peak memory: `run` in real time", peak_mb, "MB", at_most=MOST_MB)
        with bench.unit(broker, staged=("tracker", recording, 1)) as unit:
            yield row("`run`, woken by a tracker for each frame", _in_real_time(unit, heard), paced)
        with bench.unit(broker, "--source", bench.recording(10 * MINUTES), "--speed", 0) as unit:
            until(lambda: unit.has_ended, PATIENCE_S)
            name = f"`run --speed 0` on {10 * MINUTES} min"
            yield row(f"{name}, with its start", 1e3 * unit.cpu_s / (600 * MINUTES), flat_out)
            yield Row(f"Stream, peak memory: {name}", unit.peak_mb, "MB", at_most=MOST_MB)

    pipeline, single = Pipeline(Bundle.read()), list(rooms.one_by_one(rooms.busy_room(MINUTES)))
    used_s = cpu_s(lambda: [pipeline.feed(frame) for frame in single], 1)
    yield row("`Pipeline.feed`, frame by frame at full speed", 1e3 * used_s / (60 * MINUTES), flat_out)
    yield from map(_kernel, (60, 600))


def _in_real_time(unit: Unit, heard: Subscriber) -> float:
    """CPU milliseconds a second, of all its threads."""
    until(lambda: unit.frames)
    time.sleep(SETTLING_S)
    before_s, events = unit.cpu_s, len(heard.events)
    time.sleep(MEASURED_S)
    assert len(heard.events) > events, "nothing was described"
    return 1e3 * (unit.cpu_s - before_s) / MEASURED_S


def _kernel(steps: int) -> Row:
    random = np.random.default_rng(0)
    shape, stay = (MODELS, STATES, DIMENSIONS), np.append(np.full(STATES - 1, 0.8), 1)
    bank = HmmBank(random.normal(size=shape), random.uniform(0.5, 2, shape), np.tile(stay, (MODELS, 1)))
    observations = random.normal(size=(steps, DIMENSIONS))

    def peer_ms(implementation: str) -> float:
        peers = [GaussianHMM(STATES, "diag", implementation=implementation) for _ in range(MODELS)]
        for peer, means, variances in zip(peers, bank.means, bank.variances, strict=True):
            peer.startprob_, peer.transmat_ = np.eye(STATES)[0], np.diag(stay) + np.diag(1 - stay[:-1], 1)
            peer.means_, peer.covars_ = means, variances
        return 1e3 * cpu_s(lambda: [peer.score(observations) for peer in peers], 3)

    ours, theirs = (
        1e3 * cpu_s(lambda: bank.log_likelihoods(observations), 21),
        min(map(peer_ms, ("log", "scaling"))),
    )
    return Row(
        f"{MODELS} HMMs score {steps} steps, CPU", ours, "ms", ("hmmlearn", theirs), at_most=theirs / 10
    )
