"""The name of this computer's time zone. Without one, Prefect would read a cron schedule in UTC."""

import datetime
import os
import time
import zoneinfo
from contextlib import suppress

from tzlocal import get_localzone_name

from pm_ingest.errors import UsageError

_HOUR = 3600
_YEAR = 366 * 24 * _HOUR


def local_zone_name() -> str:
    """Prefect takes only names such as Asia/Shanghai, but TZ may be a rule, such as CST-8."""
    setting = os.environ.get("TZ", "").removeprefix(":")
    names = zoneinfo.available_timezones() - {"localtime", "Factory"}
    if setting in names:
        return setting
    if not setting:
        with suppress(LookupError, ValueError):
            if name := get_localzone_name():
                return name
    is_rule = any(character.isdigit() for character in setting)
    if is_rule or not setting or os.path.isfile(setting):  # noqa: PTH113 (it may be no path)
        # Etc/ zones first, since no government will change them.
        for name in sorted(names, key=lambda name: (not name.startswith("Etc/"), name)):
            if _keeps_local_time(zoneinfo.ZoneInfo(name)):
                return name
    raise UsageError(
        f"this computer's time zone is unclear (TZ={setting}); name it, as in TZ=Asia/Shanghai"
    )


def _keeps_local_time(zone: zoneinfo.ZoneInfo) -> bool:
    """Whether clocks in `zone` agree with this computer's at every hour of the coming year."""
    now = int(time.time())
    return all(
        datetime.datetime.fromtimestamp(moment, zone).replace(tzinfo=None)
        == datetime.datetime.fromtimestamp(moment)
        for moment in range(now, now + _YEAR, _HOUR)
    )
