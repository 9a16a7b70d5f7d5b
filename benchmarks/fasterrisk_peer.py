"""Fits FasterRisk for benchmarks/scores.py, in an environment of its own, since it pins old libraries.

Each argument is an .npz file of items and labels. The points and the seconds go into a .json file beside it.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from fasterrisk.fasterrisk import RiskScoreOptimizer

for file in map(Path, sys.argv[1:]):
    task = np.load(file)
    most, started = int(task["max_points"]), time.process_time()
    search = RiskScoreOptimizer(task["holds"] * 1.0, 2.0 * task["y"] - 1, k=int(task["max_items"]), lb=-most, ub=most)
    search.optimize()
    _, _, points = search.get_models(0)
    file.with_suffix(".json").write_text(
        json.dumps({"points": points.tolist(), "seconds": time.process_time() - started})
    )
