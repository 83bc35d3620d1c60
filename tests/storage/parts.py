import contextlib

from roomscribe.storage.schema import Parcel
from roomscribe.storage.store import Store


def opened(folder, unit="room-12", max_events=100_000):
    return contextlib.closing(Store(folder, unit, max_events))


def parcel(seq, priority=0, made_s=0.0, body=None):
    return Parcel(seq, priority, made_s, body or str(seq))


def history(store):
    return [each.body for each in store.history(9999)]
