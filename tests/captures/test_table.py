import csv
from datetime import UTC, datetime

import numpy as np
import pytest

from garosu.captures.capture import Capture
from garosu.captures.gather import GatherOptions, gather, parse_date
from garosu.captures.table import read_table
from garosu.errors import InputError
from garosu.geo import Position

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "image,building_id,lat,lon,captured_at\na.jpg,Café 1,37.5,-127.25,2026-03-01\nb.jpg,,,,2026-03-25\n"
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return gather([tmp_path / "t.csv"], GatherOptions(**options))

    return read


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
    "quoted decimal commas": CLEAN.replace("37.5", '"37,5"'),
    "mark and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "padded": CLEAN.replace("Café 1", '"Café 1"').replace(",", " , "),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "other headers": "File Name,BUILDING ID,Latitude (deg),lng,Date\n" + FIRST + SECOND,
    "titles": "sep=,\nPhoto list; spring\nDate,2026-04-01\n\n" + CLEAN,
    "empty rows": HEADER + "\n" + FIRST + ",,,,\n# checked\n" + SECOND + "\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "joined files": HEADER + FIRST + HEADER + SECOND,
    "repeated row": CLEAN + FIRST,
    "blanks spelled out": CLEAN.replace(",,,,", ",NULL,NaN,N/A,"),
    "null island": CLEAN.replace(",,,,", ",,0,0.0,"),
    "hemispheres": CLEAN.replace("37.5,-127.25", "37°30'N,127 deg 15' 0.0\" W"),
    "typographic minus": CLEAN.replace("-127", "\u2212127"),
    "day first": CLEAN.replace("2026-03-01", "01.03.2026").replace("2026-03-25", "25.03.2026"),
    "month first": CLEAN.replace("2026-03-01", "3/1/2026").replace("2026-03-25", "3/25/2026"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_means_the_same_however_it_was_saved(read, tmp_path, form):
    first, second = (datetime(2026, 3, day, tzinfo=UTC) for day in (1, 25))
    assert read(SAVED_AS[form]) == [
        Capture(tmp_path / "a.jpg", "Café 1", position=Position(37.5, -127.25), captured_at=first),
        Capture(tmp_path / "b.jpg", captured_at=second),
    ]


@pytest.mark.parametrize("separator", ",;\t|")
def test_any_text_survives_a_spreadsheets_quoting(tmp_path, separator):
    rng = np.random.default_rng(0)
    labels = ["x" + "".join(rng.choice(list(",;\t|\"' \n가a"), 6)) + "x" for _ in range(500)]
    with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [("building_id", "image"), *((x, "a") for x in labels)]
        )
    assert [row.cells["building_id"] for row in read_table(tmp_path / "t.csv", {}).rows] == labels


@pytest.mark.parametrize(
    "text",
    [
        "image\na b.jpg\n",
        "Photo list\nimage\na b.jpg\n",
        "Panorama\nimage,note\na b.jpg,x\n",
        "image,kind,shows\na b.jpg,photo,building\n",
        'image  lat  lon\n"a b.jpg"  1  2\n',
    ],
)
def test_the_header_is_told_from_titles_and_data(read, text):
    assert [capture.image.name for capture in read(text)] == ["a b.jpg"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,lat,lon\n\na.jpg,north,3\n", 'line 3: lat "north" is not a number'),
        ("image,heading\na.jpg,inf\n", 'line 2: heading "inf" is not a number'),
        ("image,lat,lon\na.jpg,127,37\n", 'line 2: lat "127" is not within ±90'),
        ("image,lat,lon\na.jpg,37,\n", "line 2: lat without lon"),
        ("image,lat\na.jpg,37\n", "line 1: the columns lat and lon go together"),
        ("image,lat,lon\na.jpg,37,5,127,2\n", "line 2: 5 cells under 3 headers"),
        ("id,image\np,a.jpg\np,b.jpg\n", 'line 3: the id "p" is also at .*line 2'),
        ("image,date\na.jpg,01/02/2026\n", 'line 2: date "01/02/2026": ambiguous date'),
        ("image,date\na,13/1/2026\nb,1/13/2026\nc,1/2/2026\n", "line 4: .*ambiguous date"),
        ("image,lat;lon\na.jpg,1;2\n", "line 1: ambiguous separator"),
        ("image,building_id\na.jpg;b1\n", "line 2: ambiguous separator"),
        ("picture,lat,lon\na.jpg,1,2\n", "line 1: no image column among: picture, lat, lon"),
        ("a.jpg,b1\n", "no image column"),
        ('image,building_id\na.jpg,"b1', "line 2: a quote is not closed"),
        ('image,building_id\na.jpg,"b1\nb.jpg,"b2"\n', "line 2: a quote is not closed"),
        ("file,path\na.jpg,b.jpg\n", 'line 1: "file" and "path" could each be image'),
        ("image,building_id\n,b1\n", "line 2: the row names no image"),
        ("image,building_id\na.jpg,3.631E+14\n", "line 2: .*rounded by a spreadsheet"),
        ('image,building_id\na.jpg,"b1\nb.jpg,b2\n', "line 2: a quote is not closed"),
        (CLEAN.encode("cp1252"), "line 2: not UTF-8"),
        (CLEAN.encode("utf-16-le").replace(b"\xe9", b"e"), "NUL bytes"),
        (HEADER, "no rows"),
        ("", "empty"),
    ],
)
def test_a_malformed_table_is_named_with_its_line_and_cause(read, text, message):
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        read(text)


