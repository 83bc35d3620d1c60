"""MiniRocket on a window of 2.4 s, ten times a second: `rocket RECORDING SECONDS`, in aeon's environment.

Prints its CPU milliseconds for each second of the recording: back to back, and then paced by the clock.
"""

import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.recognition.data import clips, rows
from benchmarks.recognition.peers import PEERS
from roomscribe.sources.skeleton_files import load_skeletons

WINDOW_S, EVERY_S = 2.4, 0.1

if __name__ == "__main__":
    frames, seconds = load_skeletons(Path(sys.argv[1])), float(sys.argv[2])
    classify = PEERS["MiniRocket"](clips(rows("utkinect", "train")))
    classify(frames.between(0, WINDOW_S))  # compiles it
    for paced in (False, True):
        began_s, before_s = time.monotonic(), time.process_time()
        for start_s in np.arange(0, seconds, EVERY_S):
            if paced:
                time.sleep(max(0, began_s + start_s - time.monotonic()))
            classify(frames.between(start_s, start_s + WINDOW_S))
        print(1e3 * (time.process_time() - before_s) / seconds)
