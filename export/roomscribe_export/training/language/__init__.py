"""Trains what words an event."""
