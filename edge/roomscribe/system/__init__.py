"""What we ask of Linux and systemd: clocks, files and processes."""
