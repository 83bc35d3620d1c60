"""What `/healthz` and `/metrics` say. They need no login, so nothing here may tell what a resident does."""

from __future__ import annotations

from types import SimpleNamespace

from roomscribe import __version__
from roomscribe.web.board import Board, Health

EVENT_TYPES = ("roomscribe.description", "roomscribe.alert")  # each has an outbox figure, even at 0


def health_report(board: Board) -> tuple[int, dict[str, str | bool]]:
    """An HTTP status and a body. Only a dead loop fails: a restart mends no unplugged sensor or broker."""
    pulse, beat = board.present()
    if beat is None or pulse != "running":
        return 503, {"status": pulse}
    parts = _parts(beat.health)
    return 200, {"status": "ok" if all(parts.values()) else "degraded", **parts}


def _parts(health: Health) -> dict[str, bool]:
    return {"sensor": health.sensor_ok, "broker": health.broker_ok, "storage": health.storage_ok}


def metrics_text(board: Board, for_staff: bool) -> bytes:
    """Read from the board when Prometheus asks, so the daemon's loop pays nothing for it."""
    # A unit that is never scraped saves a megabyte, and every unit some time at its start.
    from prometheus_client import generate_latest
    from prometheus_client.core import CounterMetricFamily as Counter
    from prometheus_client.core import GaugeMetricFamily as Gauge
    from prometheus_client.core import InfoMetricFamily as Info

    pulse, beat = board.present()
    running = pulse == "running"
    health = beat.health if beat else Health("", False, "", False, "", False, "", {}, 0, 0)
    outbox = Gauge(
        "roomscribe_outbox_events", "Events on disk that the broker has not acknowledged", labels=["type"]
    )
    for event_type, count in {**dict.fromkeys(EVENT_TYPES, 0), **health.outbox_events}.items():
        outbox.add_metric([event_type], count)
    metrics = [
        Info("roomscribe", "Versions", {"version": __version__, "model": board.model}),
        Gauge("roomscribe_running", "1 while the daemon's loop is alive", running),
        *(
            Gauge(f"roomscribe_{part}_ok", f"1 while the {part} is known to work", ok and running)
            for part, ok in _parts(health).items()
        ),
        Gauge(
            "roomscribe_update_ok",
            "0 while the last model update has failed",
            not beat or beat.state.update.ok,
        ),
        outbox,
        Counter("roomscribe_dropped_events", "Events given up undelivered", health.dropped_events),
        Counter("roomscribe_camera_restarts", "Restarts after a fault", health.camera_restarts),
    ]
    if for_staff:  # frames stop in a privacy pause, so their count tells when personal care is given
        metrics.append(Counter("roomscribe_frames", "Frames read from the source", health.frames))
    return generate_latest(SimpleNamespace(collect=lambda: metrics))
