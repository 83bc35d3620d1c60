"""The timed parts. Each has `rows(bench)`, which yields its lines of the one table."""
