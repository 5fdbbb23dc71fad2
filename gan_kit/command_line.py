"""Running a command: flags from its dataclass, and failures as one sentence."""

import json
import sys
import warnings
from collections.abc import Sequence
from importlib import metadata
from typing import Any, Protocol

import tyro

EXTRAS = {  # the modules that each brings
    "train": ["accelerate", "datasets", "lpips", "matplotlib", "timm", "torch_fidelity", "torchmetrics"],
    "onnx": ["onnx", "onnxruntime", "onnxscript"],
}


class Command(Protocol):
    def run(self) -> None: ...


def run_command(
    commands: type[Command] | dict[str, type[Command]], args: Sequence[str] | None = None, **about: Any
) -> None:
    """Parse the arguments into one command, or into one of several by name, and run it."""
    if list(sys.argv[1:] if args is None else args) == ["--version"]:
        print(f"Makeover {metadata.version('makeover')}")
        return
    style = (tyro.conf.FlagCreatePairsOff,)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"note: {message}", file=sys.stderr)
            if isinstance(commands, dict):
                command = tyro.extras.subcommand_cli_from_dict(dict(commands), args=args, config=style, **about)
            else:
                command = tyro.cli(commands, args=args, config=style, **about)
            command.run()
    except ModuleNotFoundError as error:
        extra = next((name for name, modules in EXTRAS.items() if error.name in modules), None)
        if extra is None:
            raise
        sys.exit(f'error: this command needs {error.name}. In Makeover\'s folder, run: pip install ".[{extra}]"')
    except (ValueError, OSError, FloatingPointError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def report(result: Any, lines: Sequence[str], as_json: bool) -> None:
    print(json.dumps(result, indent=2) if as_json else "\n".join(lines))
