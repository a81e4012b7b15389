import json

import cv2
import pytest
from kit import SAMPLES, assembled, captures, measured, needs_samples, table

from pm_ingest import IngestError, ingest

pytestmark = needs_samples


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    out = tmp_path_factory.mktemp("dataset")
    assert ingest("fluorcam", SAMPLES / "fluorcam", out=out).exit_status == 0
    return out


def expected(name):
    return json.loads((SAMPLES / "EXPECTED.json").read_text())[name]


@pytest.mark.parametrize("name", ["set1_T1.TXT", "set2_T3.TXT", "plate1.tsv"])
def test_numeric_exports(dataset, name):
    known, stem = expected(f"fluorcam/{name}"), name.partition(".")[0]
    assert captures(dataset).index.str.startswith(f"{stem}/").sum() == known["n_areas"]
    for area, values in known["values"].items():
        found = measured(dataset, f"{stem}/{area}", "exported")
        assert {name: found[name] for name in values} == values
        assert len(found) == known.get("n_rows_including_size", len(found))


def test_kinetics(dataset):
    known = expected("fluorcam/kinetics.TXT")
    curves = table(dataset, "measurements").query("parameter == 'Ft' and time_us > 0")
    first = curves[curves.capture_id == f"kinetics/{known['first_area']}"]
    assert len(curves) == known["n_areas"] * known["n_timepoints"]
    assert first[["time_us", "value"]].values[-1].tolist() == known["last_row"][::2]
    assert first.value.mean() == pytest.approx(known["first_area_mean"], abs=1e-4)


def test_a_pseudo_colour_export_is_read_by_its_colour_bar(out):
    options = {"out": out, "range": "0.696:0.804"}
    with pytest.raises(IngestError, match="colour bar shows extended_spectrum"):
        ingest("fluorcam", SAMPLES / "pseudocolour", palette="false_colors", **options)
    ingest("fluorcam", SAMPLES / "pseudocolour", **options)
    # Most of the leaf is between yellow and orange, which the bar labels 0.768 and 0.786.
    assert 0.768 < measured(out, "leaf", "computed")["QY_max"] < 0.786


def test_a_noisy_tray_has_its_four_plants_and_no_yield_of_one(out):
    ingest("fluorcam", SAMPLES / "trays/rosettes", out=out)
    image, mask = assembled(out, "tray")
    assert cv2.connectedComponents(mask)[0] == 1 + 4
    assert image.max() < 1


def test_the_plants_mask_and_yield(dataset):
    image, mask = assembled(dataset, "plant1")
    truth = cv2.imread(str(SAMPLES / "truth/plant1_mask.png"), cv2.IMREAD_GRAYSCALE) > 0
    both = truth & (mask == 1)
    assert both.sum() / (truth | (mask == 1)).sum() >= 0.9
    known = expected("truth/plant1_mask.png")["dark_subtracted"]["QY_max_mean_of_pixel_ratios"]
    assert image[both].mean() == pytest.approx(known, abs=0.004)
