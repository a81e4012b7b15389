import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from baselines.drawn_scenes import write_scenes
from click.testing import CliRunner
from PIL import Image

import pm_ingest
from pm_ingest.baselines.pictures import draw_confusion, legible
from pm_ingest.cli import cli
from pm_ingest.instruments.photos.simulator import write_graded_photos


def baseline(*arguments):
    return CliRunner().invoke(cli, ["baseline", *map(str, arguments)], catch_exceptions=False)


def test_help_loads_no_torch():
    script = (
        "import sys; from pm_ingest.cli import cli;"
        "cli(['baseline', '--help'], standalone_mode=False);"
        "sys.exit('torch' in sys.modules or 'sklearn' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, "--no-pretrained" in done.stdout) == (0, True)


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    done = baseline("anywhere", "--model", "lcrnet")
    assert done.exit_code == 1
    assert 'pip install "pm-ingest[baselines]"' in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "lcrnet", "--iterations", 2], "--iterations does not apply to lcrnet"),
        (["--model", "lcrnet", "--epochs", 0], "--epochs must be a number above 0"),
        (["--model", "lcrnet", "--learning-rate", "nan"], "must be a number above 0"),
        (["--model", "mvo-rf", "--seed", -1], "--seed must be from 0"),
        (["--model", "se-resnet34", "--no-pretrained", "--weights", __file__], "not both"),
    ],
)
def test_wrong_usage(labelled, options, message):
    done = baseline(labelled, *options)
    assert done.exit_code == 2
    assert message in done.stderr


def test_json_alone_goes_to_stdout_and_users_text_stays_text(source, out, small_networks):
    write_graded_photos(source, 18, (96, 128))
    for grade, label in zip("013579", ["$x^$", "白粉病", "_a", "5", "7", "9"], strict=True):
        (source / grade).rename(source / label)
    pm_ingest.ingest("photos", source, out=out, tile="16x64", split="1:1:1")
    done = baseline(out, "--model", "lcrnet", "--epochs", 2, "--json")
    result = json.loads(done.stdout)
    assert {"accuracy", "kappa", "precision", "recall", "f1", "parameters"} <= set(result)
    assert {"$x^$", "白粉病"} <= set(result["classes"])
    assert "epoch 2/2: loss" in done.stderr
    for name in ("confusion-matrix.png", "gradcam-01.png", "gradcam-06.png"):
        with Image.open(out / "baselines/lcrnet-v1-run1" / name) as picture:
            assert np.ptp(picture.convert("L")) > 200


def test_masks_with_cv_print_a_table_and_save_each_fold(polarized, out, monkeypatch):
    monkeypatch.setattr("pm_ingest.baselines.pictures._MOST_TILES", 1)
    quick = "--iterations", 1, "--universes", 1, "--pixels", 500
    done = baseline(polarized, "--model", "mvo-rf", "--cv", "--out", out, *quick)
    result = json.loads((out / "metrics.json").read_bytes())
    rows = {line[:16].strip(): line[16:].split() for line in done.stdout.splitlines()}
    assert rows["all pixels"][-2:] == [f"{result['miou']:.3f}", f"{result['mpa']:.3f}"]
    assert rows["spore"][-1] == f"{result['iou']['spore']:.3f}"
    assert rows["mean of folds"][0] == f"{result['fold_mean']['accuracy']:.3f}"
    names = {path.name for path in (out / "fold-2").iterdir()}
    assert names == {"weights.safetensors", "model.json", "masks-01.png"}


def test_text_that_cannot_be_drawn_is_spelt_out(tmp_path):
    assert legible("a\nb\x1b $1") == r"a\nb\x1b $1"
    names = ["x" * 500, "\U0010fffd" * 500, "叶" * 30]
    draw_confusion(tmp_path / "long.png", np.eye(3, dtype=int), names, "Long names")
    assert max(len(legible(name)) for name in names) <= 40


@pytest.mark.parametrize(("years", "folders"), [(("1", "2"), "12"), (("25/26", "26/27"), "01")])
def test_folds_by_a_column_go_by_its_values(source, out, no_pictures, years, folders):
    write_scenes(source, 4)
    rows = "".join(f"leaf{number},{years[number % 2]}\n" for number in range(4))
    (sheet := source / "sheet.csv").write_text("sample,season\n" + rows)
    pm_ingest.ingest(
        "labelme",
        source,
        out=out,
        sheet=sheet,
        sheet_columns="severity=none",
        tile=32,
        split="1",
        duplicates="off",
    )
    quick = "--iterations", 1, "--universes", 1, "--pixels", 200
    done = baseline(out, "--model", "mvo-rf", "--folds-by", "season", "--out", out / "run", *quick)
    assert all(f"\nfold {year} " in done.stdout for year in years)
    assert sorted(path.name for path in out.glob("run/fold-*")) == [f"fold-{n}" for n in folders]
    table = pd.read_csv(out / "run/predictions.csv", index_col="capture_id", dtype=str)
    assert table.fold.to_dict() == {f"leaf{number}": years[number % 2] for number in range(4)}
