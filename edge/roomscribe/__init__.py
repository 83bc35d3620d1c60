"""The Roomscribe appliance: a camera or skeletons in; sentences and alerts out."""

__version__ = "0.2.0"
