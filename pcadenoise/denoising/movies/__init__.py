"""Movies, whose first axis is time.

- `choice`: whether a stack is a volume, a fixed scene or a moving one, and the words that say so.
- `presets`: the settings for each.
- `scenes`: a tile as a fixed scene, with those parts replaced that turn out to move.
- `fixed`, `blocks`, `components`: PCA of small blocks over hundreds of frames.
- `moving`: PCA of patches that are matched across frames.
"""
