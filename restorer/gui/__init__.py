"""The desktop window."""

from .launching import launch

__all__ = ["launch"]
