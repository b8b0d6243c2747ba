from datetime import UTC, datetime
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

from garosu.captures.images import open_picture
from garosu.captures.metadata import Metadata
from garosu.geo import Position

pytestmark = pytest.mark.filterwarnings("error")

UNSET = IFDRational(0, 0)


def fix(lat=(33, 30, 0), lon=(70, 15, 0), north="S", east="W"):
    return {GPS.GPSLatitudeRef: north, GPS.GPSLatitude: lat, GPS.GPSLongitudeRef: east, GPS.GPSLongitude: lon}


def exif_of(gps=(), photo=(), make="Phone"):
    exif = Image.Exif()
    exif[Base.Make] = make
    exif[IFD.GPSInfo], exif[IFD.Exif] = dict(gps), dict(photo)
    return exif.tobytes()


def xmp_of(**gpano):
    attributes = " ".join(f'GPano:{name}="{value}"' for name, value in gpano.items())
    return f"<rdf:Description {attributes}/>".encode()


def tagged(kind="JPEG", **options):
    file = BytesIO()
    Image.new("RGB", (16, 8), "gray").save(file, kind, **options)
    return file.getvalue()


def read(**options):
    return open_picture(tagged(**options)).metadata


def test_an_untagged_image_has_no_metadata():
    assert read() == Metadata()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_south_and_west_are_negative_in_every_format(kind):
    assert read(kind=kind, exif=exif_of(fix())).position == Position(-33.5, -70.25)


@pytest.mark.parametrize(
    ("gps", "position"),
    [
        (fix(lat=(48, 30, UNSET), lon=(21, 15, UNSET), north="N", east="E"), Position(48.5, 21.25)),
        (fix(lon=(0, 0, 0)), Position(-33.5, 0)),
        (fix(lat=(UNSET, UNSET, UNSET)), None),
        (fix(lat=(0, 0, 0), lon=(0, 0, 0)), None),
        (fix(lat=(95, 0, 0)), None),
        ({GPS.GPSLatitude: (1, 2, 3)}, None),
    ],
)
def test_placeholders_are_not_positions(gps, position):
    assert read(exif=exif_of(gps)).position == position


def test_gpano_gives_the_pose_and_outranks_the_compass():
    xmp = xmp_of(PoseHeadingDegrees=-10, PosePitchDegrees=-7.5, PoseRollDegrees=2)
    found = read(xmp=xmp, exif=exif_of({GPS.GPSImgDirection: 90}))
    assert (found.heading_deg, found.pitch_deg, found.roll_deg) == (350, -7.5, 2)


def test_gpano_may_be_written_as_elements():
    assert read(xmp=b"<GPano:PoseHeadingDegrees>12.5</GPano:PoseHeadingDegrees>\n").heading_deg == 12.5


@pytest.mark.parametrize(
    ("make", "pose", "compass", "heading"),
    [
        ("GoPro", 0, UNSET, None),
        ("GoPro", 0, 80, 80),
        ("GoPro", 45, UNSET, 45),
        ("Ricoh", 0, UNSET, 0),
        ("Ricoh", "nan", 80, 80),
    ],
)
def test_zero_is_a_heading_unless_a_gopro_wrote_it(make, pose, compass, heading):
    exif = exif_of({GPS.GPSImgDirection: compass}, make=make)
    assert read(exif=exif, xmp=xmp_of(PoseHeadingDegrees=pose)).heading_deg == heading


@pytest.mark.parametrize(
    ("offset", "gps_date", "hour_utc"),
    [("+09:00", "2026:03:31", 5), ("   :  ", "2026:03:31", 7), ("", "1970:01:01", 14), ("", "", 14)],
)
def test_a_time_with_a_known_zone_is_preferred(offset, gps_date, hour_utc):
    photo = {Base.DateTimeOriginal: "2026:03:31 14:05:00", Base.OffsetTimeOriginal: offset}
    gps = {GPS.GPSDateStamp: gps_date, GPS.GPSTimeStamp: (7, 5, 0)}
    assert read(exif=exif_of(gps, photo)).captured_at == datetime(2026, 3, 31, hour_utc, 5, tzinfo=UTC)


def test_an_unset_clock_costs_nothing_else():
    found = read(exif=exif_of(fix(), {Base.DateTimeOriginal: "0000:00:00 00:00:00"}))
    assert found == Metadata(position=Position(-33.5, -70.25))


@pytest.mark.parametrize(
    ("area", "crop"),
    [
        ((1000, 500, 2000, 1000), (0.25, 0.25, 0.5, 0.5)),
        ((0, 0, 4000, 2000), None),
        ((0, 1500, 4000, 1000), None),
        ((0, 0, 0, 0), None),
    ],
)
def test_a_partial_sphere_is_given_in_fractions_whatever_the_images_size(area, crop):
    names = ("Left", "Top", "ImageWidth", "ImageHeight")
    tags = {f"CroppedArea{name}Pixels": value for name, value in zip(names, area, strict=True)}
    assert read(xmp=xmp_of(FullPanoWidthPixels=4000, FullPanoHeightPixels=2000, **tags)).crop == crop


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "AVIF"])
def test_scrambled_tags_never_cost_the_picture(kind):
    rng = np.random.default_rng(0)
    exif = exif_of(fix(), {Base.DateTimeOriginal: "2026:03:31 14:05:00"})
    xmp = xmp_of(PoseHeadingDegrees=10, FullPanoWidthPixels=4000)
    intact = tagged(kind, exif=exif, xmp=xmp)
    places = [intact.index(tags) + offset for tags in (exif[6:], xmp) for offset in range(len(tags))]
    for _ in range(150):
        data = np.frombuffer(intact, np.uint8).copy()
        data[rng.choice(places, 8)] = rng.integers(0, 256, 8)
        picture = open_picture(data.tobytes())
        assert abs(picture.gray(16).mean() - 128) < 3
        assert isinstance(picture.metadata, Metadata)


def test_real_photos_give_their_positions(real_data):
    expected = {
        "DSCN0010.jpg": (43.4674, 11.8851),
        "HMD_Nokia_8.3_5G.jpg": (60.1467, 24.9068),
        "IMG_5195.HEIC": (39.0513, -94.2888),
        "gps-zero-over-zero.jpg": (48.8887, 21.0433),
        "htc-desire.webp": (45.5007, 9.1103),
    }
    for path in (real_data / "photos").iterdir():
        found = open_picture(path).metadata.position
        assert (found and (round(found.lat, 4), round(found.lon, 4))) == expected.get(path.name)


def test_real_panoramas_give_their_poses(real_data):
    found = {path.stem: open_picture(path).metadata for path in real_data.glob("panoramas/cameras/*.jpg")}
    assert found["gopro-max"].heading_deg is None
    assert found["lyon_1_1"].heading_deg == pytest.approx(127.6)
    assert found["stra_1_1"].captured_at == datetime(2021, 7, 28, 17, 58, 1, tzinfo=UTC)
    assert found["stest"].crop == (0, 480 / 2048, 1, 1380 / 2048)


@pytest.mark.parametrize(("written", "read"), [(26, 26), (0, None)])
def test_a_focal_length_of_zero_is_unknown(written, read):
    content = tagged(exif=exif_of(photo={Base.FocalLengthIn35mmFilm: written}))
    assert open_picture(content).metadata.focal_35mm == read
