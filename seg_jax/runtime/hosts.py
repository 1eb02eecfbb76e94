"""What the processes of one run tell each other. With a single process, it all costs nothing.

Every process makes the same calls in the same order. Only one of them, the first, touches the
workdir, so the hosts need not share a file system. It is process 0 until `choose_first` says.
"""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
from flax import serialization
from jax.experimental import multihost_utils
from jaxtyping import UInt8

from seg_jax.errors import InputError, brief
from seg_jax.runtime import compilation

T = TypeVar("T")

_first_process = 0


def join(coordinator: str | None, processes: int | None, process: int | None) -> None:
    """Connects this process to the others. Without arguments, JAX asks the cluster who they are."""
    # JAX would swallow SIGTERM, and keep the others waiting five minutes for a process that quits.
    jax.config.update("jax_enable_preemption_service", False)
    options: dict[str, Any] = {"shutdown_timeout_seconds": 20}
    if coordinator:
        options["cluster_detection_method"] = "deactivate"
        if re.match(r"localhost:|127\.", coordinator):  # JAX would listen on every interface.
            options["coordinator_bind_address"] = coordinator
    try:
        jax.distributed.initialize(coordinator, processes, process, **options)
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot join the other processes ({brief(error)}). Outside Cloud TPU, Slurm and Open "
            "MPI, give each one --coordinator, --processes and --process."
        ) from error
    compilation.use_cache()
    gather(None)  # The first exchange has a short deadline, so it can't wait for a corpus to load.


def is_first() -> bool:
    """Whether this is the process that touches the workdir."""
    return jax.process_index() == _first_process


def choose_first(progress: int) -> None:
    """Makes the process with the most `progress` the first. Of equals, the lowest number wins."""
    global _first_process
    _first_process = int(np.argmax(gather(progress)))


def share(items: Sequence[T]) -> Sequence[T]:
    """This process's part of some work: every nth item, from its own number on."""
    return items[jax.process_index() :: jax.process_count()]


def _padded(data: bytes, min_size: int) -> UInt8[np.ndarray, " bytes"]:
    """The message, padded to one of a few sizes, since each size is compiled."""
    step = max(4096, 1 << min_size.bit_length() >> 3)
    return np.frombuffer(data.ljust(min_size + -min_size % step), np.uint8)


def gather(value: T) -> list[T]:
    """Every process's value: arrays, bytes and JSON values, in lists and dicts."""
    if jax.process_count() == 1:
        return [value]
    data = serialization.msgpack_serialize(value)
    sizes = multihost_utils.process_allgather(np.int32(len(data))).tolist()
    rows = multihost_utils.process_allgather(_padded(data, max(sizes)))
    return [serialization.msgpack_restore(rows[n, :size].tobytes()) for n, size in enumerate(sizes)]


def broadcast(value: T) -> T:
    """The first process's value, of a kind that `gather` takes."""
    if jax.process_count() == 1:
        return value
    data = serialization.msgpack_serialize(value) if is_first() else b""
    size = max(gather(len(data)))
    # As words, since the training state of a large encoder has more than 2**31 bytes.
    words = multihost_utils.broadcast_one_to_all(_padded(data, size).view(np.uint32), is_first())
    return value if is_first() else serialization.msgpack_restore(words.tobytes()[:size])


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Stops every process if one meets bad input here, where the others would wait for it.

    The block itself must not exchange anything.
    """
    try:
        yield
    except (InputError, OSError) as error:
        gather(str(error))
        raise
    for process, message in enumerate(gather(None)):
        if message is not None:
            raise InputError(f"Process {process} stopped: {message}")


def first(action: Callable[[], T]) -> T:
    """Runs `action` in the first process alone, and returns its result in every process."""
    with together():
        value: Any = action() if is_first() else None
    return broadcast(value)


@contextlib.contextmanager
def held(lock: contextlib.AbstractContextManager[object]) -> Iterator[None]:
    """Holds `lock` in the first process, on behalf of all, for the length of the block."""
    with contextlib.ExitStack() as stack:
        with together():
            if is_first():
                stack.enter_context(lock)
        yield


def check_same(**facts: str) -> None:
    """Refuses processes that would train on different things."""
    all_facts = gather(facts)
    for process, other in enumerate(all_facts):
        if different := [name for name in facts if other[name] != all_facts[0][name]]:
            raise InputError(
                f"Processes 0 and {process} differ in their {' and '.join(different)}. Give every "
                "host the same command, the same files and the same number of devices."
            )
