"""Trains what names a home's own objects."""
