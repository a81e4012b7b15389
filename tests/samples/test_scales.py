import pytest

from pm_ingest.samples.scales import label_of


@pytest.mark.parametrize(
    ("scale", "labels"),
    [
        ("three-level", {0: "healthy", 4.99: "healthy", 5: "mild", 30: "mild", 30.01: "moderate"}),
        ("gbt-17980", {0: "0", 0.01: "1", 5: "1", 5.01: "3", 15: "3", 25: "5", 50: "7", 51: "9"}),
    ],
)
def test_boundaries(scale, labels):
    assert {severity: label_of(severity, scale) for severity in labels} == labels
