"""Bytes at equal quality, lossless sizes and speed, beside other codecs.

    python benchmarks/compression.py [FOLDER]

FOLDER may hold photos/*.png (or colour/*.png), cubes/*.npy, signals/*.npy (channels last) and audio/*.wav. Without it,
scikit-image's pictures and simulated arrays are used. A peer that is not installed is left out.
"""

import argparse
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import skimage.data
import soundfile
from harness import pictures, print_table, timed
from PIL import Image, ImageDraw, features
from scipy.interpolate import PchipInterpolator
from scipy.signal import lfilter
from skimage.color import rgb2gray
from skimage.metrics import structural_similarity

import pcadenoise as pca

Curve = list[tuple[float, int]]  # (quality in dB, bytes)
Arrays = dict[str, np.ndarray]

PHOTO_PEERS = {
    "JPEG": ({"optimize": True}, (3, 6, 12, 25, 50, 75, 88, 95)),
    "WEBP": ({"method": 4}, (5, 25, 50, 75, 88, 95)),
    "AVIF": ({"speed": 6, "subsampling": "4:4:4", "advanced": {"tune": "psnr"}}, (10, 20, 35, 50, 65, 78, 90)),
}
PHOTO_LEVELS, ARRAY_LEVELS = (28, 32, 36, 40), (44, 48, 52, 56)
ERROR_SHARES = (0.0005, 0.0015, 0.004, 0.01, 0.025, 0.06)  # of the range, for the scientific codecs


def psnr(data: np.ndarray, other: np.ndarray) -> float:
    peak = 255 if data.dtype == np.uint8 else np.ptp(data.astype(float))
    return float(10 * np.log10(peak**2 / np.mean((data.astype(float) - other) ** 2)))


def ssim(photo: np.ndarray, other: np.ndarray) -> float:
    """Of the luminance, in dB."""
    grey = [rgb2gray(each) if each.ndim == 3 else each / 255 for each in (photo, other)]
    return float(-10 * np.log10(1 - structural_similarity(*grey, data_range=1)))


def bytes_at(curve: Curve, quality: float | np.ndarray) -> np.ndarray:
    levels, sizes = np.array(sorted(dict(curve).items())).T
    return np.exp(PchipInterpolator(levels, np.log(sizes))(np.clip(quality, levels[0], levels[-1])))


def size_ratio(ours: Curve, theirs: Curve) -> float:
    """Bjøntegaard's: the geometric mean over the qualities that both reach; 0 if there are none."""
    low, high = max(min(ours)[0], min(theirs)[0]), min(max(ours)[0], max(theirs)[0])
    grid = np.linspace(low, high, 50)
    return mean(bytes_at(ours, grid) / bytes_at(theirs, grid)) if low < high else 0


def mean(ratios: object) -> float:
    return float(np.exp(np.mean(np.log(ratios))))


def saved(picture: np.ndarray, codec: str, **options: object) -> bytes:
    Image.fromarray(picture).save(file := io.BytesIO(), codec, **options)
    return file.getvalue()


def photo_table(photos: Arrays, peers: list[str]) -> None:
    ratios: dict[str, list[float]] = {}
    for photo in photos.values():
        ours = [(pca.decompress(blob), len(blob)) for blob in (pca.compress(photo, psnr=q) for q in PHOTO_LEVELS)]
        for peer in peers:
            options, qualities = PHOTO_PEERS[peer]
            blobs = [saved(photo, peer, quality=quality, **options) for quality in qualities]
            theirs = [
                (np.asarray(Image.open(io.BytesIO(blob)).convert(Image.fromarray(photo).mode)), len(blob))
                for blob in blobs
            ]
            for name, measure in (("PSNR", psnr), ("SSIM", ssim)):
                own, other = ([(measure(photo, back), size) for back, size in each] for each in (ours, theirs))
                ratios.setdefault(f"{peer} at equal {name}", []).append(size_ratio(own, other))
                if (peer, name) == ("JPEG", "PSNR"):
                    top = pca.compress(photo, k=20)
                    share = len(top) / bytes_at(other, psnr(photo, pca.decompress(top)))
                    ratios.setdefault("JPEG at equal PSNR, with `-k 20`", []).append(share)
    rows = [(name, f"{mean(each):.2f}", f"{min(each):.2f} to {max(each):.2f}") for name, each in ratios.items()]
    print_table([f"{len(photos)} photos, our bytes over those of", "Mean", "Range"], rows)


