"""Stage, Run and Pipeline: how the work on samples is put together."""

from pcadenoise.pipeline.run import MissingPartError, Run
from pcadenoise.pipeline.stage import Pipeline, Stage

__all__ = ["MissingPartError", "Pipeline", "Run", "Stage"]
