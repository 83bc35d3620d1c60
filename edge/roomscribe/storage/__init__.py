"""The database in the state folder, which outlasts kills, power cuts, damage and upgrades."""
