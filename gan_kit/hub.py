"""The base class of every saved model: safetensors only, strict, with a format version."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

import safetensors.torch
import torch
from huggingface_hub import PyTorchModelHubMixin
from safetensors import SafetensorError
from torch import Tensor, nn

from gan_kit.files import write_whole
from gan_kit.settings import from_plain

FORMAT_VERSION = 1
CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"


class HubModel(nn.Module, PyTorchModelHubMixin):
    """A model built from one config dataclass. `about` holds JSON facts on its making, and travels with it."""

    kind: ClassVar[str]
    config_class: ClassVar[type]
    bundled: ClassVar[Path | None] = None  # the folder of this class's bundled models

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config
        self.about: dict[str, Any] = {}

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def card(self) -> str:
        """The text of the model's README.md."""
        raise NotImplementedError

    @classmethod
    def from_pretrained(
        cls,
        pretrained_model_name_or_path: str | os.PathLike[str],
        *,
        map_location: str | torch.device = "cpu",
        **hub_options: Any,
    ) -> Self:
        """Load a bundled name, a folder or a Hub id. Other options (`revision`, `token`, ...) go to the Hub."""
        folder = cls.locate(pretrained_model_name_or_path, **hub_options)
        saved = read_config(folder)
        if saved["kind"] != cls.kind:
            raise ValueError(f"{folder} holds a {saved['kind']} model, not a {cls.kind} model")
        try:
            with torch.random.fork_rng(devices=[]):
                model = cls(from_plain(cls.config_class, saved["config"]))
            model.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
        except FileNotFoundError:
            raise FileNotFoundError(f"{folder} has no {WEIGHTS}; no other kind of weights file is read") from None
        except SafetensorError as error:
            raise OSError(f"{folder / WEIGHTS} is truncated or damaged: {error}") from error
        except RuntimeError as error:
            raise ValueError(f"the weights in {folder} do not fit its {CONFIG}: {str(error)[:300]}") from error
        except ValueError as error:
            raise ValueError(f"{folder / CONFIG}: {error}") from error
        model.about = saved.get("about", {})
        return model.to(map_location).eval()

    @classmethod
    def locate(cls, name: str | os.PathLike[str], **hub_options: Any) -> Path:
        """The local folder of a model, downloading it if `name` is a Hub id."""
        path = Path(name).expanduser()
        bundled = (
            {config.parent.name: config.parent for config in cls.bundled.glob(f"*/{CONFIG}")} if cls.bundled else {}
        )
        if (path / CONFIG).is_file():
            return path
        if str(name) in bundled:
            return bundled[str(name)]
        if path.exists():
            hint = f"; the model of that run is in {path / 'model'}" if (path / "model" / CONFIG).is_file() else ""
            raise FileNotFoundError(f"{name} is not a model folder: it has no {CONFIG}{hint}")
        unknown = f"{name} is not a folder, a bundled model ({', '.join(sorted(bundled)) or 'none'}) or a Hub id"
        if len(path.parts) != 2 or path.parent.is_dir():
            raise FileNotFoundError(unknown)
        from huggingface_hub import snapshot_download

        try:
            return Path(snapshot_download(str(name), allow_patterns=[CONFIG, WEIGHTS], **hub_options))
        except (OSError, ValueError) as error:
            raise OSError(f"{unknown} that can be reached: {str(error).splitlines()[0]}") from error

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], *, push_to_hub: bool = False, **hub_options: Any
    ) -> str | None:
        """Write config, weights and card. Each file is replaced whole, so the folder loads at any moment."""
        folder = Path(save_directory)
        weights = {name.replace("_orig_mod.", ""): _compact(tensor) for name, tensor in self.state_dict().items()}
        saved = {
            "kind": self.kind,
            "format_version": FORMAT_VERSION,
            "config": asdict(self.config),
            "about": self.about,
        }
        write_whole(folder / WEIGHTS, safetensors.torch.save(weights))
        write_whole(folder / CONFIG, json.dumps(saved, indent=2).encode() + b"\n")
        write_whole(folder / CARD, self.card().encode())
        return self.push_to_hub(hub_options.pop("repo_id", folder.name), **hub_options) if push_to_hub else None

    def round_to_half(self) -> Self:
        """Round the weights to float16 values, which halves the saved file."""
        self.load_state_dict({k: v.half() if v.is_floating_point() else v for k, v in self.state_dict().items()})
        return self


def read_config(folder: Path) -> dict[str, Any]:
    """A model folder's config.json, once it is known to be ours and of a format that this release reads."""
    path = folder / CONFIG
    try:
        saved = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from error
    match saved:
        case {"kind": str(), "format_version": int(version)} if version > FORMAT_VERSION:
            raise ValueError(f"{folder} has format {version}, newer than {FORMAT_VERSION}: upgrade makeover to load it")
        case {"kind": str(), "format_version": int(), "config": dict()}:
            return dict(saved)
    raise ValueError(f"{path} is not a Makeover model's config: it needs kind, format_version and config")


def fingerprint(model: nn.Module) -> str:
    """A short name for exactly these weights."""
    return hashlib.sha256(safetensors.torch.save({k: _compact(v) for k, v in model.state_dict().items()})).hexdigest()[
        :12
    ]


def _compact(tensor: Tensor) -> Tensor:
    """A contiguous CPU copy, in float16 if that loses nothing."""
    tensor = tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
    return tensor.half() if tensor.is_floating_point() and tensor.half().to(tensor.dtype).equal(tensor) else tensor
