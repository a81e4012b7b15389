"""Whatever may be one leaf shares a group, and a guess moves nothing."""

import json
import shutil

import pytest
from kit import FIXTURES, captures, places, run, table, write_leaf, write_leaves
from PIL import Image
from samples.who_kit import ingest_photos, notice, save_photo, save_photos

from pm_ingest import IngestError, UsageError, ingest
from pm_ingest.simulate.leaf_photo import simulate_leaf_photo

LEAVES = [f"leaf{number:02}" for number in range(20)]


def places_of_each(out, leaf=r"(leaf\d+)"):
    """How many places the most scattered leaf has, and how many groups there are."""
    rows = captures(out).fillna({"fold": -1})
    by_leaf = rows.groupby(rows.index.str.extract(leaf)[0].to_numpy())
    most = max(len(set(zip(one.split, one.fold, strict=True))) for _, one in by_leaf)
    return most, rows.group_id.nunique()


def write_table(path, sizes, shift=0.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    areas = range(1, len(sizes) + 1)
    rows = [["", *(f"Area {n}" for n in areas)], ["Size [pixels]", *sizes]]
    rows.append(["QY_max", *(round(0.7 + n / 1000 + shift, 4) for n in areas)])
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


@pytest.mark.parametrize(
    ("forms", "labels"),
    [
        (["day1/healthy/{}", "day2/mild/{}"], {"healthy", "mild"}),
        (["May 3/{}", "May 10/{}", "17.05.2026/{}"], set()),
        (["north/{}", "south/{}"], {"north", "south"}),
        (["{}_jpg.rf.0a", "{}_jpg.rf.1b", "{}_jpg.rf.2c"], set()),
        (["{}/day1", "{}/day2"], set()),
        (["0/{}_day1", "3/{}_day2"], {"0", "3"}),
    ],
)
def test_a_leaf_is_one_group_whatever_its_folders_are_called(source, out, forms, labels):
    save_photos(source, [form.format(leaf) for form in forms for leaf in LEAVES])
    ingest_photos(source, out)
    assert places_of_each(out) == (1, 20)
    assert set(captures(out).label.dropna()) == labels
    assert set(captures(out).split) == {"train", "val", "test"}


def test_a_pattern_or_a_sheet_settles_the_doubt(source, out, tmp_path):
    names = [f"{grade}/{number}" for grade in "03" for number in range(5)]
    save_photos(source, names)
    ingest_photos(source, out, sample_pattern="(?P<sample>.+)")
    assert captures(out).group_id.nunique() == 10
    rows = "".join(f"{name},plant{index}\n" for index, name in enumerate(names))
    (tmp_path / "s.csv").write_text("capture,sample\n" + rows)
    ingest_photos(source, tmp_path / "other", sheet=tmp_path / "s.csv")
    assert captures(tmp_path / "other").group_id.nunique() == 10


@pytest.mark.parametrize("names", [("train", "val", "test"), ("Training set", "valid", "测试集")])
def test_split_folders_set_the_first_split(source, out, names):
    filed = {
        f"{names[n % 3]}/{'03'[n % 2]}/p{n}": ("train", "val", "test")[n % 3] for n in range(12)
    }
    save_photos(source, [*filed, f"{names[0]}/0/twice", f"{names[2]}/3/twice"])
    summary = ingest_photos(source, out)
    splits = captures(out).split
    assert filed.items() <= splits.to_dict().items()
    assert splits[f"{names[2]}/3/twice"] == "train"
    assert "twice" in notice(summary, "split_folders_overruled").items[0]
    (source / f"{names[2]}/0/p2.png").rename(source / f"{names[0]}/0/p2.png")
    ingest_photos(source, out)
    assert captures(out).split[f"{names[0]}/0/p2"] == "test"


def test_a_shrunk_replacement_under_any_name_keeps_its_split(source, out):
    photos = [Image.fromarray(simulate_leaf_photo(n, 15, (480, 640)).rgb) for n in range(8)]
    for number, photo in enumerate(photos):
        photo.save(source / f"IMG_{number}.jpg", quality=92)
    options = {"out": out, "tile": "32x128", "split": "1:1:1"}
    ingest("photos", source, **options)
    first = places(out)
    photos[0].resize((320, 240)).save(source / "IMG_0.jpg")
    assert ingest("photos", source, **options).version == 2
    shutil.rmtree(out / "cache")
    for number, photo in enumerate(photos):
        (source / f"IMG_{number}.jpg").unlink()
        photo.resize((400, 300)).save(source / f"web{70 - number}.jpg")
    ingest("photos", source, drop_missing=True, **options)
    assert places(out) == {f"web{70 - n}": first[f"IMG_{n}"] for n in range(8)}


def test_another_photo_under_an_old_name_needs_drop_missing(source, out):
    save_photos(source, LEAVES[:6])
    ingest_photos(source, out)
    save_photo(source / "leaf02.png", 99)
    with pytest.raises(
        IngestError, match=r"other leaves have their names: leaf02\..*--drop-missing"
    ):
        ingest_photos(source, out)
    assert ingest_photos(source, out, drop_missing=True).version == 2


def test_another_season_over_a_dataset_needs_drop_missing(source, out):
    write_table(source / "plate.TXT", [100, 200])
    ingest("fluorcam", write_leaves(source, range(3)), out=out, tile=32)
    for number in range(3):
        write_leaf(source / f"leaf{number:02}", 50 + number)
    write_table(source / "plate.TXT", [150, 250], 0.05)
    with pytest.raises(IngestError, match="names: leaf00, leaf01, leaf02, plate/Area 1"):
        ingest("fluorcam", source, out=out, tile=32)


@pytest.mark.parametrize("second", ["day2/plate1", "plate1_day2", "day1/plate1_kinetics"])
def test_one_table_on_several_days(source, out, second):
    write_table(source / "day1/plate1.TXT", range(100, 120))
    write_table(source / f"{second}.TXT", range(100, 120), 0.05)
    ingest("fluorcam", source, out=out)
    assert places_of_each(out, r"(Area \d+)") == (1, 20)


def test_areas_that_were_drawn_again_may_have_other_numbers(source, out):
    write_table(source / "day1/plate1.TXT", [100, 200, 300])
    write_table(source / "day2/plate1.TXT", [310, 105, 190])
    ingest("fluorcam", source, out=out)
    assert captures(out).group_id.nunique() == 1


@pytest.mark.parametrize(
    ("frames", "areas"), [("tray{}", "tray{}"), ("tray{}/x", "tray{}/results")]
)
def test_a_frame_and_the_areas_of_its_table(source, out, frames, areas):
    for tray in range(6):
        write_leaf(source / frames.format(tray), tray)
        for path in source.glob("*/x_*"):
            path.rename(path.with_name(path.name.removeprefix("x_")))
        write_table(source / f"{areas.format(tray)}.TXT", [90, 90, 90])
    ingest("fluorcam", source, out=out, tile=32)
    assert places_of_each(out, r"(tray\d)") == (1, 6)


def test_content_outranks_names_that_are_put_right(source, out):
    options = {"out": out, "tile": 32, "split": "1:1:1"}
    ingest("fluorcam", write_leaves(source / "day1", range(9)).parent, **options)
    first = places(out)
    for number in range(9):
        write_leaf(source / f"day1/leaf{number:02}", (number + 1) % 9)
        write_leaf(source / f"day2/leaf{number:02}", 100 + number)
    ingest("fluorcam", source, **options)
    for number in range(9):
        was = first[f"day1/leaf{(number + 1) % 9:02}"]
        assert places(out)[f"day1/leaf{number:02}"] == places(out)[f"day2/leaf{number:02}"] == was


def test_doubt_found_late_moves_nothing_and_is_named(source, out):
    save_photos(source, [f"day1/{leaf}" for leaf in LEAVES])
    ingest_photos(source, out)
    splits = captures(out).split
    taught, held_out = (splits[splits == split].index[0] for split in ("train", "test"))
    (source / "day2").mkdir()
    renamed = taught.replace("day1", "day2")
    (source / f"{held_out}.png").rename(source / f"{renamed}.png")
    summary = ingest_photos(source, out)
    assert captures(out).split[[taught, renamed]].tolist() == ["train", "test"]
    assert f"{renamed} in test" in notice(summary, "may_have_leaked").items[0]
    checked = run("verify", out)
    assert checked.returncode == 0
    assert all(text in checked.stdout for text in (renamed, "--resplit", "--sample-pattern"))
    assert not notice(
        ingest_photos(source, out, sample_pattern="(?P<sample>.+)"), "may_have_leaked"
    )
    ingest_photos(source, out, resplit=True)
    assert places_of_each(out) == (1, 19)


def test_doubt_moves_nothing_in_a_dataset_of_format_1(source, out):
    """The fixture has 1.png to 4.png in three grades, and dates that were taken for classes."""
    shutil.copytree(FIXTURES / "format-1-photos/dataset", out)
    shutil.copytree(FIXTURES / "format-1-photos/source", source, dirs_exist_ok=True)
    before = places(out)
    assert json.loads(run("verify", out, "--json").stdout)["may_have_leaked"]
    save_photos(source, ["5/1", "5/7"])
    summary = ingest_photos(source, out)
    assert before.items() <= places(out).items()
    assert "test" in {split for split, _ in before.values()}
    assert notice(summary, "may_have_leaked").items


class TestForgottenOptions:
    @pytest.fixture
    def build(self, source, out, tmp_path):
        rows = "".join(f"leaf{n:02},12.5,{n % 10},{n % 2}\n" for n in range(40))
        (tmp_path / "s.csv").write_text("sample,severity,plot,block\n" + rows)
        save_photos(source, LEAVES)
        return lambda **options: ingest_photos(source, out, sheet=tmp_path / "s.csv", **options)

    def test_group_by_stays_until_resplit(self, build, source, out):
        build(group_by="plot")
        save_photos(source, [f"leaf{n}" for n in range(20, 40)])
        assert notice(build(), "options_kept").items == ["--group-by plot"]
        assert captures(out).groupby("plot").split.nunique().max() == 1
        assert build().status == "up_to_date"
        build(resplit=True)
        assert captures(out).group_id.nunique() == 40

    def test_another_column_that_parts_a_group_needs_resplit(self, build):
        build(group_by="block")
        with pytest.raises(IngestError, match=r"another --group-by would part.*--resplit"):
            build(group_by="plot")

    def test_too_few_groups_are_explained(self, build):
        said = notice(build(group_by="block"), "too_few_groups").message
        assert "--group-by block joins the leaves into 2 groups, too few for 3 splits" in said

    def test_the_pattern_stays(self, source, out):
        save_photos(source, [f"{leaf}a" for leaf in LEAVES])
        ingest_photos(source, out, sample_pattern=r"(?P<sample>leaf\d+)")
        save_photos(source, [f"{leaf}b" for leaf in LEAVES])
        ingest_photos(source, out)
        assert places_of_each(out) == (1, 20)


class TestSplitsFrom:
    @pytest.fixture
    def others(self, source, tmp_path):
        for name, leaves in (("a", LEAVES[:8]), ("b", LEAVES[8:16])):
            write_leaves(tmp_path / f"{name}-source", [int(leaf[4:]) for leaf in leaves])
            ingest("fluorcam", tmp_path / f"{name}-source", out=tmp_path / name, tile=32)
        save_photos(source, LEAVES)
        return [tmp_path / "a", tmp_path / "b"]

    def test_each_dataset_counts_and_other_leaves_wait(self, source, out, others):
        typed = [part for other in others for part in ("--splits-from", other)]
        assert run("photos", source, "--out", out, "--leaf-mask", "none", *typed).returncode == 0
        waiting = dict.fromkeys(LEAVES[16:], ("unassigned", -1))
        assert places(out) == places(others[0]) | places(others[1]) | waiting

    def test_a_waiting_leaf_follows_later_though_the_option_is_left_out(self, source, out, others):
        ingest_photos(source, out, splits_from=others)
        more = write_leaves(others[1].with_name("b-source"), range(16, 19))
        ingest("fluorcam", more, out=others[1], tile=32)
        ingest_photos(source, out)
        assert places(others[1]).items() <= places(out).items()
        assert places(out)["leaf19"][0] == "unassigned"
        ingest_photos(source, out, place_unshared=True)
        assert places(out)["leaf19"][0] != "unassigned"

    def test_datasets_that_disagree_are_named(self, source, out, others):
        ingest(
            "fluorcam",
            others[0].with_name("a-source"),
            out=others[1],
            tile=32,
            seed=5,
            resplit=True,
            drop_missing=True,
        )
        with pytest.raises(IngestError, match=r"is in \w+ in .*a but \w+ in .*b"):
            ingest_photos(source, out, splits_from=others)


def test_exclude_takes_capture_ids_and_names_an_idle_pattern(source, out):
    for day in (1, 2):
        for number in range(3):
            write_leaf(source / f"day{day}/leaf{number:02}", 10 * day + number)
    summary = ingest("fluorcam", source, out=out, tile=32, exclude=["day1\\Leaf02", "day3/leaf01"])
    assert (summary.captures, summary.files["excluded"]) == (5, 4)
    assert "day1/leaf02" not in captures(out).index
    assert [item.split()[0] for item in notice(summary, "idle_exclude").items] == ["day3/leaf01"]


def test_out_in_a_folder_of_the_source_hides_nothing(source, out):
    write_leaves(source / "day1", range(2))
    write_leaves(source / "day2", range(2, 4))
    with pytest.raises(UsageError, match="its own folder"):
        ingest("fluorcam", source, out=source / "day1", tile=32)
    for litter in (".lock", ".pm-ingest-output"):
        (source / "day2" / litter).touch()
    assert ingest("fluorcam", source, out=out, tile=32).captures == 4
    assert len(table(out, "files")) == 16


@pytest.mark.parametrize("option", ["out", "sheet", "splits_from"])
def test_an_address_is_no_folder(source, tmp_path, monkeypatch, option):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="is an address"):
        ingest("fluorcam", source, **{option: "s3://bucket/trial"})
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(("folders", "is_offered"), [("03", True), (["day1", "day2"], False)])
def test_no_hint_parts_a_leaf_from_its_other_days(source, out, folders, is_offered):
    save_photos(source, [f"{folder}/{leaf}" for folder in folders for leaf in LEAVES[:4]])
    assert (
        "(?P<sample>.+)" in notice(ingest_photos(source, out), "same_name").message
    ) == is_offered


def test_tables_of_other_trays_do_not_join_the_frame_beside_them(source, out):
    write_leaf(source / "plant")
    for name in ("north", "south"):
        write_table(source / f"{name}.TXT", [100, 200])
    ingest("fluorcam", source, out=out, tile=32)
    assert captures(out).group_id.nunique() == 5
