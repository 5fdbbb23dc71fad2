"""An installed copy, outside the checkout and without the extras."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
AS_A_USER = """
import sys
sys.path.insert(0, "site")
from gan_kit.command_line import EXTRAS
sys.modules.update(dict.fromkeys(name for names in EXTRAS.values() for name in names))  # as if not installed

from importlib.metadata import distribution
from pathlib import Path
import pytest
from gradio_client import Client, handle_file
import bc_gan.cli, cls_gan.cli, gan_kit.web
from bc_gan.examples import example_paths
from cls_gan.examples import PORTRAIT

assert all("site" in Path(path).parts for path in (PORTRAIT, example_paths("upper")[0], gan_kit.web.__file__))
assert {path.name for path in Path("site").iterdir() if "." not in path.name} == {"bc_gan", "bin", "cls_gan", "gan_kit"}
commands = {entry.name: entry.load() for entry in distribution("makeover").entry_points}
commands["cls-gan"](["--version"])
commands["bc-gan"](["match", str(example_paths("lower")[0]), "-n", "2"])
commands["cls-gan"](["edit", str(PORTRAIT), "--add", "bangs"])
assert len(list(Path("out").iterdir())) == 4

addresses, serve = [], gan_kit.web.serve
gan_kit.web.serve = lambda *arguments: addresses.append(serve(*arguments, block=False))
for command, photo, endpoint in (("bc-gan", example_paths("upper")[0], "/match"), ("cls-gan", PORTRAIT, "/edit")):
    commands[command](["demo"])
    assert Client(addresses[-1], analytics_enabled=False).predict(handle_file(photo), api_name=endpoint)
    for words, extra in (("train --data x", "train"), ("evaluate --data x", "train"), ("export", "onnx")):
        with pytest.raises(SystemExit, match=f"pip install .*{extra}"):
            commands[command](words.split())
"""


def git(*arguments, cwd="source"):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *author, *arguments], cwd=cwd, check=True, capture_output=True).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_both_jobs_and_both_apps_run_from_an_install(source):
    for name in git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).decode().split("\0"):
        if (ROOT / name).is_file():
            Path("source", name).parent.mkdir(parents=True, exist_ok=True)
            Path("source", name).write_bytes((ROOT / name).read_bytes())
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-index", "--no-build-isolation"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", *offline, "./source"], check=True)
        (wanted,) = Path().glob("makeover-*.whl")
    else:
        for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
            git(*step)
        wanted = f"git+{Path('source').resolve().as_uri()}"
    subprocess.run(
        [*pip, "install", *offline, "--no-compile", "--no-cache-dir", "--target", "site", wanted], check=True
    )
    said = subprocess.check_output([sys.executable, "-c", AS_A_USER], text=True)
    assert said.startswith(f"Makeover {tomllib.loads((ROOT / 'pyproject.toml').read_text())['project']['version']}\n")
