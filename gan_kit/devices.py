"""Which precision is quickest on which hardware."""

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


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
