import struct
import subprocess
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from garosu.captures import images
from garosu.captures.formats import MAX_IMAGE_BYTES, opened
from garosu.captures.images import open_picture
from garosu.captures.query_picture import QueryPicture
from garosu.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

FORMATS = ["JPEG", "MPO", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF"]
SCENE = np.random.default_rng(0).integers(0, 256, (2, 3, 3), np.uint8).repeat(32, 0).repeat(32, 1)


def encode(image, kind, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    file = BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(file, **options)
    elif kind == "MPO":
        image.save(file, kind, save_all=True, append_images=[ImageOps.invert(image)], **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


def difference(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(int) - other).mean()


def png_claiming(width, height):
    data = encode(SCENE, "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_picture(kind):
    picture = open_picture(encode(SCENE, kind))
    assert picture.size == (96, 64)
    assert difference(picture.rgb(96), SCENE) < 6
    assert difference(picture.gray(96), SCENE @ [0.299, 0.587, 0.114]) < 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(kind, orientation):
    stored = {
        1: SCENE,
        2: SCENE[:, ::-1],
        3: SCENE[::-1, ::-1],
        4: SCENE[::-1],
        5: SCENE.swapaxes(0, 1),
        6: np.rot90(SCENE),
        7: SCENE[::-1, ::-1].swapaxes(0, 1),
        8: np.rot90(SCENE, -1),
    }[orientation]
    image = Image.fromarray(stored)
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture = open_picture(encode(image, kind, exif=exif.tobytes()))
    assert picture.size == picture.original().size == (96, 64)
    assert difference(picture.rgb(24), SCENE[::4, ::4]) < 8


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_the_longest_side_is_exactly_the_one_asked_for(kind):
    rng = np.random.default_rng(1)
    for width, height, side in [(1, 1, 9), (900, 1, 30), (2, 900, 1), *rng.integers(1, 400, (40, 3))]:
        picture = open_picture(encode(Image.new("RGB", (width, height)), kind))
        gray, rgb = picture.gray(side), picture.rgb(side)
        assert max(gray.shape) == side
        assert abs(min(gray.shape) - min(width, height) * side / max(width, height)) < 1
        assert rgb.shape == (*gray.shape, 3)
        assert all(a.dtype == np.uint8 and a.flags.c_contiguous and a.flags.writeable for a in (gray, rgb))


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("side", [37, 110, 250, 333])
def test_fine_stripes_turn_gray_when_shrunk(kind, side):
    stripes = np.tile(np.array([0, 255], np.uint8), (200, 500))
    assert open_picture(encode(stripes, kind)).gray(side).std() < 45  # 74 for bilinear alone


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_what_is_under_transparent_pixels_stays_hidden(mode):
    image = Image.new(mode, (8, 8))
    data = encode(image, "PNG", **({"transparency": 0} if mode == "P" else {}))
    assert (open_picture(data).gray(8) == 255).all()


@pytest.mark.parametrize(
    ("kind", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2"), ("TIFF", "f4")]
)
def test_deep_pixels_are_scaled_and_not_clipped(kind, dtype):
    ramp = np.tile(np.arange(256), (4, 1))
    assert difference(open_picture(encode((ramp * 257).astype(dtype), kind)).gray(256), ramp) <= 1


@pytest.mark.parametrize(("kind", "mode"), [("JPEG", "CMYK"), ("TIFF", "CMYK"), ("TIFF", "LAB")])
def test_print_colours_are_converted(kind, mode):
    picture = open_picture(encode(Image.fromarray(SCENE).convert(mode), kind))
    assert difference(picture.rgb(96), SCENE) < 6
    assert picture.gray(96).shape == (64, 96)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"<html>404</html>", "not an image"),
        (encode(SCENE, "PPM"), "not an image"),
        (png_claiming(20_000, 20_000), "20000 x 20000 pixels; the limit is 250,000,000"),
    ],
    ids=["missing", "empty", "text", "other format", "huge"],
)
def test_an_unusable_file_is_named_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "photo.jpg"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=rf"photo\.jpg: .*{cause}"):
        open_picture(path)


def test_a_folder_is_not_a_picture(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        open_picture(tmp_path)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "video.jpg").open("wb") as sparse:
        sparse.truncate(MAX_IMAGE_BYTES + 1)
    with pytest.raises(InputError, match="1,000,000,001 bytes"):
        open_picture(tmp_path / "video.jpg")


@pytest.mark.parametrize("kind", [kind for kind in FORMATS if kind != "MPO"])
def test_a_truncated_file_is_an_error_wherever_it_ends(kind):
    data = encode(np.random.default_rng(2).integers(0, 256, (64, 96, 3), np.uint8), kind)
    for share in (0.01, 0.1, 0.5, 0.9):
        with pytest.raises(InputError, match=r"upload: .* truncated"):
            open_picture(data[: int(len(data) * share)], "upload").gray(48)


def test_a_heic_that_lacks_its_last_tiles_is_an_error():
    noise = np.random.default_rng(3).integers(0, 256, (128, 128, 3), np.uint8)
    data = encode(noise, "HEIF", tile_size=64)
    assert open_picture(data).gray(64).shape == (64, 64)
    with pytest.raises(InputError, match="100 bytes are missing"):
        open_picture(data[:-100]).gray(64)


def test_the_largest_phone_photos_open_without_changing_pillows_own_limit():
    data = png_claiming(16_320, 12_240)
    assert open_picture(data).size == (16_320, 12_240)
    with pytest.raises(Image.DecompressionBombError):
        Image.open(BytesIO(data))


def test_threads_share_a_picture_and_leave_the_warning_filters_alone():
    picture = open_picture(encode(SCENE, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\0\0"))
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(picture.gray, [24, 96] * 50))
    assert all(np.array_equal(result, picture.gray(result.shape[1])) for result in results)
    assert warnings.filters == filters


def test_a_jpeg_does_not_load_the_heic_decoder():
    program = (
        "import sys; from garosu.captures.images import open_picture;"
        "open_picture(sys.stdin.buffer.read()).gray(8); sys.exit('pillow_heif' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], input=encode(SCENE, "JPEG"), check=True)


def test_real_photos_are_read_upright(real_data):
    pictures = {path.name: open_picture(path).rgb(160) for path in (real_data / "photos").iterdir()}
    assert all(pixels.std() > 20 for pixels in pictures.values())
    for orientation in (3, 5, 6, 8):
        assert difference(pictures[f"Landscape_{orientation}.jpg"], pictures["Landscape_1.jpg"]) < 5
    assert pictures["gps-null-island.jpg"].shape == (160, 120, 3)
    assert pictures["IMG_5195.HEIC"].shape == (160, 124, 3)
    assert pictures["cmyk.jpg"][0, 0].min() > 240
    with pytest.raises(InputError, match="truncated"):
        open_picture((real_data / "photos/IMG_5195.HEIC").read_bytes()[:500_000])


@pytest.mark.parametrize(("kind", "decodings"), [("HEIF", 1), ("PNG", 1), ("JPEG", 2)])
def test_a_query_is_not_decoded_again_for_each_stage(kind, decodings, monkeypatch):
    picture, decoded = open_picture(encode(SCENE.repeat(8, 0).repeat(8, 1), kind)), []

    def stages(photo):
        return [photo.gray(192), photo.rgb(96), photo.gray(192)]

    expected, in_another_order = stages(picture), QueryPicture.of(picture, 192).rgb(96)
    monkeypatch.setattr(images, "opened", lambda *file: decoded.append(file) or opened(*file))
    found = stages(QueryPicture.of(picture, 192))
    assert len(decoded) == decodings
    assert max(map(difference, found, expected)) < 1
    assert np.array_equal(found[1], in_another_order)
