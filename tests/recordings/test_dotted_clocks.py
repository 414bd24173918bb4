"""Times such as `12.00.00` are read, and dates and decimal numbers are not taken for them."""

from datetime import UTC, datetime

import pytest

from gaswatch.errors import UserError

START = datetime(2025, 5, 14, 13, 5, tzinfo=UTC).timestamp()


def log(times, titles="time"):
    return "".join(f"{it};{'mq4_1_v' if it is titles else 1}\n" for it in [titles, *times])


@pytest.mark.parametrize(
    "form",
    [
        "14.05.2025 13.{}.00",
        "14.05.25 13.{}.00",
        "14.5.2025 13.{}",
        "14.5.2025 klo 13.{}.00",
        "14/05/2025, 13.{}.00,000",
        "5/14/2025 1.{}.00 PM",
        "2025-05-14 13.{}.00.000",
        "2025-05-14 13.{}",
        "2025-05-14T15.{}.00+02:00",
        "14 May 2025 13.{}.00",
        "13.{}.00 14.05.2025",
        "14.05.25 13:{}:00",
        "14.05.25 13:{}",
        "13:{} 14.05.25",
        "14.05.25;13.{}.00",
        "14.05.2025 0.00.00;13.{}.00",
    ],
)
def test_a_time_beside_its_date(read, form):
    titles = "date;time" if ";" in form else "time"
    rows = read(log(map(form.format, ["05", "06"]), titles))
    assert [row.wall_time for row in rows] == [START, START + 60]


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        ("12.00.00 12.00.02", 2),
        ("9.59.59 10.00.01", 2),
        ("23.59.59 00.00.01", 2),
        ("12.00.00,25 12.00.02,75", 2.5),
        ("14.05.25 14.05.27", 2),
        ("12.00.00 12.91.01 12.00.02", 2),
        ("12.05.00 12.06.00", 60),
        ("14.12.25 14.13.25", 60),
    ],
)
def test_a_time_alone(read, times, seconds):
    assert [row.frame.time_s for row in read(log(times.split()))] == [0, seconds]


def test_a_serial_monitors_time(read):
    rows = read("12.00.00 -> A0: 9\n12.00.02 -> A0: 9\n", mapping={"A0": "mq4_1_adc10"})
    assert [row.frame.time_s for row in rows] == [0, 2]


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ("14.05.25 15.05.25 16.05.25", "could be a date or a time of day"),
        ("14.05.25 14.05.25", "could be a date or a time of day"),
        ("20.12.25 03.01.26", "could be a date or a time of day"),
        ("14.05.2025 15.05.2025", "is not a date and time"),
        ("12.30 12.45", "is a number"),
        ("1.200.000 1.202.000", "is not a date and time"),
    ],
)
def test_dates_and_numbers_are_not_taken_for_times(read, times, cause):
    with pytest.raises(UserError, match=cause):
        read(log(times.split()))
