"""What the server answers, and to whom."""

import shutil
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest
from kit import COMMAND, FIXTURES, captures, latest, run, table, write_leaves

from pm_ingest import ingest
from pm_ingest.stages.again import recipe_of
from pm_ingest.store.decisions import Decision, read_decisions
from pm_ingest.store.versions import open_version

pytestmark = pytest.mark.slow
WHOLE = {"top": 0, "left": 0, "rows": 8, "cols": 8, "zoom": 1, "outlines": True, "grid": True}


def ask(address, body=None, headers=None, **values):
    method, params = "GET" if body is None else "POST", {"version": 1, **values}
    return httpx.request(
        method, address, params=params, json=body, headers=headers, trust_env=False
    )


def test_only_its_own_page_may_read_or_write(dataset, review):
    server = review(dataset)
    address, host = server.address, urlsplit(server.address).netloc
    for place in (f"http://{host}/", f"http://{host}/wrong/", f"http://{host}/é/", address[:-2]):
        assert ask(place).status_code == 403
        assert ask(f"{place}decision", {"exclude": True}, capture="leaf00").status_code == 403
    for headers in ({"Host": "lab.example"}, {"Origin": "http://lab.example"}, {"Origin": "null"}):
        assert ask(address, headers=headers).status_code == 403
        refused = ask(f"{address}decision", {"exclude": True}, headers, capture="leaf00")
        assert refused.status_code == 403
    assert not (dataset / "corrections").exists()
    assert ask(address, headers={"Origin": f"http://{host}"}).status_code == 200
    assert ask(server.first_visit).headers["location"] == address
    assert ask(server.first_visit).status_code == 403


def test_no_file_outside_the_dataset_is_served(dataset, review, tmp_path):
    tiles = table(dataset, "tiles").astype({"fold": "Int64"})
    shutil.copy(dataset / tiles.shard.iloc[0], tmp_path / "private.npz")
    address = review(dataset).address
    for path in ("..%2Fprivate.npz", "versions/v0001/manifest.json", tiles.shard.iloc[0]):
        assert ask(address + path).status_code == 404
    assert ask(f"{address}thumbnail", capture="../private.npz").status_code == 400
    tiles.assign(shard="../private.npz").to_parquet(latest(dataset) / "tiles.parquet")
    refused = ask(f"{address}picture", capture="leaf00", view="0", **WHOLE)
    assert (refused.status_code, "outside itself" in refused.text) == (400, True)


def test_a_bad_request_changes_nothing(dataset, review):
    address = review(dataset).address
    for body in ({"severity": 101}, {"label": "a\nb"}, {"content": "x"}, {"exclude": "perhaps"}):
        assert ask(f"{address}decision", body, capture="leaf00").status_code == 422
    assert ask(f"{address}decision", {"exclude": True}, capture="leaf99").status_code == 400
    assert "Reload" in ask(f"{address}decision", {}, capture="leaf00", version=7).text
    assert not (dataset / "corrections").exists()
    too_far = WHOLE | {"rows": 10**6}
    assert ask(f"{address}picture", capture="leaf00", view="0", **too_far).status_code == 400


def test_a_decision_joins_what_the_file_holds_and_outlasts_a_rename(dataset, review):
    content, folder = captures(dataset).content["leaf01"], dataset / "corrections"
    folder.mkdir()
    (folder / "decisions.csv").write_text(f"capture;severity;content\nformer;7,5;{content}\n")
    ask(f"{review(dataset).address}decision", {"label": "9"}, capture="leaf01")
    assert read_decisions(folder) == {"leaf01": Decision(False, "9", 7.5, False, content)}


def test_decisions_go_with_their_pictures_when_names_are_exchanged(dataset, review):
    content, folder = captures(dataset).content, dataset / "corrections"
    folder.mkdir()
    rows = f"leaf00,1,{content['leaf01']}\nleaf01,3,{content['leaf00']}\nleaf02,5,retaken\n"
    (folder / "decisions.csv").write_text(f"capture,label,content\n{rows}")
    ask(f"{review(dataset).address}decision", {"accepted": True}, capture="leaf02")
    labels = {name: decision.label for name, decision in read_decisions(folder).items()}
    assert labels == {"leaf01": "1", "leaf00": "3", "leaf02": None}


def test_a_faulty_file_is_named_on_the_page_and_left_alone(dataset, review):
    (dataset / "corrections").mkdir()
    (dataset / "corrections/decisions.csv").write_text("capture,severity\nleaf00,lots\n")
    address = review(dataset).address
    assert "row 2, severity" in ask(address).text
    assert "row 2, severity" in ask(f"{address}decision", {"exclude": True}, capture="leaf01").text


def test_the_next_version_repeats_no_one_off_option(source, out):
    write_leaves(source, range(2))
    ingest("fluorcam", source, out=out, tile=48, seed=3, resplit=True, drop_missing=True)
    recipe = recipe_of(open_version(out))
    assert (recipe.source, recipe.out, recipe.tile, recipe.seed) == (source, out, (48, 48), 3)
    assert (recipe.resplit, recipe.drop_missing) == (False, False)


def test_a_merged_dataset_sends_decisions_to_its_parts(dataset, review, tmp_path):
    other = tmp_path / "other"
    ingest("fluorcam", write_leaves(tmp_path / "more", [8, 9]), out=other, tile=32, split="1")
    assert run("merge", dataset, other, "--out", tmp_path / "both").returncode == 0
    address = review(tmp_path / "both").address
    assert ask(f"{address}figures").status_code == 200
    assert "leaf08_Fm.tif" in ask(f"{address}details", capture="other/leaf08").text
    for action in ("decision", "prelabel", "publish"):
        assert "belong in those parts" in ask(address + action, {}, capture="other/leaf08").text


@pytest.mark.parametrize("name", ["format-1", "format-1-photos/dataset"])
def test_a_dataset_of_format_1_is_drawn_from_its_tiles(name, tmp_path, review):
    old = shutil.copytree(FIXTURES / name, tmp_path / "old")
    address, capture = review(old).address, captures(old).index[0]
    version = open_version(old).number
    assert ask(address).status_code == ask(f"{address}figures", version=version).status_code == 200
    view = ask(f"{address}details", capture=capture, version=version).json()["firstView"]
    picture = ask(f"{address}picture", capture=capture, view=view, version=version, **WHOLE)
    assert picture.headers["content-type"] == "image/jpeg"


def test_the_command_prints_its_address_and_names_a_port_in_use(dataset):
    command = [*COMMAND, "review", str(dataset), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert "What needs attention" in ask(address).text
            second = run("review", dataset, "--no-browser", "--port", urlsplit(address).port)
        finally:
            server.terminate()
    assert (second.returncode, "Choose another" in second.stderr) == (1, True)