def test_a_table_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("garosu.captures.table.MAX_ROWS", 1)
    with pytest.raises(InputError, match="more rows than the limit of 1"):
        read(CLEAN)


def test_columns_can_be_named_or_left_out(read):
    columns = {"image": "bild", "heading": "Roll", "captured_at": ""}
    (capture,) = read("Bild,Roll,heading,date\na.jpg,10,20,soon\n", columns=columns)
    assert (capture.image.name, capture.heading_deg, capture.roll_deg) == ("a.jpg", 10, None)
    with pytest.raises(InputError, match='line 1: no column is called "yaw"'):
        read(CLEAN, columns={"heading": "yaw"})
    with pytest.raises(InputError, match="--column yaw: unknown column"):
        read(CLEAN, columns={"yaw": "heading"})


def test_units_in_headers_are_converted(read):
    (capture,) = read("image,heading [gon],pitch_rad,z (ft)\na.jpg,-100,0.1,10\n", altitude_column="z")
    assert (capture.heading_deg, capture.pitch_deg, capture.altitude_m) == pytest.approx(
        (270, 5.729578, 3.048)
    )


def test_an_altitude_is_read_only_when_its_column_is_named(read):
    text = "image,alt\na.jpg,47.5\nb.jpg,\n"
    assert [capture.altitude_m for capture in read(text)] == [None, None]
    found = read(text, altitude_column="alt", altitude_offset_m=-43)
    assert [capture.altitude_m for capture in found] == [4.5, None]


@pytest.mark.parametrize(
    ("lat", "alt", "metres"),
    [
        ("46,5", "1,234", 1.234),
        ("46.5", "1.234", 1.234),
        ("46.5", "1,234.5", 1234.5),
        ("46,5", "1 234,5 m", 1234.5),
        ("46.5", "1,234", None),
        ("46,5", "1.234", None),
    ],
)
def test_a_mark_that_may_group_thousands_is_not_guessed(read, lat, alt, metres):
    text = f"image;lat;lon;alt\na.jpg;{lat};8;{alt}\n"
    if metres is None:
        with pytest.raises(InputError, match="ambiguous"):
            read(text, altitude_column="alt")
    else:
        assert read(text, altitude_column="alt")[0].altitude_m == metres


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-25T14:05:00Z",
        "2026-03-25 23:05+09:00",
        "2026-03-25 23:05 GMT+9",
        "2026:03:25 14:05:00",
        "2026/3/25 14:05",
        "2026년 3월 25일 14:05",
        "25.03.2026 14:05 UTC",
        "3/25/2026 2:05 PM",
        "25 March 2026, 14:05",
        "Wed, 25 Mar 2026 09:05:00 -0500",
        "20260325140500",
        "1774447500",
        "1774447500000",
    ],
)
def test_every_spelling_of_a_time_gives_the_same_instant(text):
    assert parse_date(text) == datetime(2026, 3, 25, 14, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        *("", "soon", "2026", "March 2026", "14:05", "45352", "260301", "2026-02-30", "2026-25-03"),
        *("01/02/2026", "Mon 01/02/2026", "25/03/26", "2026-03-25 14:05 CST"),
    ],
)
def test_a_date_is_never_guessed(text):
    with pytest.raises(InputError, match="year-month-day"):
        parse_date(text)
