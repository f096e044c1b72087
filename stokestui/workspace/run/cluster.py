"""Parts of a step on Dask workers, which read the workspace from the file system they share."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from stokestui.base.errors import InputError, describe
from stokestui.base.parallel import Progress, through
from stokestui.base.version import __version__
from stokestui.workspace.sections.base import Worker
from stokestui.workspace.store import Store

CONNECT_SECONDS = 10
COUNT_SECONDS = 2  # between counts of the workers, which come and go


def on_cluster(
    address: str, function: Callable[[Any], Any], items: Iterable[Any], waiting: Callable[[], None]
) -> Iterator[Any]:
    """The function's results, in order. The scheduler gives a dead worker's parts to the others.

    `waiting` is called now and then, and may raise to give up.
    """
    with _connected(address) as client:

        @lru_cache(maxsize=1)
        def threads(period: float) -> int:
            return sum(client.nthreads().values())

        def ahead() -> int:
            return 3 * max(threads(time.monotonic() // COUNT_SECONDS), 2)

        call = partial(_call, __version__, function)
        try:
            yield from through(client.get_executor(pure=False), call, items, ahead, waiting)
        except CancelledError:
            raise OSError(0, "the Dask scheduler dropped the work, or has gone") from None
        except ModuleNotFoundError as error:
            raise InputError(f"a Dask worker has no {error.name}; install it there") from error


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask; pip install ".[cluster]" adds it') from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {describe(error)}") from None


def _call(version: str, function: Callable[[Any], Any], item: Any) -> Any:
    if version != __version__:
        raise InputError(f"a Dask worker has stokestui {__version__}, and this is {version}")
    return function(item)


class Order(NamedTuple):
    """What a worker is told of a step. It opens the workspace itself."""

    root: Path
    name: str
    recipe: str  # its digest, so that no worker goes by another version of the step
    device: str


def spread(
    store: Store, order: Order, address: str, progress: Progress, parts: Sequence[Any]
) -> Iterator[Any]:
    """The results of a step's parts, in order, from the cluster at that address."""
    store.fingerprints.save()  # or each worker would hash the inputs again
    size = store.item(order.name).parts_a_message
    messages = (parts[start : start + size] for start in range(0, len(parts), size))
    for results in on_cluster(address, partial(_work, order), messages, lambda: progress(0, 0)):
        yield from results


def _work(order: Order, parts: Sequence[Any]) -> list[Any]:
    return list(map(_worker(order), parts))


@lru_cache(maxsize=2)
def _worker(order: Order) -> Worker:
    store = Store(order.root).quiet()
    if store.survey().recipe(order.name).digest != order.recipe:
        raise InputError(f"a worker sees other settings or inputs for {order.name}")
    return store.item(order.name).worker(store, order.device)
