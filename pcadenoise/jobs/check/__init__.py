"""Whether denoising worked, judged from what it removed, with no clean reference."""

from pcadenoise.jobs.check.verdict import Check, check, check_run

__all__ = ["Check", "check", "check_run"]
