"""MTCNN (Zhang et al., 2016): three small networks propose faces, sift them and mark them.

The weights are facenet-pytorch's. Its code is not imported, since that loads torchvision, which takes as long as torch.
"""

from functools import cache
from importlib.metadata import distribution
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from gan_kit.tensors import to_tensor

Name = Literal["pnet", "rnet", "onet"]

POOLS = {"pnet": (2, 0, 0), "rnet": (3, 3, 0), "onet": (3, 3, 2, 0)}  # after each convolution, all at stride 2
CELL, SMALLEST_FACE, PYRAMID_STEP = 12, 20, 0.709
PROPOSED, ACCEPTED = 0.6, 0.7
LOOKS_AT_ONCE = 256


@cache
def _weights(name: Name) -> dict[str, Tensor]:
    path = distribution("facenet-pytorch").locate_file(f"facenet_pytorch/data/{name}.pt")
    # A pickle older than `weights_only` reads. It is part of an installed package, so as trusted as an import.
    return dict(torch.load(str(path), "cpu", weights_only=False))


def run(name: Name, x: Tensor) -> list[Tensor]:
    """How likely each picture is a face, the moves of its box's sides and, from `onet`, its five x and five y.

    `pnet` answers for each cell of a picture, at stride 2.
    """
    weights, depth = _weights(name), len(POOLS[name]) + 1

    def layer(key: str, x: Tensor) -> Tensor:
        return (F.conv2d if "conv" in key else F.linear)(x, weights[f"{key}.weight"], weights[f"{key}.bias"])

    x = x.contiguous(memory_format=torch.channels_last)
    for number, pool in enumerate(POOLS[name], 1):
        x = F.prelu(layer(f"conv{number}", x), weights[f"prelu{number}.weight"])
        x = F.max_pool2d(x, pool, 2, ceil_mode=True) if pool else x
    if name != "pnet":
        x = F.prelu(layer(f"dense{depth}", x.permute(0, 3, 2, 1).flatten(1)), weights[f"prelu{depth}.weight"])
    head = f"conv{depth}" if name == "pnet" else f"dense{depth + 1}"
    logits, *rest = (layer(f"{head}_{number}", x) for number in range(1, 4 if name == "onet" else 3))
    return [(logits[:, 1] - logits[:, 0]).sigmoid(), *rest]


def detect(photo: Image.Image) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each face's left, top, right and bottom, and its five landmarks as rows of x and y; the largest first."""
    picture = to_tensor([photo])
    boxes = _squared(_proposals(picture))
    boxes, (scores, moves) = _accepted("rnet", 24, picture, boxes)
    boxes = _squared(_moved(boxes, moves)[_apart(boxes, scores, 0.7)])
    boxes, (scores, moves, points) = _accepted("onet", 48, picture, boxes)
    points = boxes[:, None, :2] + _sizes(boxes)[:, None] * points.unflatten(1, (2, 5)).mT
    boxes = _moved(boxes, moves)
    kept = sorted(_apart(boxes, scores, 0.7, of_smaller=True), key=lambda index: -float(_sizes(boxes)[index].prod()))
    return [(boxes[index].double().numpy(), points[index].double().numpy()) for index in kept]


def _proposals(picture: Tensor) -> Tensor:
    scale, found = CELL / SMALLEST_FACE, []
    while scale * min(picture.shape[2:]) >= CELL:
        size = [int(scale * side) + 1 for side in picture.shape[2:]]
        scores, moves = (output[0] for output in run("pnet", F.interpolate(picture, size, mode="area")))
        likely = scores >= PROPOSED
        corners = 2.0 * likely.nonzero().flip(1)
        boxes, scores = torch.cat([corners, corners + CELL], 1) / scale, scores[likely]
        kept = _apart(boxes, scores, 0.5)
        found.append((boxes[kept], scores[kept], moves[:, likely].T[kept]))
        scale *= PYRAMID_STEP
    boxes, scores, moves = map(torch.cat, zip(*found, strict=True))
    return _moved(boxes, moves)[_apart(boxes, scores, 0.7)]


def _accepted(name: Name, side: int, picture: Tensor, boxes: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The boxes in which a network sees a face, and its outputs for them."""
    within = boxes.round().clamp(min=0).minimum(torch.tensor(picture.shape[:1:-1] * 2)).long()
    visible = (_sizes(within) > 0).all(1)
    looks = [
        F.interpolate(picture[..., top:bottom, left:right], side, mode="area")
        for left, top, right, bottom in within[visible].tolist()
    ]
    batches = torch.cat([picture.new_zeros(0, 3, side, side), *looks]).split(LOOKS_AT_ONCE)
    outputs = [torch.cat(parts) for parts in zip(*(run(name, batch) for batch in batches), strict=True)]
    likely = outputs[0] > ACCEPTED
    return boxes[visible][likely], [output[likely] for output in outputs]


def _apart(boxes: Tensor, scores: Tensor, most: float, of_smaller: bool = False) -> list[int]:
    """The best boxes, of which no two share more than `most` of their union, or of the smaller one."""
    sides, areas, waiting = boxes.numpy(), _sizes(boxes).prod(1).numpy(), scores.argsort(descending=True).numpy()
    kept = []
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept.append(int(best))
        span = np.minimum(sides[waiting, 2:], sides[best, 2:]) - np.maximum(sides[waiting, :2], sides[best, :2])
        shared = span.clip(0).prod(1)
        whole = np.minimum(areas[waiting], areas[best]) if of_smaller else areas[waiting] + areas[best] - shared
        waiting = waiting[shared <= most * whole]
    return kept


def _sizes(boxes: Tensor) -> Tensor:
    return boxes[:, 2:] - boxes[:, :2]


def _moved(boxes: Tensor, moves: Tensor) -> Tensor:
    return boxes + moves * _sizes(boxes).repeat(1, 2)


def _squared(boxes: Tensor) -> Tensor:
    centres, reach = (boxes[:, :2] + boxes[:, 2:]) / 2, _sizes(boxes).amax(1, keepdim=True) / 2
    return torch.cat([centres - reach, centres + reach], 1)
