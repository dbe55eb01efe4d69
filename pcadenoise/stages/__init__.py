"""The built-in stages."""

from pcadenoise.stages.measures import Psnr, ReconstructionError, Ssim, VarianceLost
from pcadenoise.stages.projection import Fit, Patches, Reconstruct, Standardise, Truncate

__all__ = [
    "Fit",
    "Patches",
    "Psnr",
    "Reconstruct",
    "ReconstructionError",
    "Ssim",
    "Standardise",
    "Truncate",
    "VarianceLost",
]
