"""Which precision is quickest on which hardware."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

import torch


@cache
def has_bf16(device_type: str) -> bool:
    """Whether the hardware computes in bfloat16 itself. Emulating it is slower than float32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it, else float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device.type))


def full_range(device: torch.device) -> AbstractContextManager[object]:
    """For gradient penalties, whose inner gradient no loss scale protects: float32 in place of fp16; bf16 stays."""
    half = torch.amp.is_autocast_available(device.type) and torch.get_autocast_dtype(device.type) == torch.float16
    return torch.autocast(device.type, enabled=False) if half else nullcontext()


@contextmanager
def in_float32() -> Iterator[None]:
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
