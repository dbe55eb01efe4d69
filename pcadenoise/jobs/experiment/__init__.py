"""Denoising methods compared over a grid of inputs, noises and settings."""

from pcadenoise.jobs.experiment.ranking import rankings
from pcadenoise.jobs.experiment.runner import Experiment, run_experiment
from pcadenoise.jobs.experiment.settings import Settings
from pcadenoise.jobs.experiment.settings_file import read_settings

__all__ = ["Experiment", "Settings", "rankings", "read_settings", "run_experiment"]
