"""Denoise, compress and analyse pictures, stacks, spectral cubes and signals with PCA of their patches."""

import lazy_loader

# The public names are listed in __init__.pyi and imported on first use, which keeps start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
