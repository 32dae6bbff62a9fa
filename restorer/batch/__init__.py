"""Restoring files and folders into an output folder."""

from restorer.batch.command import command_line
from restorer.batch.outputs import write_result
from restorer.batch.progress import Outcome, Progress
from restorer.batch.running import run_batch
from restorer.batch.settings import Settings

__all__ = ["Outcome", "Progress", "Settings", "command_line", "run_batch", "write_result"]
