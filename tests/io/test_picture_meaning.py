"""A picture's samples and metadata mean afterwards what they meant before."""

import itertools
import struct
import zlib
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, JpegImagePlugin

import pcadenoise as pca
from pcadenoise import io
from pcadenoise.core.data import Data
from pcadenoise.io import png_chunks, riff


def png_file(path, samples, *chunks):
    header, *rest = png_chunks.split(bytes(imagecodecs.png_encode(samples)))
    path.write_bytes(png_chunks.join([header, *chunks, *rest]))
    return path


def jpeg_file(path, samples, *segments, **options):
    extra = b"".join(bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body for marker, body in segments)
    Image.fromarray(samples).save(path, extra=extra, **options)
    return path


def apng_file(path, frames):
    """Each frame is (samples, left, top, disposal, blending); the first sets the size."""
    chunks, numbers = [("acTL", struct.pack(">II", len(frames), 0))], itertools.count()
    for index, (samples, left, top, *operations) in enumerate(frames):
        size = samples.shape[1::-1]
        chunks.append(("fcTL", struct.pack(">5I2H2B", next(numbers), *size, left, top, 1, 25, *operations)))
        rows = dict(png_chunks.split(bytes(imagecodecs.png_encode(samples))))["IDAT"]
        chunks.append(("fdAT", next(numbers).to_bytes(4) + rows) if index else ("IDAT", rows))
    header = png_chunks.split(bytes(imagecodecs.png_encode(frames[0][0])))[0]
    path.write_bytes(png_chunks.join([header, *chunks, ("IEND", b"")]))
    return path


@pytest.mark.parametrize("disposals", list(itertools.product(range(3), repeat=2)))
@pytest.mark.parametrize("blending", [0, 1])
@pytest.mark.parametrize("channels", [3, 4])
def test_apng_frames_are_blended_and_disposed_of(tmp_path, noise, disposals, blending, channels):
    places = [((6, 8), 0, 0), ((3, 4), 1, 2), ((4, 3), 3, 1)]
    frames = [
        (noise((*size, channels)) | 64, left, top, disposal, blending)
        for (size, left, top), disposal in zip(places, (*disposals, 0), strict=True)
    ]
    canvas, expected = Image.new("RGBA", (8, 6)), []
    for samples, left, top, disposal, _ in frames:
        shown, drawn = canvas.copy(), Image.fromarray(samples).convert("RGBA")
        (shown.alpha_composite if blending else shown.paste)(drawn, (left, top))
        expected.append(np.asarray(shown, int))
        canvas = canvas if disposal == 2 else shown
        if disposal == 1:
            canvas.paste((0, 0, 0, 0), (left, top, left + drawn.width, top + drawn.height))
    data = io.read(apng_file(tmp_path / "a.png", frames))
    assert data.alpha == (np.min(expected, axis=(0, 1, 2))[3] < 255)
    assert np.abs(data.samples - np.array(expected)[..., : data.shape[-1]]).max() <= 1


@pytest.mark.parametrize("extension", [".png", ".gif", ".bmp"])
@pytest.mark.parametrize("classes", [3, 256])
def test_classes_of_one_colour_stay_apart(tmp_path, rewrite, extension, classes):
    labels = (np.arange(256, dtype=np.uint8) % np.uint16(classes)).astype(np.uint8).reshape(16, 16)
    picture = Image.fromarray(labels)
    picture.putpalette(table := b"\x10\x20\x30" * classes)
    picture.save(source := tmp_path / f"a{extension}", optimize=False)
    with Image.open(rewrite(source)) as back:
        assert_array_equal(back, labels)
        assert bytes(back.getpalette()).startswith(table)


