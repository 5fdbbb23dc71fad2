"""Writing a network as ONNX, checked against PyTorch in ONNX Runtime."""

import json
import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from torch import Tensor, nn

from gan_kit.files import write_whole

LEAST_PSNR = 40.0


@torch.no_grad()
def write_onnx(
    graph: nn.Module,
    example: Callable[[int], dict[str, Tensor]],
    outputs: Sequence[str],
    facts: Mapping[str, Any],
    path: Path,
) -> float:
    """Returns the PSNR of the first output, pictures in [-1, 1], against PyTorch's. Under 40 dB nothing is written.

    `example` gives the named inputs for a batch size. `facts` become the file's metadata, as JSON.
    """
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
        torch.manual_seed(0)
        traced, checked = example(2), example(3)
        expected = graph.eval()(**checked)[0]
        batch = torch.export.Dim("batch")
        shapes = {name: {0: batch} if len(value) > 1 else None for name, value in traced.items()}
        program = torch.onnx.export(
            graph, (), kwargs=traced, output_names=outputs, dynamic_shapes=shapes, verbose=False
        )
    assert program is not None
    program.model.metadata_props.update({key: json.dumps(value) for key, value in facts.items()})
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    content = program.model_proto.SerializeToString()
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    got = torch.from_numpy(session.run(None, {name: value.numpy() for name, value in checked.items()})[0])
    psnr = float(-10 * ((got - expected) / 2).square().mean().clamp(min=1e-20).log10())
    if not psnr >= LEAST_PSNR:
        raise ValueError(f"ONNX Runtime's pictures are only {psnr:.1f} dB from PyTorch's, so nothing was written")
    write_whole(path, content)
    return psnr
