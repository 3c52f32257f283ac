"""Loads one GPU and checks its results. Under torchrun: gpu_burn.py SECONDS SIZE [cpu]"""
import hashlib, os, re, sys, time

# CUDA reads these as it starts: nvidia-smi's numbering, and the same bits from every call of cuBLAS.
os.environ.update(CUDA_DEVICE_ORDER="PCI_BUS_ID", CUBLAS_WORKSPACE_CONFIG=":4096:8")
import torch

seconds, size, on_cpu = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:] == ["cpu"]
gpu = int(os.environ["LOCAL_RANK"])


def say(text):
    # One write, so that the ranks' lines do not mix.
    os.write(1, f"gpu-burn: GPU {gpu} {text}\n".encode())


def driver():
    try:
        with open("/proc/driver/nvidia/version") as version:
            return re.search(r"\d+\.[\d.]+", version.read())[0]
    except (OSError, TypeError):
        return "unknown"


if on_cpu:
    device, uuid, model = "cpu", "", "CPU"
elif not torch.version.cuda:
    sys.exit("SEATRIAL_UNTESTED this PyTorch has no CUDA; use an image such as nvcr.io/nvidia/pytorch")
else:
    torch.cuda.set_device(gpu)
    device, card = f"cuda:{gpu}", torch.cuda.get_device_properties(gpu)
    uuid = f" (GPU-{card.uuid})" if hasattr(card, "uuid") else ""
    model = f"{card.name}, {card.multi_processor_count} SMs, driver {driver()}, CUDA {torch.version.cuda}"
say(f"of {os.environ['LOCAL_WORLD_SIZE']}{uuid} runs for {seconds} s: {model}, torch {torch.__version__}, size {size}")

torch.use_deterministic_algorithms(True)
a, b, first, result = (torch.empty(size, size, dtype=torch.bfloat16, device=device) for _ in range(4))
# Integers from the host's generator are the same on every machine. Random floats are not.
seeded = torch.Generator().manual_seed(72)
for rows in a.split(512) + b.split(512):
    rows.copy_((torch.randint(-32768, 32768, rows.shape, generator=seeded) / 32768).bfloat16())

torch.matmul(a, b, out=first)
digest, not_finite = hashlib.sha256(), 0
for rows in first.split(512):
    digest.update(rows.view(torch.int16).cpu().numpy())
    not_finite += int((~rows.isfinite()).sum())
say(f"first result: hash {digest.hexdigest()[:16]}, {not_finite} values not finite")

# As integers, every bit counts, and the widest are the fastest to compare.
expected, got = (m.view(-1).view(torch.int16 if size % 2 else torch.int64) for m in (first, result))
wrong = torch.zeros((), dtype=torch.int64, device=device)


def multiply(count):
    """Returns the seconds that it took. The host waits for the GPU only at the end."""
    began = time.monotonic()
    for _ in range(count):
        result.zero_()  # or a write that was dropped would leave the right value from before
        torch.matmul(a, b, out=result)
        wrong.add_((got != expected).any())
    wrong.item()
    return time.monotonic() - began


multiply(1)  # loads the kernels
count, took, results, windows, elapsed = 4, multiply(4), 5, 0, 0
while elapsed < seconds:
    count = max(1, round(min(10, seconds / 20) * count / took))
    took = multiply(count)
    results, windows, elapsed = results + count, windows + 1, elapsed + took
    say(f"at {elapsed:.3f} s: {2 * size**3 * count / took / 1e12:.6g} TFLOPS, {wrong.item()} of {results} results wrong")
say(f"is done after {windows} windows")
