import numpy as np
import pytest
from kit import write_leaf

from pm_ingest import DatasetError, UsageError, ingest, open_dataset


def build(source, out, **options):
    for number in range(5):
        write_leaf(source / f"leaf{number}", number, Fo=2000 + 100 * number)
    return ingest("fluorcam", source, out=out, **{"tile": 32, "split": "1"} | options)


def order(batches):
    return [pair for b in batches for pair in zip(b["capture_id"], b["col"], strict=True)]


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("augment", [None, "geometric"])
def test_batches_hold_what_indexing_gives(source, out, compress, augment):
    build(source, out, compress=compress)
    view = open_dataset(out, "train", augment=augment)
    view.set_epoch(3)
    tiles = {(tile["capture_id"], tile["col"]): tile for tile in view}
    batches = list(view.batches(4, shuffle=True))
    assert [len(batch["image"]) for batch in batches] == [4, 4, 4, 3]
    assert sorted(order(batches)) == sorted(tiles)
    for key in view[0]:
        expected = np.array([tiles[place][key] for place in order(batches)])
        np.testing.assert_array_equal(
            np.concatenate([b[key] for b in batches]), expected, strict=True
        )


def test_the_order_follows_seed_and_epoch(source, out):
    build(source, out)
    view = open_dataset(out, "train")
    assert order(view.batches(4)) == [(tile["capture_id"], tile["col"]) for tile in view]
    first = order(view.batches(4, True, 1))
    assert order(view.batches(4, True, 2)) != first == order(view.batches(7, True, 1))
    view.set_epoch(1)
    assert order(view.batches(4, True, 1)) != first
    assert not list(open_dataset(out, "test").batches(4))


def test_what_cannot_be_stacked_is_refused(source, out):
    write_leaf(source / "wide", 9, shape=(64, 128))
    build(source, out, tile=0)
    view = open_dataset(out, "train")
    assert len(list(view.batches(1))) == 6
    with pytest.raises(UsageError, match="differ in size"):
        list(view.batches(6))
    with pytest.raises(UsageError, match="1 or more"):
        view.batches(0)
    next(out.glob("shards/*/*")).write_bytes(b"cut short")
    with pytest.raises(DatasetError, match="damaged"):
        list(view.batches(1))


def test_notebooks_show_users_text_as_text(source, out, tmp_path):
    (tmp_path / "s.csv").write_text("sample,label\nleaf0,<script>x</script>\nleaf1,b\n")
    summary = build(source, out, sheet=tmp_path / "s.csv")
    for shown in (summary, open_dataset(out, "all")):
        assert "&lt;script&gt;x" in shown._repr_html_()
        assert "<script>" not in shown._repr_html_()
        assert summary.fingerprint in shown._repr_html_()


def test_show_draws_the_mask(source, out):
    build(source, out)
    view = open_dataset(out, "train")
    is_leaf_colour = (np.asarray(view.show(0)) == (0x00, 0xE5, 0xFF)).all(axis=2)
    assert is_leaf_colour.sum() / 256**2 == pytest.approx(view[0]["mask"].mean(), abs=0.01)
