"""Lines that start with `#` are passed over, unless they are the header or the rows."""

import pytest

from gaswatch.errors import UserError

HEADER, ROWS = "time_s,mq4_1_adc10", ["0,256", "2,512", "4,768"]
VALUES = [0.25, 0.5, 0.75]
COMMENTS = [
    "# peak 900",
    "# peak,900",
    "#3,900",
    "# peak=900,",
    "# done!,",
    "#,,,",
    "########,",
    '"# peak, at 3: 900",',
    '"# an open quote,',
    "# peak;900;;",
    "  # peak\t900",
    ",# peak 900",
    "# time_s,mq4_1_v",
]


def values(read, lines, **options):
    return [row.frame.values[0] for row in read("\n".join(lines) + "\n", **options)]


@pytest.mark.parametrize("comment", COMMENTS)
@pytest.mark.parametrize("place", range(5))
@pytest.mark.parametrize("mark", ",;")
def test_comments_are_passed_over_anywhere(read, comment, place, mark):
    lines = [HEADER, *ROWS]
    lines[place:place] = [comment] * 3
    assert values(read, [line.replace(",", mark) for line in lines]) == VALUES
    assert "skipped" not in read.notes


def test_comments_far_down_are_passed_over_and_counted(read):
    rows = [f"{second},256" for second in range(300)]
    assert values(read, [HEADER, *rows, *COMMENTS, "300,512"]) == [0.25] * 300 + [0.5]
    assert f"passed over {len(COMMENTS)} lines" in read.notes


@pytest.mark.parametrize(
    ("lines", "column"),
    [
        (["256", "# 900", "512", "768"], "1"),
        (["a,256", "# peak,900", "b,512", "c,768"], "2"),
        (["MQ4: 256", "# peak MQ4: 900,", "MQ4: 512", "MQ4: 768"], "MQ4"),
        (["n,MQ4", "# a,b", "1,256", "2,512", "3,768"], "MQ4"),
        (["# n,MQ4", "1,256", "2,512", "3,768"], "MQ4"),
        (["#,MQ4", "1,256", "2,512", "3,768"], "MQ4"),
        (["#1 MQ4: 256", "#2 MQ4: 512", "#3 MQ4: 768"], "MQ4"),
        (["Ready", "#MQ4=256", "#MQ4=512", "#MQ4=768"], "MQ4"),
        (["trial,MQ4", "air,256", "air,512", "# peak,900", "#2,768"], "MQ4"),
        ([f"10:00:0{n}.000 -> {it}" for n, it in enumerate([256, "# 900", 512, 768])], "1"),
    ],
)
def test_no_comment_is_taken_for_a_row_and_no_row_for_a_comment(read, lines, column):
    assert values(read, lines, mapping={column: "mq4_1_adc10"}, interval_s=2) == VALUES


def test_numpys_header_is_a_comment(read):
    assert values(read, ["# run 3", f"# {HEADER}", *ROWS]) == VALUES


def test_a_comment_in_an_export_is_no_entity(read):
    rows = [f"sensor.a,{256 * n},2026-05-01T10:00:0{n}Z" for n in (1, 2, 3)]
    lines = ["entity_id,state,last_changed", *rows, "# peak,900,"]
    assert values(read, lines, mapping={"sensor.a": "mq4_1_adc10"}) == VALUES
    assert not read.notes.count("ignored")


@pytest.mark.parametrize("lost", ["#VALUE!", "#NAME?", "#N/A", "########"])
def test_rows_whose_time_a_spreadsheet_has_lost_are_no_comments(read, lost):
    with pytest.raises(UserError, match="rows before it are bad too"):
        values(read, [HEADER, *ROWS, *[f"{lost},900"] * 3])