@pytest.mark.parametrize("extension", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("target", [".jpg", ".png", ".bmp"])
def test_resolution_turns_with_the_picture(tmp_path, noise, rewrite, extension, target):
    exif = Image.Exif()
    exif.update({274: 6, 282: 100.0, 283: 200.0, 296: 2})
    Image.fromarray(noise((8, 16, 3))).save(source := tmp_path / f"a{extension}", exif=exif.tobytes(), dpi=(100, 200))
    with Image.open(rewrite(source, target)) as back:
        assert back.size == (8, 16)
        assert back.info["dpi"] == pytest.approx((200, 100), abs=0.02)
        assert (back.getexif().get(282, 200), back.getexif().get(283, 100)) == (200, 100)


def test_oblong_pixels_stay_oblong(tmp_path, noise, rewrite):
    source = png_file(tmp_path / "a.png", noise((4, 4)), ("pHYs", struct.pack(">IIB", 1, 4, 0)))
    with (
        Image.open(rewrite(rewrite(source, ".jpg"), ".png")) as png,
        tifffile.TiffFile(rewrite(source, ".tif")) as tiff,
    ):
        assert png.info["aspect"] == tiff.pages[0].resolution == (1, 4)
    assert io.read(rewrite(source, ".tif")).metadata["pixel_aspect"] == [1, 4]


@pytest.mark.parametrize("extension", [".png", ".jpg", ".webp", ".avif", ".bmp", ".gif", ".tif"])
def test_narrow_range_black_and_white_stay_black_and_white(tmp_path, rewrite, extension):
    samples = np.full((16, 32, 3), 16, np.uint8)
    samples[:, 16:] = 235
    back = io.read(rewrite(png_file(tmp_path / "a.png", samples, ("cICP", b"\1\1\0\0")), extension))
    expected = [16, 235] if extension == ".png" else [0, 255]
    assert np.atleast_3d(back.samples)[0, [0, -1], 0] == pytest.approx(expected, abs=1)


def test_narrow_grey_png_comes_back_at_its_depth(tmp_path, rewrite):
    header = struct.pack(">IIBB3x", 3, 1, 4, 0)
    chunks = [("IHDR", header), ("bKGD", b"\0\x0f"), ("IDAT", zlib.compress(b"\0\x1b\xf0")), ("IEND", b"")]
    (source := tmp_path / "a.png").write_bytes(png_chunks.join(chunks))
    assert png_chunks.split(rewrite(source).read_bytes())[:2] == chunks[:2]
    assert io.read(rewrite(source)).samples.tolist() == [[17, 187, 255]]


def test_png_chunks_are_carried_if_they_are_safe_to_copy(tmp_path, noise, rewrite, left_out):
    kept = [("sBIT", b"\5\6\5"), ("bKGD", bytes(6)), ("prIv", b"one"), ("prIv", b"two"), ("tEXt", b"Lab\0B")]
    packet = ("iTXt", b"XML:com.adobe.xmp\0\1\0en\0\0" + zlib.compress(b"<x/>"))
    source = png_file(tmp_path / "a.png", noise((4, 4, 3)), *kept, packet, ("iDOT", bytes(28)))
    assert set(kept) < set(png_chunks.split(rewrite(source).read_bytes()))
    assert left_out(source) == ["PNG iDOT"]
    assert set(left_out(source, ".webp")) == {"PNG iDOT", "PNG sBIT", "PNG bKGD", "PNG prIv", "PNG tEXt Lab"}
    assert io.read(rewrite(source, ".webp")).metadata["xmp"] == b"<x/>"


def test_jpeg_segments_are_carried(tmp_path, noise, rewrite, left_out):
    resources = b"8BIM\4\4\0\0\0\0\0\2ok" + b"8BIM\x07\xd0\4path\0\0\0\0\3abc\0"
    segments = [(0xE1, b"FLIR\0heat"), (0xEC, b"Ducky\0"), (0xED, b"Photoshop 3.0\0" + resources), (0xFE, b"first")]
    source = jpeg_file(tmp_path / "a.jpg", noise((8, 8, 3)), *segments, comment=b"second")
    with Image.open(source) as before, Image.open(rewrite(source)) as after:
        assert sorted(after.applist) == sorted(before.applist)
    assert left_out(source) == []
    assert {"JPEG APP1 FLIR", "JPEG Photoshop resources"} < set(left_out(source, ".png"))


def test_what_follows_a_jpeg_is_named_and_no_longer_announced(tmp_path, noise, rewrite, left_out):
    packet = b'<d a:Rating="5" GCamera:MotionPhoto="1"><Container:Directory><li/></Container:Directory></d>'
    source = jpeg_file(tmp_path / "a.jpg", noise((8, 8, 3)), xmp=packet)
    source.write_bytes(source.read_bytes() + b"ftypmp42")
    assert io.read(rewrite(source)).metadata["xmp"] == b'<d a:Rating="5"></d>'
    assert left_out(source) == ["bytes after the picture (such as a video)"]


def test_long_metadata_are_spread_over_jpeg_segments(tmp_path, noise, caplog):
    metadata = {name: noise(70_000).tobytes() for name in ("xmp", "iptc", "exif")}
    io.write(path := tmp_path / "a.jpg", Data(noise((8, 8)), "YX", metadata))
    with Image.open(path) as back:
        parts = [body for _, body in back.applist if body.startswith(b"http://ns.adobe.com/xmp/extension/")]
        assert b"".join(part[75:] for part in parts) == metadata["xmp"]
        assert parts[0][35:67] in back.info["xmp"]
    assert io.read(path).metadata["iptc"] == metadata["iptc"]
    assert "EXIF" in caplog.text


@pytest.mark.parametrize(("quality", "subsampling"), [(60, 2), (85, 1), (95, 0)])
def test_a_jpeg_follows_its_source_through_a_pcaz(tmp_path, photo, quality, subsampling):
    source = jpeg_file(tmp_path / "a.jpg", np.array(photo[:96, :96]), quality=quality, subsampling=subsampling)
    data = pca.decompress(pca.compress(io.read(source), max_error=0))
    io.write(same := tmp_path / "b.jpg", data)
    io.write(chosen := tmp_path / "c.jpg", data, jpeg_quality=100)
    with Image.open(source) as before, Image.open(same) as after, Image.open(chosen) as finest:
        assert after.quantization == before.quantization
        assert JpegImagePlugin.get_sampling(after) == JpegImagePlugin.get_sampling(finest) == subsampling
        assert set(finest.quantization[0]) == {1}
    assert same.stat().st_size == pytest.approx(source.stat().st_size, rel=0.05)


@pytest.mark.parametrize("quality", [0, 101, 0.9, "high"])
def test_a_wrong_jpeg_quality_is_refused(tmp_path, noise, quality):
    with pytest.raises(pca.OptionError, match="1 to 100"):
        io.write(tmp_path / "a.jpg", noise((8, 8)), jpeg_quality=quality)


def test_a_gif_extension_is_carried_and_a_webp_chunk_named(tmp_path, noise, rewrite, left_out):
    extension, picture = b"!\xff\x0bICCRGBG1012\3abc\0", Image.fromarray(noise((8, 8, 3)))
    picture.save(gif := tmp_path / "a.gif")
    gif.write_bytes(gif.read_bytes()[:-1] + extension + b";")
    assert extension in rewrite(gif).read_bytes()
    picture.save(content := BytesIO(), "WEBP", xmp=b"VP8L")
    (webp := tmp_path / "a.webp").write_bytes(riff.chunk("RIFF", content.getvalue()[8:] + riff.chunk("PSAI", b"??")))
    assert left_out(webp) == ["WebP PSAI"]
    assert io.read(webp).metadata["lossy"]


def test_avif_text_is_not_taken_for_a_box(tmp_path, noise):
    io.write(path := tmp_path / "a.avif", Data(noise((8, 8, 3)), "YXS", {"icc": b"av1C@@@@colrnclx\0\x09\0\x10"}))
    data = io.read(path)
    assert (data.dtype, "cicp" in data.metadata) == (np.uint8, False)


def test_a_microscopes_resolution_is_named_where_it_does_not_fit(tmp_path, noise, rewrite, left_out):
    tifffile.imwrite(source := tmp_path / "a.tif", noise((4, 4)), resolution=(1e5, 1e5), resolutionunit="centimeter")
    assert io.read(rewrite(source, ".png")).metadata["dpi"] == pytest.approx([254_000] * 2)
    assert "dpi" not in io.read(rewrite(source, ".jpg")).metadata
    assert left_out(source, ".jpg") == ["resolution"]


@pytest.mark.parametrize("extension", [".gif", ".png"])
def test_a_palette_animation_is_marked_as_one(tmp_path, noise, extension):
    indices, colours = noise((2, 6, 8)) % 4, noise((4, 3))
    first, second = frames = [*map(Image.fromarray, indices)]
    for frame in frames:
        frame.putpalette(colours.tobytes())
    first.save(source := tmp_path / f"a{extension}", save_all=True, append_images=[second])
    data = io.read(source)
    assert data.metadata["palette"].startswith(colours.tobytes())
    assert_array_equal(data.samples, colours[indices])


def test_deep_grey_avif_in_narrow_range_is_read_in_full_range(tmp_path):
    levels = np.repeat(np.array([[64, 283, 940]] * 16, np.uint16), 8, axis=1)
    content = bytearray(imagecodecs.avif_encode(levels, level=100, bitspersample=10))
    content[content.index(b"nclx") + 10] = 0
    (source := tmp_path / "a.avif").write_bytes(content)
    assert io.read(source).samples[0, ::8].tolist() == pytest.approx([0, 16_384, 65_535], abs=100)
