"""Parts of a step on Dask workers, which read the workspace from the file system they share."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from stokestui.base.errors import InputError, describe
from stokestui.base.parallel import through
from stokestui.base.version import __version__

CONNECT_SECONDS = 10
COUNT_SECONDS = 2  # between counts of the workers, which come and go


class Cluster:
    def __init__(self, client: Any, waiting: Callable[[], None]) -> None:
        self._client, self._waiting, self._counted, self._threads = client, waiting, 0.0, 0

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """In order. The scheduler gives a dead worker's parts to the others."""
        executor, call = (
            self._client.get_executor(pure=False),
            partial(_call, __version__, function),
        )
        try:
            yield from through(executor, call, items, self._ahead, self._waiting)
        except CancelledError:
            raise OSError(0, "the Dask scheduler dropped the work, or has gone") from None
        except ModuleNotFoundError as error:
            raise InputError(f"a Dask worker has no {error.name}; install it there") from error

    def _ahead(self) -> int:
        if time.monotonic() - self._counted > COUNT_SECONDS:
            self._counted, self._threads = time.monotonic(), sum(self._client.nthreads().values())
        return 3 * max(self._threads, 2)


@contextmanager
def connected(address: str, waiting: Callable[[], None]) -> Iterator[Cluster]:
    """`waiting` is called now and then, and may raise to give up."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask; pip install ".[cluster]" adds it') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {describe(error)}") from None
    with client:
        yield Cluster(client, waiting)


def _call(version: str, function: Callable[[Any], Any], item: Any) -> Any:
    if version != __version__:
        raise InputError(f"a Dask worker has stokestui {__version__}, and this is {version}")
    return function(item)
