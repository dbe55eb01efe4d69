"""The built-in stages."""

from pcadenoise.stages.baselines import NonLocalMeans, TotalVariation, Wavelet
from pcadenoise.stages.coding import Encode, Quantise
from pcadenoise.stages.denoising import Denoise
from pcadenoise.stages.measures import Psnr, ReconstructionError, Ssim, VarianceLost
from pcadenoise.stages.noise import AddNoise, EstimateNoise
from pcadenoise.stages.patches import Patches, Standardise
from pcadenoise.stages.projection import Fit, Reconstruct, Truncate
from pcadenoise.stages.repairs import RemoveDrift, RemoveHum, RemoveSpikes, RemoveStripes

# In the order in which a pipeline would use them, which is how `pcadenoise stages` lists them.
__all__ = [  # noqa: RUF022
    "AddNoise",
    "RemoveStripes",
    "RemoveHum",
    "RemoveSpikes",
    "RemoveDrift",
    "EstimateNoise",
    "Denoise",
    "NonLocalMeans",
    "Wavelet",
    "TotalVariation",
    "Patches",
    "Standardise",
    "Fit",
    "Truncate",
    "Quantise",
    "Encode",
    "Reconstruct",
    "VarianceLost",
    "ReconstructionError",
    "Psnr",
    "Ssim",
]
