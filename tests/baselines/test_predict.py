import json
import shutil

import cv2
import kit
import numpy as np
import openpyxl
import pandas as pd
import pytest
from baselines.drawn_scenes import scene
from click.testing import CliRunner

from pm_ingest.baselines.examples import Study
from pm_ingest.baselines.run import run_baseline
from pm_ingest.baselines.settings import settings_for
from pm_ingest.cli import cli
from pm_ingest.errors import IngestError, UsageError
from pm_ingest.instruments.polar.simulator import write_polar_frames
from pm_ingest.modelling.predict import predict
from pm_ingest.store.reader import Dataset

RELEASED = kit.FIXTURES / "model-0.1"
"""A forest that release 0.1 trained on `write_scenes`, in tiles of 32."""
QUICK_FOREST = {"iterations": 1, "universes": 1, "pixels": 1000}


def table_in(folder):
    return pd.read_csv(
        folder / "predictions.csv", index_col="capture_id", dtype={"label": str, "true_label": str}
    )


def write_photo(path, seed, **layout):
    path.write_bytes(cv2.imencode(".png", scene(seed, **layout)[0][..., ::-1])[1].tobytes())


def test_a_released_model_scores_bare_photos_and_names_the_bad_one(drawn, source, out):
    write_photo(source / "=1+1.png", 0)
    write_photo(source / "叶2.png", 2)
    cv2.imwrite(str(source / "empty.png"), np.full((64, 120, 3), 90, np.uint8))
    (source / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    arguments = ["predict", str(RELEASED), str(source), "--out", str(out)]
    done = CliRunner().invoke(cli, arguments)
    assert (done.exit_code, "--like" in done.stderr, out.exists()) == (1, True, False)
    done = CliRunner().invoke(cli, [*arguments, "--like", str(drawn)], catch_exceptions=False)
    assert (done.exit_code, "cut.jpg" in done.stdout) == (3, True)
    table = table_in(out)
    assert table.severity_pct.dropna().to_dict() == {"'=1+1": 10, "叶2": 14}
    assert (table.label["叶2"], table["flags"]["empty"].split()[0]) == ("3", "no_leaf")
    cell = openpyxl.load_workbook(out / "predictions.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert {f"overlays/{path.name}" for path in (out / "overlays").iterdir()} == set(
        table.overlay.dropna()
    )


def test_a_model_without_a_recipe_takes_that_of_its_dataset(drawn, source, out, tmp_path):
    model = shutil.copytree(RELEASED, tmp_path / "model")
    keys = json.loads((model / "model.json").read_bytes()) | {"dataset": str(drawn)}
    write_photo(source / "new.png", 1)
    (model / "model.json").write_text(json.dumps(keys))
    with pytest.raises(IngestError, match="--like"):  # another dataset has taken its place
        predict(model, source, out)
    keys["fingerprint"] = kit.manifest(drawn)["fingerprint"]
    (model / "model.json").write_text(json.dumps(keys))
    assert predict(model, source, out).rows[0]["severity_pct"] == 12


def test_a_rerun_scores_only_what_changed(drawn, source):
    out = source / "scores"
    for seed in range(3):
        write_photo(source / f"leaf{seed}.png", seed)
    assert predict(RELEASED, source, out, like=drawn).reused == 0
    write_photo(source / "leaf1.png", 4)
    (source / "leaf2.png").unlink()
    assert predict(RELEASED, source, out, like=drawn).reused == 1
    assert table_in(out).severity_pct.to_dict() == {"leaf0": 10, "leaf1": 18}
    assert len(list((out / "overlays").iterdir())) == 2
    with pytest.raises(UsageError, match="other files"):
        predict(RELEASED, source, source, like=drawn)


def test_a_tray_gets_a_row_for_each_leaf(drawn, source, out):
    write_photo(source / "tray.png", 0, tops=(20, 70, 120), shape=(160, 130))
    predict(RELEASED, source, out, like=drawn, leaves=3)
    expected = {"tray/1": 10, "tray/2": 12, "tray/3": 14}
    assert table_in(out).severity_pct.to_dict() == pytest.approx(expected, abs=1)


def test_a_classifier_repeats_its_held_out_answers(
    ingest_trial, tmp_path, small_networks, no_pictures
):
    profile = tmp_path / "lab.toml"
    profile.write_text('id_columns = ["Pflanze"]')
    dataset = ingest_trial(channels="Fm,QY_max", tile=24, profile=profile)
    source = dataset / kit.manifest(dataset)["recipe"]["source"]
    run_baseline(dataset, "lcrnet", epochs=1, out=tmp_path / "model")
    held_out, captures = table_in(tmp_path / "model"), kit.captures(dataset)
    assert held_out.true_label.to_dict() == captures.label[captures.split == "test"].to_dict()
    source = source.resolve()
    shutil.rmtree(dataset)
    profile.unlink()
    predict((tmp_path / "model").rename(tmp_path / "moved"), source, tmp_path / "scores")
    table = table_in(tmp_path / "scores")
    assert len(table) == 30
    columns = ["label", "uncertainty"]
    assert table.loc[held_out.index, columns].equals(held_out[columns])


def test_frames_of_another_depth_are_refused(polarized, source, out, no_pictures):
    model = run_baseline(polarized, "mvo-rf", out=out.parent / "model", **QUICK_FOREST)["out"]
    held_out = table_in(out.parent / "model")
    assert held_out.severity_pct.tolist() == pytest.approx(
        held_out.true_severity_pct.tolist(), abs=5
    )
    write_polar_frames(source, 1, (160, 192))
    assert predict(model, source, out).rows[0]["severity_pct"] is not None
    for path in list(source.iterdir()):
        if (
            frame := cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        ) is not None and "mask" not in path.name:
            cv2.imwrite(str(source / "deep.png"), frame.astype(np.uint16) * 16 + 3)
        path.unlink()
    with pytest.raises(IngestError, match="has the bits"):
        predict(model, source, out)


def test_predicted_masks_may_train_but_never_score(drawn, monkeypatch):
    def study_with_predicted(splits):
        def table(self, name):
            rows = read(self, name)
            if name == "captures":
                rows.loc[rows.split.isin(splits), "mask_origin"] = "predicted"
            return rows

        monkeypatch.setattr(Dataset, "table", table)
        return Study(drawn, settings_for("mvo-rf"))

    read = Dataset.table
    study = study_with_predicted(["train"])
    assert study.holdout().train.counts()["leaves"] == (kit.captures(drawn).split == "train").sum()
    assert "taught model's" in study.notes[0]
    with pytest.raises(IngestError, match="all predicted"):
        study_with_predicted(["test"]).holdout()
    with pytest.raises(IngestError, match="no truth"):
        study_with_predicted(["train", "test"])


def test_a_taught_model_scores_bare_photos_and_trays(drawn, source, out, quick_teach):
    model = quick_teach(drawn, out.parent / "model")["out"]
    write_photo(source / "new.png", 8)
    (row,) = predict(model, source, out).rows
    assert (row["severity_pct"], row["label"]) == (pytest.approx(16, abs=1), "5")
    assert 0 <= row["uncertainty"] < 0.2
    write_photo(source / "new.png", 0, tops=(20, 70, 120), shape=(160, 130))
    rows = predict(model, source, out, leaves="auto").rows
    assert [row["severity_pct"] for row in rows] == pytest.approx([10, 12, 14], abs=2)
