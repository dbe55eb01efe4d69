import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from scipy.ndimage import gaussian_filter

from pcadenoise import io
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import png_chunks

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
ORIENTATION, MODEL, EXIF, ISO = 274, 272, 34665, 34855


def camera_exif(orientation=1):
    exif = Image.Exif()
    exif.update({ORIENTATION: orientation, MODEL: "Box Brownie", EXIF: {ISO: 3200}})
    return exif


def grey_png(path, width, height, bits, rows):
    header = struct.pack(">IIBBBBB", width, height, bits, 0, 0, 0, 0)
    path.write_bytes(png_chunks.join([("IHDR", header), ("IDAT", zlib.compress(rows)), ("IEND", b"")]))
    return path


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_keeps_its_full_depth_and_alpha(tmp_path, noise, rewrite, dtype, channels):
    pixels = noise((5, 7, channels), dtype).squeeze()
    (source := tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    data = io.read(source)
    assert (data.axes, data.alpha) == ("YXS"[: pixels.ndim], channels in (2, 4))
    assert_array_equal(data.samples, pixels, strict=True)
    assert_array_equal(imagecodecs.png_decode(rewrite(source).read_bytes()), pixels, strict=True)


@pytest.mark.parametrize(("bits", "shown"), [(2, [0, 85, 170, 255]), (4, [17, 187])])
def test_narrow_grey_is_widened_to_the_same_picture(tmp_path, bits, shown):
    source = grey_png(tmp_path / "a.png", len(shown), 1, bits, b"\0\x1b")
    assert io.read(source).samples.tolist() == [shown]


@pytest.mark.parametrize("extension", [".png", ".tif"])
def test_one_bit_pictures_stay_one_bit(tmp_path, noise, rewrite, extension):
    mask = noise((9, 13), bool)
    Image.fromarray(mask).save(source := tmp_path / f"a{extension}")
    assert_array_equal(io.read(source).samples, mask, strict=True)
    with Image.open(rewrite(source)) as picture:
        assert_array_equal(np.asarray(picture), mask, strict=True)


@pytest.mark.parametrize("extension", [".png", ".tif"])
def test_a_palette_is_read_as_colours_and_its_labels_come_back(tmp_path, noise, rewrite, extension):
    labels, colours = noise((6, 5)) % 4, noise((4, 3))
    picture = Image.fromarray(labels)
    picture.putpalette(colours.tobytes())
    picture.save(source := tmp_path / f"a{extension}")
    data = io.read(source)
    assert "palette" in data.metadata
    assert_array_equal(data.samples, colours[labels])
    with Image.open(rewrite(source)) as back:
        assert_array_equal(np.asarray(back), labels)
    io.write(changed := tmp_path / f"b{extension}", data.replace(samples=data.samples ^ 1))
    assert_array_equal(io.read(changed).samples, data.samples ^ 1)


@pytest.mark.parametrize(("mode", "clear"), [("RGB", (9, 9, 9)), ("L", 9), ("P", 0)])
def test_a_transparent_colour_becomes_alpha(tmp_path, rewrite, mode, clear):
    picture = Image.new(mode, (3, 2), "white")
    picture.putpixel((1, 0), (9, 9, 9) if mode == "P" else clear)
    picture.save(source := tmp_path / "a.png", transparency=picture.getpixel((1, 0)))
    for path in (source, rewrite(source)):
        data = io.read(path)
        assert data.alpha
        assert data.samples[..., -1].tolist() == [[255, 0, 255], [255, 255, 255]]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("extension", [".jpg", ".png", ".webp", ".avif", ".tif"])
def test_a_photo_stays_the_same_way_up(tmp_path, noise, rewrite, extension, orientation):
    exif = camera_exif(orientation).tobytes()
    Image.fromarray(noise((8, 12, 3))).save(source := tmp_path / f"a{extension}", exif=exif)
    with Image.open(source) as before, Image.open(rewrite(source, ".png")) as after:
        assert_array_equal(ImageOps.exif_transpose(after), ImageOps.exif_transpose(before))


@pytest.mark.parametrize("target", [".jpg", ".png", ".webp", ".avif", ".tif"])
@pytest.mark.parametrize("extension", [".jpg", ".png", ".webp", ".avif", ".tif"])
def test_profile_exif_and_xmp_travel_between_formats(tmp_path, noise, rewrite, extension, target):
    metadata = {"icc": PROFILE, "exif": camera_exif().tobytes()[6:], "xmp": b"<x:xmpmeta/>"}
    io.write(source := tmp_path / f"a{extension}", Data(noise((8, 8, 3)), "YXS", metadata))
    with Image.open(rewrite(source, target)) as back:
        assert (back.info["icc_profile"], back.info["xmp"]) == (PROFILE, b"<x:xmpmeta/>")
        assert (back.getexif()[MODEL], back.getexif().get_ifd(EXIF)[ISO]) == ("Box Brownie", 3200)


@pytest.mark.parametrize("extension", [".jpg", ".png", ".tif", ".bmp"])
def test_resolution_travels(tmp_path, noise, rewrite, extension):
    Image.fromarray(noise((4, 4))).save(source := tmp_path / "a.jpg", dpi=(300, 300))
    assert io.read(rewrite(source, extension)).metadata["dpi"] == pytest.approx([300, 300], abs=0.01)


def test_damaged_exif_does_not_stop_the_picture(tmp_path, noise, rewrite):
    Image.fromarray(noise((8, 8))).save(source := tmp_path / "a.jpg", exif=b"Exif\0\0no directory", dpi=(72, 72))
    assert_array_equal(io.read(rewrite(source, ".tif")).samples, io.read(source).samples)


def test_png_colour_chunks_and_text_come_back(tmp_path, noise, rewrite):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 55_000))
    chunks.add(b"cHRM", struct.pack(">8I", *range(10_000, 90_000, 10_000)))
    chunks.add_itxt("Title", "Zoë")
    Image.fromarray(noise((4, 4, 3))).save(source := tmp_path / "a.png", pnginfo=chunks)
    with Image.open(source) as before, Image.open(rewrite(source)) as after:
        assert after.info == before.info
        assert after.info["gamma"] == 0.55


