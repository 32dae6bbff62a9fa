"""One tuning for all the files of a series."""

from collections.abc import Sequence
from functools import partial

from restorer.batch.jobs import Job
from restorer.batch.order import Order
from restorer.inputs import opened
from restorer.model.errors import InputError
from restorer.model.pausing import Pausing
from restorer.parts import Parts
from restorer.pieces.choices import Choices, typical
from restorer.restoration import Restoration


def with_shared_choices(jobs: Sequence[Job], order: Order) -> Pausing[Order]:
    """As it was if no file can be tuned: each then fails with its own reason."""
    channels = [1]

    def tuned(channel: int, job: Job) -> Pausing[Choices]:
        parts, settings = Parts(opened(job.source)), order.settings
        plan = Restoration(parts, order.recipe, settings.threads, memory=order.budget).plan
        if channel == 0 and len(channels) == 1:
            channels.append(plan.channels)
        if plan.channels != channels[-1]:
            raise InputError("its channels are not those of the series")
        return (yield from plan.choose(channel))

    shared: list[Choices] = []
    try:
        while len(shared) < channels[-1]:
            shared.append((yield from typical(jobs, partial(tuned, len(shared)))))
    except InputError:
        if shared:
            raise
        return order
    return order.sharing(shared)
