"""Running extraction on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any

from rsaudio.errors import RsaudioError, UsageError

_CONNECT_SECONDS = 15


def _itself(value: Any) -> Any:
    return value


def _call(function: Any, *arguments: Any) -> Any:
    return function(*arguments)


class ClusterExecutor(Executor):
    """Sends each function to the cluster once, since it may hold megabytes of noise."""

    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._sent: tuple[Any, Any] = (None, None)

    @property
    def workers(self) -> int:
        """It may grow while a job runs."""
        return int(sum(self._client.nthreads().values()))

    def submit(self, function: Any, /, *arguments: Any, **options: Any) -> "Future[Any]":
        if function is not self._sent[0]:
            # A task's result, unlike scattered data, is made again when the worker that holds it dies.
            self._sent = function, self._client.submit(_itself, function, pure=False)
        future: Future[Any] = self._executor.submit(_call, self._sent[1], *arguments)
        return future


@contextmanager
def connect(address: str) -> Iterator[ClusterExecutor]:
    try:
        import distributed
    except ImportError:
        raise UsageError("--scheduler needs rsaudio's `dask` extra, which `pip install distributed` provides") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RsaudioError(f"{address}: no Dask scheduler answers there ({error})") from None
    with client:
        try:
            yield ClusterExecutor(client)
        except (distributed.KilledWorker, distributed.CancelledError, distributed.comm.CommClosedError) as error:
            raise RsaudioError(f"{address}: the cluster failed ({error}); the same command resumes") from None