def speed_table(photos: Arrays, peers: list[str]) -> None:
    batch = list(photos.values())[:4]
    codecs = {"pcadenoise, 35 dB": (partial(pca.compress, psnr=35), pca.decompress)}
    for peer in peers:
        encode = partial(saved, codec=peer, quality=50, **PHOTO_PEERS[peer][0])
        codecs[f"{peer}, quality 50"] = encode, lambda blob: Image.open(io.BytesIO(blob)).load()
    if imagecodecs.JPEG2K.available:
        encode = partial(imagecodecs.jpeg2k_encode, level=35, reversible=False, mct=True)
        codecs["JPEG 2000, 35 dB"] = encode, imagecodecs.jpeg2k_decode
    megapixels, rows = sum(photo.shape[0] * photo.shape[1] for photo in batch) / 1e6, []
    for name, (encode, decode) in codecs.items():
        blobs, encoding = timed(lambda encode=encode: [*map(encode, batch)], 3)
        _, decoding = timed(lambda decode=decode, blobs=blobs: [*map(decode, blobs)], 3)
        rows.append((name, f"{1000 * encoding / megapixels:.0f}", f"{1000 * decoding / megapixels:.0f}"))
    print_table(["Milliseconds a megapixel", "Encode", "Decode"], rows)


def scientific_peers() -> dict[str, Callable[[np.ndarray, float], tuple[np.ndarray, bytes]]]:
    """Each takes float32 samples and a share of their range, and gives what they decode to and the bytes."""

    def sz3(data: np.ndarray, share: float) -> tuple[np.ndarray, bytes]:
        blob = imagecodecs.sz3_encode(data, mode="abs", abs=float(np.ptp(data)) * share)
        return imagecodecs.sz3_decode(blob, shape=data.shape, dtype=data.dtype), blob

    def sperr(data: np.ndarray, share: float) -> tuple[np.ndarray, bytes]:
        blob = imagecodecs.sperr_encode(data, level=20 * np.log10(2 / share), mode="psnr")
        return imagecodecs.sperr_decode(blob).reshape(data.shape), blob

    def zfp(data: np.ndarray, share: float) -> tuple[np.ndarray, bytes]:
        blob = imagecodecs.zfp_encode(data, mode="a", level=float(np.ptp(data)) * share * 8)
        return imagecodecs.zfp_decode(blob), blob

    peers = {"SZ3": sz3, "SPERR": sperr, "ZFP": zfp}
    return {name: peer for name, peer in peers.items() if getattr(imagecodecs, name).available}


def spectral_pca_curve(cube: np.ndarray) -> Curve:
    """The top components as one JPEG 2000 picture, plus a float16 basis; the best k at each quality."""
    centre = cube.mean(axis=(0, 1))
    components = np.linalg.eigh(np.cov(cube.reshape(-1, len(centre)).T))[1].T[::-1].astype("f2").astype(float)
    curves = []
    for k in {min(k, len(centre)) for k in (4, 8, 16, 32, 64, 128, 256, 512)}:
        scores = (cube - centre) @ components[:k].T
        unit, curve = np.abs(scores).max() / 32000, []
        for rms in np.ptp(cube.astype(float)) * 10 ** (-np.arange(34, 66, 5) / 20):
            level = 20 * np.log10(65535 * unit / rms)
            blob = imagecodecs.jpeg2k_encode(
                np.rint(scores / unit).astype("i2"),
                level=level,
                reversible=False,
                mct=False,
                codecformat="j2k",
                planar=False,
            )
            back = imagecodecs.jpeg2k_decode(blob, planar=False).reshape(scores.shape) * unit @ components[:k] + centre
            curve.append((psnr(cube, back), len(blob) + 2 * (k + 1) * len(centre)))
        curves.append(curve)
    reaching = {level: [each for each in curves if max(each)[0] >= level] for level in range(44, 57, 2)}
    return [(level, min(bytes_at(each, level) for each in able)) for level, able in reaching.items() if able]


def array_table(arrays: Arrays) -> None:
    peers, rows = scientific_peers(), []
    for name, data in arrays.items():
        blobs = [pca.compress(data, psnr=level, channel_axis=-1) for level in ARRAY_LEVELS]
        ours, cells = [(psnr(data, pca.decompress(blob)), len(blob)) for blob in blobs], []
        views = [np.ascontiguousarray(view, "f4") for view in (data, np.moveaxis(data, -1, 0))]
        for peer in peers.values():
            trials = [[(view, *peer(view, share)) for share in ERROR_SHARES] for view in views]
            curves = [[(psnr(view, back), len(blob)) for view, back, blob in each] for each in trials]
            cells.append(f"{max(size_ratio(ours, curve) for curve in curves):.2f}")
        usual = spectral_pca_curve(data) if data.ndim == 3 and imagecodecs.JPEG2K.available else []
        cells.append(f"{size_ratio(ours, usual):.2f}" if len(usual) > 1 else "")
        jobs = partial(pca.compress, data, psnr=48, channel_axis=-1), partial(pca.decompress, blobs[1])
        rows.append((name, *cells, *(f"{data.size / 1e6 / timed(job)[1]:.0f}" for job in jobs)))
    speeds = "Encode, million samples/s", "Decode"
    print_table(["Our bytes at 44 to 56 dB over those of", *peers, "Spectral PCA + JPEG 2000", *speeds], rows)


