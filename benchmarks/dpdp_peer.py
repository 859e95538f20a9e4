"""The peer's side of dpdp_search.py: answers each line of JSON through the authors' entry point."""

import json
import sys
import time

import torch
from eval import evaluate_dp

torch.set_num_threads(1)
for line in sys.stdin:
    request = json.loads(line)
    points = torch.tensor([request["points"]])
    batch = {
        "depot": points[:, 0],
        "loc": points[:, 1:],
        "demand": torch.tensor([request["demands"]]),
        "capacity": torch.tensor([request["capacity"]]),
    }
    log_heat = torch.tensor([request["heat"]]).log()
    start = time.process_time()
    with torch.no_grad():
        (walk,), _, _ = evaluate_dp(
            is_vrp=True,
            has_tw=False,
            batch=batch,
            heatmaps=log_heat,
            beam_size=request["beam"],
            collapse=True,
            score_function="heatmap_potential",
            heatmap_threshold=request["threshold"],
            knn=None,
            use_weak_version=False,
            verbose=False,
        )
    print(json.dumps({"seconds": time.process_time() - start, "walk": walk.tolist()}), flush=True)
