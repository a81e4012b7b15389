"""Which column of a table names its plants, and which only hold remarks."""

import pytest
from kit import SAMPLES, captures, measured, needs_samples, reasons

from pm_ingest import IngestError, ingest


@pytest.fixture
def read(source, out):
    def write_and_ingest(text, saved_as="utf-8", **options):
        source.mkdir(exist_ok=True)
        (source / "t.csv").write_text(text, saved_as)
        assert not reasons(ingest("fluorcam", source, out=out, **options))
        return {name: measured(out, name, "exported") for name in captures(out).index}

    return write_and_ingest


@pytest.mark.parametrize("sizes", [(100.5, 107.8, 115.1), (1344, 1520, 1611), (40, 71, 93)])
@pytest.mark.parametrize("order", ["{line},{day},{area}", "{area},{day},{line}"])
def test_a_size_is_no_id(read, out, order, sizes):
    rows = zip(("LINE", "p", "p", "q"), ("DAY", 0, 4, 0), ("AREA", *sizes), strict=True)
    lines = [order.format(line=line, day=day, area=area) for line, day, area in rows]
    found = read(f"{lines[0]},QY_max\n" + "".join(f"{line},0.8\n" for line in lines[1:]))
    areas = {name: values["AREA"] for name, values in found.items()}
    assert areas == dict(zip(("t/0/p", "t/4/p", "t/0/q"), sizes, strict=True))
    assert set(captures(out).sample_id) == {"p", "q"}


def test_numbered_areas_are_ids(read):
    assert list(read("Line,Area,QY_max\np,1,0.8\np,2,0.7\n")) == ["t/1", "t/2"]


def test_a_table_of_measurements_alone_asks_for_an_id(read):
    with pytest.raises(IngestError, match="no column names the plants"):
        read("Perimeter,Fo,QY_max\n10.5,40,0.8\n11.5,41,0.7\n")


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,Notes\nQY_max,0.8,0.7,2\nFo,,,checked twice\n",
        ",a,what I saw,b\nQY_max,0.8,torn,0.7\n",
        ",a,b\nQY_max,0.8,0.7,torn\n",
        ",a,b\nQY_max,0.8,0.7\nSeen,torn,2\n",
        "Plant,QY_max\na,0.8,torn\nb,0.7\n",
        "Plant,QY_max,备注\na,0.8,torn, and wet\nb,0.7",
    ],
)
def test_notes_do_not_reject_a_table(read, text):
    assert read(text) == {"t/a": {"QY_max": 0.8}, "t/b": {"QY_max": 0.7}}


def test_notes_do_not_hide_an_unquoted_decimal_comma(read):
    with pytest.raises(IngestError, match="decimal comma"):
        read("Plant,QY_max,Notes\na,0,8,torn\nb,0,7,wet\n")


def test_a_named_encoding(read):
    assert list(read("Plant,QY_max\nдичь,0.8\n", "cp1251", encoding="cp1251")) == ["t/дичь"]


@needs_samples
def test_a_real_trait_table(out):
    import pandas as pd

    ingest("fluorcam", SAMPLES / "trait-table", out=out)
    table = pd.read_csv(SAMPLES / "trait-table/traits.csv")
    assert len(captures(out)) == len(table)
    assert set(captures(out).sample_id) == set(table.LINE)
