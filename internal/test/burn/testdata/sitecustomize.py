"""Wraps torch.matmul in torchrun's ranks, to give the fault in BURN_FAULT to rank 1."""
import os
import time

if "LOCAL_RANK" in os.environ:
    import torch

    fault = os.environ["BURN_FAULT"] if os.environ["LOCAL_RANK"] == "1" else ""
    real, calls, due = torch.matmul, 0, None
    # Every rank keeps to a timetable, so that a busy machine makes none look slow.
    pace = float(os.environ["BURN_PACE"]) / (0.88 if fault == "slow" else 1)

    def matmul(a, b, out):
        global calls, due
        calls, due = calls + 1, (due or time.monotonic()) + pace
        real(a, b, out=out)
        if fault == "stuck" or (fault == "flip" and calls == 9):
            out.view(torch.int16)[-1, -1] ^= 1
        if fault == "nan":
            out[3, 5] = float("nan")
        time.sleep(max(0, due - time.monotonic()))
        return out

    torch.matmul = matmul
