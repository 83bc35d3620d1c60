"""Trains what cuts, names and places motions."""
