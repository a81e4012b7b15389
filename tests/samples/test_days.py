import pytest

from pm_ingest.samples.days import in_time_order, is_day, read_together, same_day

DAYS = (
    "May 3|3 May 2024|03.05.24|2024-05-03_morning|20240503|3-May|Mai 3|5月3日|第3天|第三天|day1|"
    "Day 03|d7|7dpi|dpi_7|7 dai|48hpi|24h|T0|week 2|Tag 3|Monday|May 3rd, 2024|03May24|3. März|"
    "2024年5月3日|5-3-2024|240503|0503|05-03|2024_05|May|2024|wk2|7 days|day one|1st day|TP2|"
    "time point 3|2024-05-03T09-30|20240503_0930|trial_day3|接种后7天|周一|3 de mayo"
)
CLASSES = (
    "0|1|3|5|7|9|10|mild|grade 3|4_phoma|level_2|5-15%|5-15|1-5|26-50|05-15%|healthy|class1|3级|"
    "0_healthy|1_mild|IT4|stage 2|sun|leaf02|tray1|Powdery Mildew|0.5|>50|train|2_dark_spot|"
    "marginal 3|decay 2|S1|R|100|Pm21|"
)


@pytest.mark.parametrize("name", DAYS.split("|"))
def test_days_in_common_spellings(name):
    assert is_day(name)


@pytest.mark.parametrize("name", CLASSES.split("|"))
def test_class_names_are_no_days(name):
    assert not is_day(name)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("3-May", "2024-05-03_morning", True),
        ("2023-05-03", "2024-05-03", False),
        ("2024-05-03T09", "2024-05-04T09", False),
        ("D1 2024-05-03", "D1 2024-05-10", False),
        ("48hpi", "day 2", True),
        ("0.5 dpi", "12h", True),
        ("9 w.a.p.", "9", True),
        ("week 1", "day 1", False),
        ("45415", "May 3", True),
    ],
)
def test_two_spellings_of_one_day(one, other, is_same):
    assert same_day(read_together([one])[one], read_together([other])[other]) == is_same


@pytest.mark.parametrize(
    "days",
    [["d2", "Day 10", "2 weeks"], ["25/3", "7/4", "20/4"], ["2", "10"], ["30 Apr", "May 3"]],
)
def test_days_in_the_order_of_time(days):
    assert in_time_order(reversed(days)) == days


@pytest.mark.parametrize("days", [["03/05/2024", "04/02/2024"], ["day1", "May 3"], ["a", "b"]])
def test_days_whose_order_is_unknown(days):
    assert in_time_order(days) is None
