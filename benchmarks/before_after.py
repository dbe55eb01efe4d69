"""Make the README's picture: a sample with camera-like noise added, saved as a JPEG, and denoised with no options."""

import io
from pathlib import Path

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from skimage.metrics import peak_signal_noise_ratio

import pcadenoise as pca

ROOT = Path(__file__).parent.parent
CROP = np.s_[20:360, 90:430]


def as_at_high_iso(clean: np.ndarray) -> np.ndarray:
    """Grain that grows with brightness and is shared between neighbouring pixels, and then a JPEG's losses."""
    grain = gaussian_filter(np.random.default_rng(0).standard_normal(clean.shape), (0.6, 0.6, 0))
    noisy, file = clean + grain / grain.std() * np.sqrt(100 + 2.5 * clean), io.BytesIO()
    Image.fromarray(np.clip(noisy.round(), 0, 255).astype(np.uint8)).save(file, "JPEG", quality=95)
    return np.asarray(Image.open(file))


def labelled(picture: np.ndarray, name: str, clean: np.ndarray) -> Image.Image:
    panel = Image.fromarray(np.pad(picture[CROP], ((0, 28), (2, 2), (0, 0)), constant_values=255))
    caption = f"{name}: {peak_signal_noise_ratio(clean, picture):.1f} dB"
    ImageDraw.Draw(panel).text((4, panel.height - 23), caption, "black", font_size=16)
    return panel


if __name__ == "__main__":
    clean = np.asarray(Image.open(get_sample_data("grace_hopper.jpg")))  # public domain; nothing was fitted on it
    noisy = as_at_high_iso(clean)
    panels = (
        labelled(noisy, "with simulated camera noise", clean),
        labelled(pca.denoise(noisy), "pcadenoise denoise", clean),
    )
    Image.fromarray(np.hstack(panels)).save(ROOT / "docs" / "before-after.png", optimize=True)
