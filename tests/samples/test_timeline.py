"""Times as people write them, and the summaries of a progress curve."""

import pytest

from pm_ingest import IngestError
from pm_ingest.samples.progress import Curve
from pm_ingest.samples.timeline import days_of


@pytest.mark.parametrize(
    ("times", "since_first"),
    [
        (["3", "7", "10.5"], [0, 4, 7.5]),
        (["day3", "Day 10", "14 dpi"], [0, 7, 11]),
        (["24hpi", "60 hpi"], [0, 1.5]),
        (["2026-02-27", "2026-03-02"], [0, 3]),
        (["2026-05-03 06:00:00", "2026-05-03 18:00:00"], [0, 0.5]),
        (["20240227", "20240302"], [0, 4]),
        (["03.05.26", "10.05.26"], [0, 7]),
        (["5/25/2026", "6/1/2026"], [0, 7]),
        (["May 3", "10 May", "5月17日"], [0, 7, 14]),
        (["28 Dec", "4 Jan"], [0, 7]),
    ],
)
def test_times_become_days(times, since_first):
    days, _ = days_of(times)
    assert [days[time] - days[times[0]] for time in times] == pytest.approx(since_first)


@pytest.mark.parametrize(
    ("times", "cause"),
    [(["3", "heading"], "heading"), (["1/2/2026", "6/7/2026", "3/11/2026"], "two ways")],
)
def test_other_times_are_refused(times, cause):
    with pytest.raises(IngestError, match=cause):
        days_of(times)


def test_areas_by_hand():
    curve = Curve.of([(7, 30), (0, 0), (3, 8), (3, 12)])
    assert curve.area() == 3 * (0 + 10) / 2 + 4 * (10 + 30) / 2
    assert curve.area_under_stairs() == 95 + (0 + 30) / 2 * 3.5
    assert (curve.first_above(0), curve.first_above(30)) == (3, None)
    assert Curve.of([(1, 5)]).area() is None
