"""The errors that users are meant to read."""


class RestorerError(Exception):
    """A failure whose message is fit to show as it is."""


class InputError(RestorerError, ValueError):
    """The data, a file or a choice cannot be used."""


class PluginError(RestorerError):
    """A plugin's code cannot be loaded or compiled."""


class DivergenceError(RestorerError, ArithmeticError):
    """The run left the finite numbers."""