def test_a_jpeg_keeps_its_caption_and_comment(tmp_path, noise, rewrite):
    metadata = {"iptc": b"\x1c\x02\x78\x00\x04Kite", "comment": b"a note"}
    io.write(source := tmp_path / "a.jpg", Data(noise((8, 8)), "YX", metadata))
    assert io.read(rewrite(source)).metadata.items() >= metadata.items()
    with Image.open(rewrite(source, ".png")) as png:
        assert png.info["Comment"] == "a note"
        assert bytes.fromhex(png.info["Raw profile type iptc"].split()[-1]) == metadata["iptc"]


def test_an_embedded_preview_is_not_a_second_frame(tmp_path, noise):
    photo = Image.fromarray(noise((16, 24, 3)))
    photo.save(source := tmp_path / "a.jpg", "MPO", save_all=True, append_images=[photo.reduce(2)])
    assert io.read(source).shape == (16, 24, 3)


def test_a_stereo_pair_is_refused(tmp_path, noise):
    view = Image.fromarray(noise((8, 8, 3)))
    view.save(source := tmp_path / "a.jpg", "MPO", save_all=True, append_images=[view])
    content = bytearray(source.read_bytes())
    struct.pack_into(
        "<I", content, content.index(struct.pack("<I", 0x030000), content.index(b"MPF") + 50) + 16, 0x020002
    )
    source.write_bytes(content)
    with pytest.raises(PcaDenoiseError, match="several views"):
        io.read(source)


@pytest.mark.parametrize("extension", [".jpg", ".tif"])
def test_cmyk_stays_cmyk(tmp_path, rewrite, extension):
    Image.new("CMYK", (8, 8), (200, 100, 50, 10)).save(source := tmp_path / "a.jpg", quality=100)
    data = io.read(source)
    assert not data.alpha
    assert io.exact_extension(data) == ".tif"
    with Image.open(rewrite(source, extension)) as back:
        assert (back.mode, back.getpixel((3, 3))) == ("CMYK", (200, 100, 50, 10))


@pytest.mark.parametrize("extension", [".jpg", ".avif"])
def test_lossy_formats_do_not_undo_the_work(tmp_path, noise, extension):
    clean = gaussian_filter(noise((64, 64, 3)), (1.5, 1.5, 0))
    io.write(path := tmp_path / f"a{extension}", clean)
    error = io.read(path).samples - clean.astype(float)
    assert 10 * np.log10(255**2 / np.mean(error**2)) > 46


@pytest.mark.parametrize("extension", [".webp", ".bmp", ".png"])
@pytest.mark.parametrize("channels", [3, 4])
def test_lossless_formats_keep_even_hidden_colours(tmp_path, noise, extension, channels):
    pixels = noise((7, 9, channels))
    pixels[:3, :, 3:] = 0
    io.write(path := tmp_path / f"a{extension}", pixels)
    data = io.read(path)
    assert_array_equal(data.samples, pixels)
    assert (data.alpha, io.exact_extension(data)) == (channels == 4, extension)


