import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from synthetic import FEATURES, face
from test_editor_training import QUICK_JUDGES, flags

from cls_gan.alignment import CELEBA_CROP
from cls_gan.attributes import Attributes
from cls_gan.cli import main
from cls_gan.cli_evaluation import ABLATIONS
from cls_gan.evaluation.exam import Exam
from cls_gan.model import ClsGAN


@pytest.fixture
def evaluate(editor, labelled, capsys):
    def run(*extra):
        capsys.readouterr()
        main(["evaluate", "--model", str(editor), "--data", str(labelled), *QUICK_JUDGES, "--json", *extra])
        return json.loads(capsys.readouterr().out)

    return run


def test_evaluate_tells_a_trained_model_from_one_that_changes_nothing(evaluate):
    real, idle = evaluate(), evaluate("--gain", "1e-6")
    assert real["judge_accuracy"] > 0.9 and real["predict_accuracy"] > 0.9
    assert real["edit_accuracy"] > 0.4 and idle["edit_accuracy"] == pytest.approx(1 - idle["judge_accuracy"], abs=1e-6)
    assert real["edit_accuracy"] == pytest.approx(np.mean([real[f"edit_accuracy_{name}"] for name in FEATURES]))
    assert (idle["drift"], idle["edit_ssim"]) == pytest.approx((0, 1), abs=1e-4)
    assert real["edit_accuracy_at_0.0"] < 0.2 and real["edit_accuracy_at_1.6"] > 0.4
    low, high = real["intervals"]["edit_accuracy"]
    assert low <= real["edit_accuracy"] <= high and real["protocol"]["gain"] == 1
    counts = real["protocol"]["counts"]
    assert counts["fid_test_resnet"] == len(FEATURES) * counts["kid_test_resnet_x1000"]
    assert evaluate("--realism-edits", "7")["protocol"]["counts"]["fid_test_resnet"] == 7


def test_faces_are_grouped_by_their_cheeks_and_their_labels(editor, labelled, evaluate):
    exam = Exam(str(labelled), ClsGAN.from_pretrained(editor).config, "test", 10, None, 2)
    exam.pixels[2], exam.pixels[3] = 255, 0  # the rest of the picture does not count
    exam.pixels[2, 16:22, 10:22], exam.pixels[3, 16:22, 10:22] = 0, 255
    exam.attributes = Attributes(("Male", *exam.attributes.names[1:]))
    groups = {name: members.nonzero()[:, 0].tolist() for name, members in exam.groups().items()}
    assert groups.keys() == {"darkest", "lightest", "male", "female"}
    assert (groups["darkest"], groups["lightest"]) == ([2], [3])
    assert groups["male"] == exam.labels[:, 0].nonzero()[:, 0].tolist()
    assert sorted(groups["male"] + groups["female"]) == list(range(len(exam.pixels)))
    idle = evaluate("--gain", "1e-6")
    assert idle["drift_among_darkest"] == 0 and idle["accuracy_among_lightest"] < 0.2


def test_other_methods_get_requests_and_their_folders_are_scored(evaluate):
    evaluate("--write-inputs", "inputs")
    assert pd.read_csv("inputs/train.csv").columns.tolist() == ["image", *FEATURES]
    for folder in ("perfect", "idle"):
        Path(folder).mkdir()
    for _, request in pd.read_csv("inputs/requests.csv").iterrows():
        shutil.copy(Path("inputs", request["input"]), Path("idle", request["result"]))
        if not pd.isna(request["flip"]):
            face([name for name in FEATURES if request[name]]).crop(CELEBA_CROP).save(
                Path("perfect", request["result"])
            )
    result = evaluate("--method", "perfect", "--method", "idle", "--report", "report")
    assert result["edit_accuracy_perfect"] > 0.9 and result["drift_perfect"] < 0.1
    assert result["edit_accuracy_idle"] < 0.1 and result["reconstruction_ssim_idle"] > 0.999
    assert "reconstruction_ssim_perfect" not in result
    assert "edit_accuracy against strength" in Path("report/index.html").read_text()
    assert evaluate("--judge", "report/judge.safetensors")["edit_accuracy"] == result["edit_accuracy"]
    Image.new("RGB", (64, 32)).save(next(Path("perfect").iterdir()))
    next(Path("idle").glob("*_reconstruction.png")).unlink()
    for method, cause in [("perfect", "one square picture"), ("idle", "lacks 1 of"), ("celeba", "other attributes")]:
        with pytest.raises(SystemExit, match=cause):
            evaluate("--method", method)


def test_one_command_trains_and_compares_every_ablation(labelled, capsys):
    main(["ablate", *flags(labelled, "set", 2), *QUICK_JUDGES, "--json"])
    assert json.loads(capsys.readouterr().out)["protocol"]["methods"] == ["model", *ABLATIONS]
    assert len({Path("set", name, "model/model.safetensors").read_bytes() for name in ("whole", *ABLATIONS)}) == 4
    assert Path("set/report/index.html").exists()
