"""Writes a small .pcaz file of the current version for each case that has none yet, and records its content.

A file that exists is never rewritten: these stand for users' old files, which must decode to the same bits for ever.
"""

import hashlib
import json
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import tifffile
from PIL import Image

import pcadenoise as pca
from pcadenoise.codec.rate import tiling
from pcadenoise.codec.wire import VERSION

HERE = Path(__file__).parent
SHEET = b"Bench 4\r\ntime;volts;note\r\n0,0;1,5;start\r\n0,1;;\r\n0,2;-2,25;end\r\n"


def fingerprint(path):
    """Everything that a file gives back, as JSON values."""
    record = pca.open_compressed(path)
    samples = np.asarray(record)
    digest = hashlib.sha256(samples.tobytes()).hexdigest()
    metadata = {key: value for key, value in record.metadata.items() if key != "provenance"}  # it names this release
    return [list(record.shape), record.axes, record.dtype.str, record.alpha, repr(metadata), digest]


def cases():
    rng, photo = np.random.default_rng(0), np.asarray(Image.open(HERE.parent.parent / "images" / "photo.png"))
    crop, small, time = photo[60:207, 170:301], photo[100:133, 200:241], np.arange(5000)
    spectra = np.exp(-(((np.arange(40) - np.array([[6], [20], [33]])) / 8) ** 2))
    cube = rng.poisson(4 * small[:22, :25] @ spectra + 1).astype("u2")
    tones = (3000 * np.sin(time**2 / 9000 + time / 3) + rng.normal(0, 2, 5000)).astype("i2")
    beats = (500 * np.sin(time[:2000, None] / [23, 31]) ** 31 + rng.normal(0, 2, (2000, 2))).astype("f4")
    volume = np.array([photo[100 + shift : 126 + shift, 200:230, 1] for shift in range(7)])
    gaps = small / np.float32(7)
    gaps[4:9, 3], gaps[20, 20, 1], gaps[..., 2] = np.nan, -np.inf, 1.5
    rgba = pca.Data(np.dstack([small, small[::-1, :, 0]]), "YXS", {"format": "png", "icc": b"\0\1" * 40}, alpha=True)
    return {
        "psnr_photo": (crop, {"psnr": 36}),
        "psnr_turned_basis": (np.repeat(photo[:256, :256:2, 1], 2, axis=1), {"psnr": 33}),
        "psnr_cube": (cube, {"psnr": 44, "channel_axis": -1}),
        "psnr_coarse_cube": (cube, {"psnr": 26, "channel_axis": -1}),
        "psnr_tones": (tones, {"psnr": 50}),
        "psnr_volume": (volume, {"psnr": 35}),
        "psnr_grid": (gaps[:9, :9].astype(">f8") ** 0.5, {"psnr": 140}),
        "psnr_many_channels": (np.sin(np.add.outer(time[:9], time[:1100]) / 40), {"psnr": 45, "channel_axis": -1}),
        "psnr_tiles": (crop, {"psnr": 28}),
        "size_alpha": (rgba, {"size": 1600}),
        "noise_signal": (beats, {"within_noise": 0.5}),
        "k_photo": (crop, {"k": 20}),
        "k_volume": (volume, {"variance": 0.97}),
        "k_signal": (beats, {"k": 6}),
        "bounded_corrected": (crop, {"max_error": 20}),
        "bounded_grid_gaps": (gaps, {"max_error": 0.2}),
        "lossless_photo": (small, {"max_error": 0}),
        "lossless_segments": (tones, {"max_error": 0}),
        "lossless_floats": (np.sin(time[:900] / 70).astype("f4"), {"max_error": 0}),
        "lossless_decimals": (beats[:500].astype("f8").round(2), {"max_error": 0}),
        "lossless_labels": (np.kron(rng.integers(0, 9000, (5, 6)), np.ones((9, 9), int)), {}),
        "lossless_mask": (np.tile(small[:9, :9, 0] > 150, (9, 9)), {}),
        "quality_photo": (crop, {"quality": 70}),
        "quality_grey": (crop[..., 1], {"quality": 40}),
        "noise_counts": (rng.poisson(3.0 * small[..., 0] + 1).astype("u2"), {"within_noise": 0.5}),
        "lossless_matched": (photo[20:204, 170:350, :2] // 16 * 3 + (photo[:184, :180, :1] > 99), {"max_error": 0}),
        "lossless_classed": (np.kron(rng.integers(0, 900, (4, 4)), np.ones((46, 46), int)).cumsum(axis=1), {}),
        "joined_frames": (pca.Data(np.moveaxis(cube[:5, :6], -1, 0), "RYX"), {"psnr": 40}),
    }


def files(folder):
    """Records read from files, whose metadata later writers must still understand."""
    counts = np.arange(2 * 3 * 8 * 9, dtype="u2").reshape(2, 3, 8, 9)
    exif = Image.Exif()
    exif[0x010F] = "a maker"
    (folder / "a.csv").write_bytes(SHEET)
    Image.fromarray(counts[0, 0].astype("u1")).save(folder / "a.png", exif=exif, dpi=(254, 254))
    tifffile.imwrite(folder / "a.tif", counts, imagej=True, metadata={"axes": "ZCYX", "spacing": 0.5, "unit": "um"})
    tifffile.imwrite(
        folder / "a.ome.tif", counts, photometric="minisblack", metadata={"axes": "TCYX", "PhysicalSizeX": 0.2}
    )
    soundfile.write(folder / "a.wav", counts.reshape(-1, 2) / 500, 8000, "PCM_24")
    pca.write(folder / "a.hdr", pca.Data(counts[0].T, "YXC", {"envi": {"wavelength": [400, 500, 600]}, "no_data": 0}))
    names = ("a.csv", "a.png", "a.tif", "a.ome.tif", "a.wav", "a.hdr")
    return {f"file{name[1:]}": (pca.read(folder / name), {"max_error": 0}) for name in names}


if __name__ == "__main__":
    index, usual = HERE / "expected.json", tiling.TILE_POSITIONS
    expected = json.loads(index.read_text()) if index.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        everything = {f"v{VERSION}_{name}": case for name, case in cases().items()} | files(Path(scratch))
    for name, (data, options) in everything.items():
        if name not in expected:
            tiling.TILE_POSITIONS = 2**12 if name.endswith("tiles") else usual
            with (HERE / f"{name}.pcaz").open("xb") as file:
                file.write(pca.compress(data, **options))
            expected[name] = fingerprint(HERE / f"{name}.pcaz")
    index.write_text("{\n" + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in expected.items()) + "\n}\n")
