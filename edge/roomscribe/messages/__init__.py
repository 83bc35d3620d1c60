"""What a unit says of itself, and what it can be told."""
