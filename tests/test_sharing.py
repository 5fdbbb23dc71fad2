"""Models and sets through a stand-in Hub, and the apps as Spaces."""

import os
import socket
import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path

import pytest
from gradio_client import Client, handle_file
from huggingface_hub import SpaceCard
from PIL import Image
from stand_in_hub import Hub
from synthetic import write_domains

from bc_gan.examples import example_paths
from cls_gan.examples import PORTRAIT
from gan_kit.space import space_files

ROOT = Path(__file__).parents[1]
ROUND_TRIPS = """
import sys
from pathlib import Path
import pytest
from bc_gan import BCGAN
from cls_gan import ClsGAN
from cls_gan.cli import main
from cls_gan.data.prepare import open_labelled

for kind, folder in ((BCGAN, sys.argv[1]), (ClsGAN, sys.argv[2])):
    model = kind.from_pretrained(folder)
    model.push_to_hub(f"me/{kind.kind}")
    pulled = kind.from_pretrained(f"me/{kind.kind}")
    assert (pulled.config, pulled.about) == (model.config, model.about)
    assert all(pulled.state_dict()[name].equal(tensor) for name, tensor in model.state_dict().items())
flags = ["--subject", "scenes", "--size", "16", "--push"]
with pytest.raises(SystemExit, match="is public"):
    main(["prepare", "photos", "-o", "refused", *flags, "me/open"])
main(["prepare", "photos", "-o", "set", *flags, "me/photos"])
pulled, local = (open_labelled(name, Path("unused"))["test"] for name in ("me/photos", "set"))
assert pulled.features == local.features and pulled[0]["image"].tobytes() == local[0]["image"].tobytes()
"""


def test_models_and_private_sets_go_to_the_hub_and_come_back(trained, editor):
    write_domains(Path("photos"))
    with Hub() as hub:
        hub.repos["me/open"] = {"private": False, "files": {}}
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": hub.address, "HF_HOME": str(Path("home").resolve()), "HF_TOKEN": "stand-in"}
        settings |= {"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
        plain = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        subprocess.run([sys.executable, "-c", ROUND_TRIPS, trained / "model", editor], check=True, env=plain | settings)
        hub.shutdown()
    assert set(hub.repos["me/cls-gan"]["files"]) == {"README.md", "config.json", "model.safetensors"}
    assert hub.repos["me/photos"]["private"] and hub.repos["me/open"]["files"] == {}


@pytest.mark.parametrize(
    ("package", "name", "models", "photo", "endpoint"),
    [
        ("bc_gan", "outfits", [], example_paths("upper")[0], "/match"),
        ("cls_gan", "faces", ["--model", "celeba"], PORTRAIT, "/edit"),
    ],
)
def test_a_space_runs_on_its_own_copy(package, name, models, photo, endpoint):
    import_module(f"{package}.cli").main(["space", "-o", "space", *models])
    app = import_module(f"{package}.web.app")
    files = space_files(package, app.TITLE, app.SUMMARY)
    assert all((ROOT / "spaces" / name / file).read_text() == files[file] for file in ("app.py", "requirements.txt"))
    assert (
        SpaceCard.load(ROOT / "spaces" / name / "README.md").data.title == SpaceCard.load("space/README.md").data.title
    )
    assert Path("space/models/celeba").is_dir() == bool(models) != Path(f"space/{package}/pretrained").exists()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    own_copy = f"import runpy, {package} as p, gan_kit as k; assert '/space/' in p.__file__ and '/space/' in k.__file__"
    command = [sys.executable, "-u", "-c", f"{own_copy}; runpy.run_path('app.py')"]
    with subprocess.Popen(
        command, cwd="space", env=os.environ | {"GRADIO_SERVER_PORT": str(port)}, stdout=subprocess.PIPE
    ) as server:
        try:
            assert any(f"127.0.0.1:{port}".encode() in line for line in server.stdout)
            client = Client(f"http://127.0.0.1:{port}", verbose=False, analytics_enabled=False)
            result = client.predict(handle_file(photo), api_name=endpoint)
            assert Image.open(result if endpoint == "/edit" else result[0][0]["image"]).width in (128, 512)
        finally:
            server.kill()