@pytest.mark.parametrize("extension", [".webp", ".avif"])
def test_lossy_formats_keep_alpha_exact(tmp_path, noise, rewrite, extension):
    pixels = noise((16, 16, 4))
    Image.fromarray(pixels).save(source := tmp_path / f"a{extension}", quality=60)
    data = io.read(source)
    assert io.exact_extension(data) == ".png"
    assert_array_equal(io.read(rewrite(source)).samples[..., 3], data.samples[..., 3])


def test_deep_avif_is_read_at_full_depth_with_its_colour_space(tmp_path, noise, rewrite):
    pixels = noise((8, 8, 3), "uint16") >> 6
    content = bytearray(imagecodecs.avif_encode(pixels, level=100, bitspersample=10))
    struct.pack_into(">HH", content, content.index(b"nclx") + 4, 9, 16)
    (source := tmp_path / "a.avif").write_bytes(content)
    data = io.read(rewrite(source, ".png"))
    assert_array_equal(data.samples >> 6, pixels, strict=True)
    assert data.metadata["cicp"] == bytes([9, 16, 0, 1])


def test_avif_keeps_a_wide_gamut(tmp_path, noise):
    io.write(path := tmp_path / "a.avif", Data(noise((8, 8, 3)), "YXS", {"cicp": bytes([12, 13, 0, 1])}))
    assert io.read(path).metadata["cicp"] == bytes([12, 13, 0, 1])


@pytest.mark.parametrize("extension", [".gif", ".png", ".webp", ".avif"])
def test_an_animation_keeps_every_frame_and_its_timing(tmp_path, noise, rewrite, extension):
    first, *rest = map(Image.fromarray, noise((3, 8, 10, 3)))
    source = tmp_path / f"a{extension}"
    first.save(source, save_all=True, append_images=rest, duration=[40, 70, 500], loop=3, lossless=True)
    data, back = io.read(source), io.read(rewrite(source))
    assert (back.axes, back.shape, back.metadata["durations"]) == ("TYXS", (3, 8, 10, 3), [40, 70, 500])
    if extension != ".avif":
        assert_array_equal(back.samples, data.samples)
        assert (back.metadata["plays"], io.exact_extension(data)) == (data.metadata["plays"], extension)


@pytest.mark.parametrize("shape", [(3, 5, 4), (2, 5, 6, 2), (2, 5, 6, 3), (4, 3, 3, 4)])
def test_apng_holds_16_bits(tmp_path, noise, shape):
    data = Data(noise(shape, "uint16"), "TYXS"[: len(shape)], alpha=shape[3:] in ((2,), (4,)))
    io.write(path := tmp_path / "a.png", data)
    assert_array_equal(io.read(path).samples, data.samples, strict=True)


def test_an_apng_poster_is_not_a_frame(tmp_path, noise):
    pictures = noise((3, 4, 4, 3))
    poster, *frames = map(Image.fromarray, pictures)
    poster.save(source := tmp_path / "a.png", save_all=True, append_images=frames, default_image=True)
    assert_array_equal(io.read(source).samples, pictures[1:])


@pytest.mark.parametrize("frames", [1, 3])
def test_gif_keeps_transparency_from_frame_to_frame(tmp_path, noise, frames):
    pixels = np.concatenate([noise((frames, 9, 9, 3)), np.full((frames, 9, 9, 1), 255, np.uint8)], axis=-1)
    pixels[noise((frames, 9, 9), bool)] = 0
    io.write(path := tmp_path / "a.gif", pixels)
    assert_array_equal(io.read(path).samples, pixels.squeeze())


def test_a_gif_of_too_many_colours_is_restored_as_png(noise):
    assert io.exact_extension(Data(noise((32, 32, 3)), "YXS", {"format": "gif"})) == ".png"


@pytest.mark.parametrize("extension", [".jpg", ".webp", ".bmp", ".avif"])
def test_pillows_own_pixel_limit_does_not_apply_and_stays_set(tmp_path, noise, monkeypatch, extension):
    io.write(path := tmp_path / f"a{extension}", noise((64, 64, 3)))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert io.read(path).shape == (64, 64, 3)
    assert Image.MAX_IMAGE_PIXELS == 100


def test_a_picture_past_the_limit_is_refused_before_decoding(tmp_path):
    with pytest.raises(PcaDenoiseError, match="limit is 4 GiB"):
        io.read(grey_png(tmp_path / "a.png", 900_000, 900_000, 8, b"\0"))
