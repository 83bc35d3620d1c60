"""The commands that do one job and end."""
