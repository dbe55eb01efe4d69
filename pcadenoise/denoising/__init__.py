"""Local PCA: group similar patches, shrink each group's eigenvalues, and blend the estimates.

The names here make a recipe, which `denoise` takes as `preset=`. The modules, from the top down:

- `presets`, `picture_presets`, `volume_presets`, `signal_presets`, `movies`: what each kind of data gets.
- `tiles`, `engine`: the way from tiled data to `planes` and back.
- `estimators`: the passes. `passes`, `combinations`, `channels` and `weighing` build larger ones from them.
- `stationary`, `sound`, `sources`, on `windows`: signals in white noise, in coloured noise, and of many channels.
- `blending`, `network`, `convolution`: the fitted blend, whose numbers are in `weights/`.
- `neighbours`, `clusters`, `filters`, `group_noise`: grouping patches and shrinking the groups.
- `canvas`, `matrices`, `registers`, `lanes`: what the kernels stand on: patches, small matrices and vectors.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
