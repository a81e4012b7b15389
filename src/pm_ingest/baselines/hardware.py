"""Where a network trains, and how many tiles it is given at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil
import torch

from pm_ingest.errors import IngestError, UsageError

_PIXELS_AT_ONCE = 2**20  # 32 tiles of 180, or 4 of 512
# What training holds for each input pixel, rounded down from benchmarks/baselines.py.
_BYTES_PER_PIXEL = {"lcrnet": 1100, "se-resnet34": 2900, "rse-swin-unet": 4100}
_REMEDY = "Lower --batch-size, or ingest again with a smaller --tile"


def device_named(name: str) -> torch.device:
    """`auto` is a GPU where PyTorch finds one."""
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    devices = [device for device, available in found.items() if available] + ["cpu"]
    if name not in ("auto", *devices):
        raise UsageError(f"--device {name}: PyTorch finds none here. Use {' or '.join(devices)}")
    return torch.device(devices[0] if name == "auto" else name)


@contextmanager
def on_one_thread() -> Iterator[None]:
    """For many small steps. Threads that share each step stall when anything else wants a core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def tiles_at_once(shape: Sequence[int]) -> int:
    """A larger batch goes through in parts, whose gradients are added."""
    return max(1, _PIXELS_AT_ONCE // (shape[0] * shape[1]))


def check_memory(dataset: Path, model: str, shape: Sequence[int], tiles: int) -> None:
    """Refuse what cannot fit into RAM, because the system would end the run without a word."""
    needed = _BYTES_PER_PIXEL[model] * shape[0] * shape[1] * tiles
    if needed > (total := psutil.virtual_memory().total):
        raise IngestError(
            f"{dataset}: {model} needs over {needed / 1e9:.1f} GB for tiles of {shape[0]} x "
            f"{shape[1]}, and this computer has {total / 1e9:.1f} GB. {_REMEDY}"
        )


@contextmanager
def explaining_full_memory(dataset: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        # PyTorch has an error class for CUDA alone; these are its words on the other devices.
        words = ("out of memory", "DefaultCPUAllocator")
        if isinstance(error, RuntimeError) and not any(word in str(error) for word in words):
            raise
        raise IngestError(f"{dataset}: training ran out of memory. {_REMEDY}") from None
