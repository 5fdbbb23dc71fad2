"""An evaluation's outcome: each method's figures, with their intervals."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from PIL import Image

from gan_kit.metrics import Figure

MODEL = "model"  # the method that `--model` names


class Plot(NamedTuple):
    title: str
    ticks: dict[str, str]  # each one's label, and the figure that is drawn there for every method
    joined: bool = False


@dataclass
class Results:
    methods: dict[str, dict[str, Figure]]
    protocol: dict[str, Any]
    judge: bytes  # its file
    plots: list[Plot] = field(default_factory=list)
    sheets: dict[str, Image.Image] = field(default_factory=dict)  # by caption

    def plain(self) -> dict[str, Any]:
        """Figures as top-level numbers, with `intervals` and `protocol` beside them. Other methods' carry its name."""
        flat = {
            name if method == MODEL else f"{name}_{method}": figure
            for method, figures in self.methods.items()
            for name, figure in figures.items()
        }
        counts = {name: figure.samples for name, figure in flat.items()}
        return {name: figure.value for name, figure in flat.items()} | {
            "intervals": {name: [figure.low, figure.high] for name, figure in flat.items()},
            "protocol": self.protocol | {"methods": list(self.methods), "counts": counts},
        }

    def lines(self) -> list[str]:
        lines = []
        for method, figures in self.methods.items():
            lines += [f"{method}:"] * (len(self.methods) > 1)
            lines += [f"{f.value:10.3f}  {name}  ({f.low:.3f} to {f.high:.3f})" for name, f in figures.items()]
        return [*lines, ", ".join(f"{key} {value}" for key, value in self.protocol.items())]
