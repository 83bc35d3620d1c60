"""The settings: one TOML file, strictly checked, which the command line's flags override."""

from roomscribe.config.loading import known_keys, load_settings, read_secret
from roomscribe.config.sections import (
    BrokerSettings,
    CameraSettings,
    HistorySettings,
    HttpSettings,
    OutboxSettings,
    Settings,
    UpdateSettings,
)
from roomscribe.config.values import Address

__all__ = [
    "Address",
    "BrokerSettings",
    "CameraSettings",
    "HistorySettings",
    "HttpSettings",
    "OutboxSettings",
    "Settings",
    "UpdateSettings",
    "known_keys",
    "load_settings",
    "read_secret",
]
