"""Motion recognition beside its peers: `make benchmark PARTS=recognition[:PART...]`."""
