"""A cron schedule keeps this computer's time, however TZ spells it."""

import datetime
import os
import time
from zoneinfo import ZoneInfo

import pytest

from pm_ingest import UsageError
from pm_ingest.flows.time_zone import local_zone_name

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows reads TZ only at the start")


@pytest.fixture
def set_tz(monkeypatch):
    with monkeypatch.context() as patch:
        yield lambda setting: (patch.setenv("TZ", setting), time.tzset())
    time.tzset()


@pytest.mark.parametrize(
    ("setting", "january", "july"),
    [
        ("CST-8", 8, 8),
        ("<+08>-08:00", 8, 8),
        ("UTC+3", -3, -3),  # the sign of a rule is that of the way to UTC
        ("IST-5:30", 5.5, 5.5),
        ("CET-1CEST,M3.5.0,M10.5.0/3", 1, 2),
        (":Asia/Shanghai", 8, 8),
        ("UTC", 0, 0),
    ],
)
def test_the_zone_has_the_setting_s_hours(set_tz, setting, january, july):
    set_tz(setting)
    zone, year = ZoneInfo(local_zone_name()), datetime.date.today().year + 1
    offsets = [zone.utcoffset(datetime.datetime(year, month, 15)) for month in (1, 7)]
    assert [offset / datetime.timedelta(hours=1) for offset in offsets] == [january, july]


@pytest.mark.parametrize("setting", ["Asia/Beijing", "ABC-7:13"])
def test_a_zone_that_is_none_is_refused(set_tz, setting):
    set_tz(setting)
    with pytest.raises(UsageError, match="TZ=Asia/Shanghai"):
        local_zone_name()
