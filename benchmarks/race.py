"""Times two sides in turns, each in a process of its own, so that each has its own peak memory."""

import abc
import concurrent.futures
import dataclasses
import multiprocessing
import pkgutil
import resource
import statistics
import sys
import time
from collections.abc import Sequence
from typing import Any

from seg_jax.runtime.memory import reuse_freed_memory


class Side(abc.ABC):
    """One way of doing a stage. The peer is built from what our side's `share` gives.

    Attributes:
        settings: Each is tried once, and the fastest is timed.
    """

    settings: Sequence[Any] = (None,)

    def __init__(self, given: Any) -> None:
        self.given = given

    def share(self) -> Any:
        """The inputs, in plain Python and NumPy."""
        return None

    @abc.abstractmethod
    def answer(self) -> Any:
        """What both sides must agree on."""

    @abc.abstractmethod
    def run(self, setting: Any) -> object:
        """The timed work, which must be over when this returns."""

    def describe(self, seconds: float) -> str:
        return ""


@dataclasses.dataclass
class _Process:
    side: Any = None
    compiling: float = 0.0


_process = _Process()


def _new_process() -> concurrent.futures.ProcessPoolExecutor:
    context = multiprocessing.get_context("spawn")
    return concurrent.futures.ProcessPoolExecutor(1, context, reuse_freed_memory)


def _call_by_name(name: str, *arguments: Any) -> Any:
    return pkgutil.resolve_name(name)(*arguments)


def call_alone(name: str, *arguments: Any) -> Any:
    """Calls the function with that dotted name in a new process, which alone imports its module."""
    with _new_process() as process:
        return process.submit(_call_by_name, name, *arguments).result()


def _build(name: str, given: Any) -> Sequence[Any]:
    side_type = pkgutil.resolve_name(name)
    if jax := sys.modules.get("jax"):

        def note(event: str, seconds: float, **_: object) -> None:
            # Tracing is left out, since its events nest.
            if event.endswith(("backend_compile_duration", "mlir_module_duration")):
                _process.compiling += seconds

        jax.monitoring.register_event_duration_secs_listener(note)
    _process.side = side_type(given)
    return _process.side.settings


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_process.side, method)(*arguments)


def _time(setting: Any) -> float:
    start = time.perf_counter()
    _process.side.run(setting)
    return time.perf_counter() - start


def peak_gib(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


def _costs() -> dict[str, Any]:
    on_device, devices = 0, "the CPU"
    if jax := sys.modules.get("jax"):
        on_device += (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use", 0)
        devices = f"{jax.local_device_count()} x {jax.local_devices()[0].device_kind}"
    elif (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        on_device += torch.cuda.max_memory_allocated()
        devices = f"1 x {torch.cuda.get_device_name()}"
    return {
        "compiling": _process.compiling,
        "host_gib": peak_gib(resource.getrusage(resource.RUSAGE_SELF)),
        "device_gib": on_device / 2**30,
        "devices": devices,
    }


class Runner:
    """The process of the side with that dotted name. Both sides get our allocator setting."""

    def __init__(self, name: str, given: Any) -> None:
        self._pool = _new_process()
        self._settings = self._do(_build, name, given)
        self._setting = self._settings[0]
        self._seconds: list[float] = []

    def _do(self, function: Any, *arguments: Any) -> Any:
        return self._pool.submit(function, *arguments).result()

    def call(self, method: str, *arguments: Any) -> Any:
        return self._do(_call, method, *arguments)

    def warm_up(self) -> None:
        self._setting = min(self._settings, key=lambda setting: self._do(_time, setting))

    def take_turn(self) -> None:
        self._seconds.append(self._do(_time, self._setting))

    def finish(self) -> dict[str, Any]:
        median = statistics.median(self._seconds)
        found = {"seconds": median, "turns": self._seconds, "setting": self._setting}
        found |= self._do(_costs)
        found["note"] = self.call("describe", median)
        self._pool.shutdown()
        return found
