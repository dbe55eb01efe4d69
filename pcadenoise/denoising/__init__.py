"""Local PCA: group similar patches, shrink each group's eigenvalues, and average the results.

From the top down:

- `presets`, `correlated_presets`: which estimators each kind of data gets, with every tuned setting.
- `engine`: tiles, and the way from a block to `planes` and back.
- `estimators`, `stationary`: the estimators. `combinations`, `channels` and `weighing` build larger ones from them.
- `neighbours`, `clusters`, `filters`: the kernels that group patches and shrink the groups.
- `canvas`, `matrices`, `lanes`: what the kernels stand on: patches, small matrices and vectors.
"""
