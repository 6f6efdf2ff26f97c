"""Errors that stop a whole run. None of them loses work: the run can be resumed."""

from featsweep_algorithms.core.errors import InputError


class RunStopped(RuntimeError):
    """The run cannot go on now, through no fault of any job."""


class ClusterError(RunStopped):
    """The scheduler or the workers are out of reach."""


def explain(error: BaseException) -> str:
    """An error as a user should read it."""
    plain = isinstance(error, InputError | RunStopped)
    return str(error) if plain else f"{type(error).__name__}: {error}"
