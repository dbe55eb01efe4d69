"""The noise model: what it holds, how it is estimated, and how noise is simulated."""
