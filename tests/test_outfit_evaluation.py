import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from synthetic import COLOURS, RULE, garment
from test_training import flags, rows

from bc_gan.cli import main
from bc_gan.cli_evaluation import ABLATIONS
from bc_gan.evaluation.judge import best_times, preference
from bc_gan.evaluation.study import Study
from bc_gan.web.study import STYLE, build
from gan_kit.web import serve

QUICK = ["--extractor", "test_resnet", "--judge", "test_resnet", "--lpips", "untrained", "--limit", "48", "--json"]


@pytest.fixture
def evaluate(trained, prepared, capsys):
    def run(*extra):
        capsys.readouterr()
        main(["evaluate", "--model", str(trained / "model"), "--data", str(prepared), *QUICK, *extra])
        return json.loads(capsys.readouterr().out)

    return run


def answer(inputs, folder, rule):
    """Another method: it reads a top's colour, and draws the bottoms that `rule` gives it."""
    for request in pd.read_csv(Path(inputs, "requests.csv")).itertuples():
        chest = np.asarray(Image.open(Path(inputs, request.input)))[8, 16].astype(int)
        top = min(RULE, key=lambda name: np.abs(chest - COLOURS[name]).sum())
        (own := Path(folder, Path(request.input).stem)).mkdir(parents=True)
        for number in range(request.count):
            garment("lower", rule[top], number, size=48).save(own / f"output{number}.jpg")


def test_the_match_rate_compares_within_a_group():
    scores = torch.tensor([[2.0, 1, 2, 9], [5, 0, 5, 9], [0, 0, 1, 9], [0, 0, 0, 9]])
    assert preference(scores, torch.arange(4), torch.tensor([0, 0, 0, 1])).tolist() == [0.75, 0, 1]


def test_f2bt_is_each_methods_share_of_wins():
    first, second, third = [[5, 5, 0, 0], [1]], [[3], [1, 1]], [[2, 2], [0]]
    scores = [[torch.tensor(own) for own in method] for method in (first, second, third)]
    assert best_times(scores, 0).tolist() == [[0.5, 0.5], [0.5, 0.5], [0, 0]]


def test_the_model_sees_the_planted_rule_and_the_baselines_bound_it(evaluate):
    result = evaluate()
    figures = {name: value for name, value in result.items() if name not in ("intervals", "protocol")}
    assert figures.keys() == result["intervals"].keys() == result["protocol"]["counts"].keys()
    assert all(low - 1e-6 <= figures[name] <= high + 1e-6 for name, (low, high) in result["intervals"].items())
    assert min(result[f"match_rate{name}"] for name in ("", "_stylists", "_retrieval")) > 0.6
    assert result["judge_auc"] == pytest.approx(result["match_rate_stylists"])
    assert max(result["match_rate_real"], result["match_rate_stylegan"]) < result["match_rate"] - 0.1
    assert sum(value for name, value in figures.items() if name.startswith("f2bt")) == pytest.approx(1)
    assert result["nearest_training_test_resnet_retrieval"] < 0.1 * result["nearest_training_test_resnet"]
    assert np.mean([value for name, value in figures.items() if name.startswith("mix_")]) > 0.5
    assert "fid_tv" not in result
    assert (result["protocol"]["samples"], result["protocol"]["split"]) == (48, "test")


def test_other_methods_get_inputs_and_their_folders_are_scored(evaluate):
    evaluate("--write-inputs", "inputs")
    taught = {Image.open(Path("inputs", name)).tobytes() for name in pd.read_csv("inputs/train.csv")["given"]}
    assert taught and not taught & {Image.open(path).tobytes() for path in Path("inputs/testA").iterdir()}
    answer("inputs", "right", RULE)
    answer("inputs", "wrong", dict(zip(RULE, reversed(RULE.values()), strict=True)))
    result = evaluate("--no-baselines", "--method", "right", "--method", "<b>$x^$=wrong", "--report", "report")
    assert result["match_rate_right"] > 0.6 > 0.4 > result["match_rate_<b>$x^$"]
    assert result["f2bt_<b>$x^$"] < 0.1 and result["f2bt"] + result["f2bt_right"] > 0.9
    page = Path("report/index.html").read_text()
    assert "<b>" not in page and "&lt;b&gt;$x^$" in page and f"{result['match_rate']:.3f}" in page
    assert all(Image.open(f"report/{name}.png").width > 100 for name in ("plot-6", "sheet-4"))
    assert json.loads(Path("report/figures.json").read_text()) == result
    assert evaluate("--no-baselines", "--judge", "report/judge.safetensors")["match_rate"] == result["match_rate"]
    next(Path("right").glob("*/output0.jpg")).unlink()
    for arguments, cause in [
        (["--method", "right"], "results for the input 000"),
        (["--method", "real=wrong"], "'real' is taken"),
        (["--method", "lower-to-upper"], "is lower-to-upper"),
        (["--method", "nowhere"], "nowhere is not a folder"),
        (["--report", "report"], "already exists"),
        (["--model", "lower-to-upper", "--judge", "report/judge.safetensors"], "judges upper-to-lower outfits"),
        (["--lpips", "squeeze"], "--lpips is vgg"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            evaluate(*arguments)


def test_one_command_trains_and_compares_every_ablation(prepared, capsys):
    command = ["ablate", *flags(prepared, "set", 3), *QUICK, "--split", "validation"]
    main([*command, "--minutes", "1e-3"])
    assert "Stopped" in capsys.readouterr().out and not Path("set/report").exists()
    main(command)
    assert json.loads(capsys.readouterr().out)["protocol"]["methods"] == ["model", *ABLATIONS]
    assert {rows(f"set/{name}")[-1]["step"] for name in ("whole", *ABLATIONS)} == {3}
    assert len({Path("set", name, "model/model.safetensors").read_bytes() for name in ("whole", *ABLATIONS)}) == 6
    assert json.loads(Path("set/whole/run.json").read_text())["validate"] and Path("set/report/index.html").exists()


@pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs chromium on PATH")
def test_a_blind_study_in_a_browser_gives_its_table(trained, prepared, capsys):
    making = ["study", "study", "--model", str(trained / "model"), "--data", str(prepared), "--inputs", "2", "--table"]
    main(making)
    assert "no votes" in capsys.readouterr().out
    ours = {Image.open(path).tobytes() for path in Path("study").glob("*-0.png")}
    app = build(Study(Path("study")))
    address = serve(app, STYLE, "127.0.0.1", None, block=False)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        page.route(lambda url: not url.startswith((address, "blob:", "data:")), lambda route: route.abort())
        page.goto(address)
        for number in range(1, 5):
            expect(page.get_by_text(f"Pair {number} of 4")).to_be_visible(timeout=30_000)
            expect(page.locator(".choice img")).to_have_count(2)
            assert "stylists" not in page.content()
            Path("left.png").write_bytes(
                page.request.get(page.locator(".choice img").first.get_attribute("src")).body()
            )
            left = Image.open("left.png")
            assert not left.info
            page.get_by_role("button", name="left" if left.tobytes() in ours else "right").click()
        expect(page.get_by_text("Thank you")).to_be_visible(timeout=30_000)
    app.close()
    capsys.readouterr()
    main(["study", "study", "--json"])
    table = json.loads(capsys.readouterr().out)
    assert {name: (row["preference"], row["votes"]) for name, row in table.items()} == {
        "stylists": (1, 2),
        "real": (1, 2),
    }
    with pytest.raises(SystemExit, match="already holds a study"):
        main(making)
