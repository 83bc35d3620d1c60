"""Whether the unit may look."""
