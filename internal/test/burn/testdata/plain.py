"""Prints the TFLOPS of a plain torch.matmul loop, after the same warm-up as the burn's: plain.py SECONDS SIZE [cpu]"""
import sys
import time

import torch

seconds, size, device = int(sys.argv[1]), int(sys.argv[2]), "cpu" if sys.argv[3:] else "cuda:0"
a, b = ((torch.rand(size, size, device=device) * 2 - 1).bfloat16() for _ in range(2))


def rate(duration):
    began, count = time.monotonic(), 0
    while time.monotonic() - began < duration:
        result = torch.matmul(a, b)
        count += 1
    result[0, 0].item()
    return 2 * size**3 * count / (time.monotonic() - began) / 1e12


rate(seconds / 4)
print(rate(seconds * 3 / 4))