def drawings() -> Arrays:
    page = Image.new("RGB", (1280, 800), "white")
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, 200, 800), "#dde")
    for row, line in enumerate(Path(argparse.__file__).read_text().splitlines()[:50]):
        pen.text((210, 16 * row), line, fill="#024" if row % 5 else "#a00", font_size=13)
    squares = np.indices((512, 512)) // 16
    return {
        "screenshot": np.asarray(page),
        "line art": skimage.data.horse(),
        "chequerboard": (squares.sum(axis=0) % 2).astype(bool),
        "flat colour": np.full((1000, 1000, 3), 90, "u1"),
        "16×16 icon": np.asarray(page)[:16, 192:208],
    }


def lossless_table(photos: Arrays, sounds: dict[str, tuple[np.ndarray, int]]) -> None:
    def over_png(picture: np.ndarray, **options: object) -> float:
        return len(pca.compress(picture, **options)) / len(saved(picture, "PNG", optimize=True))

    rows = []
    for name, group in {"photos": photos.values(), **{name: [each] for name, each in drawings().items()}}.items():
        cells = (mean([over_png(each, **options) for each in group]) for options in ({"max_error": 0}, {}))
        rows.append((f"PNG: {name}", *(f"{cell:.2f}" for cell in cells)))
    if imagecodecs.JPEGXL.available:
        theirs = [len(imagecodecs.jpegxl_encode(each, lossless=True, effort=7)) for each in photos.values()]
        ours = [len(pca.compress(each, max_error=0)) for each in photos.values()]
        rows.append(("JPEG XL at effort 7: photos", f"{mean(np.divide(ours, theirs)):.2f}", ""))
    for name, (sound, rate) in sounds.items():
        soundfile.write(file := io.BytesIO(), sound, rate, format="FLAC", compression_level=1)
        cells = (len(pca.compress(sound, **options)) / len(file.getvalue()) for options in ({"max_error": 0}, {}))
        rows.append((f"FLAC: {name}", *(f"{cell:.2f}" for cell in cells)))
    print_table(["Our bytes over those of", "Lossless", "Default rate"], rows)


def simulated() -> tuple[Arrays, dict[str, tuple[np.ndarray, int]]]:
    rng, time = np.random.default_rng(0), np.arange(100_000)
    spectra = np.exp(-(((np.arange(120) - np.array([[20], [60], [100]])) / 25) ** 2))
    cube = rng.poisson(30 * (skimage.data.coffee()[::4, ::4] + 5.0) @ spectra).astype("u2")
    sources = lfilter([1], [1, -1.85, 0.87], rng.normal(size=(6, 30_000))).T
    leads = (sources @ rng.normal(size=(6, 16)) + rng.normal(0, 1, (30_000, 16))).astype("f4")
    notes = sum(np.sin(time * (1 + time // 9000 % 5) * overtone / 40) / overtone**2 for overtone in range(1, 9))
    sound = (8000 * notes * np.exp(-(time % 9000) / 3000) + rng.normal(0, 4, len(time))).astype("i2")
    return {"simulated cube": cube, "simulated leads": leads}, {"simulated notes": (sound, 44_100)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    if folder:
        photos = pictures(folder / "photos", ()) or pictures(folder / "colour", ())
        arrays = {
            path.stem: np.load(path) for kind in ("cubes", "signals") for path in sorted(folder.glob(f"{kind}/*.npy"))
        }
        sounds = {path.stem: soundfile.read(path, dtype="int16") for path in sorted(folder.glob("audio/*.wav"))}
    else:
        photos, (arrays, sounds) = pictures(None, ("astronaut", "coffee", "chelsea")), simulated()
    if photos:
        peers = [peer for peer in PHOTO_PEERS if peer == "JPEG" or features.check(peer.lower())]
        photo_table(photos, peers)
        speed_table(photos, peers)
        lossless_table(photos, sounds)
    array_table(arrays)


if __name__ == "__main__":
    main()
