"""The parts of the loop in the daemon: they look, obey, change the model, and hand results on."""
