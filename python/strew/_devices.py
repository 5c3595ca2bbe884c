"""One runtime for each device that is used, and one wrapper for each of the caller's streams."""

import os
import threading

from strew import _core, _nvrtc

CPU = -1  # other devices are CUDA's ordinals
MAX_STREAMS = 256

_lock = threading.RLock()
_settings: dict[str, str] = {}
_runtimes: dict[int, object] = {}
_streams: dict[tuple[int, ...], object] = {}  # the least recently found comes first
_inherited: list[object] = []  # the streams of a parent process, which cannot be destroyed here


def find_runtime(device: int) -> object:
    with _lock:
        if device not in _runtimes:
            if device != CPU:
                _nvrtc.load()
            name = "cpu" if device == CPU else f"cuda:{device}"
            _runtimes[device] = _core.runtime_create(name, _settings)
        return _runtimes[device]


def find_stream(device: int, address: int, context: int, thread: int, owner: object) -> object:
    """A wrapper outlives its stream and its thread, so that their bad indices are reported."""
    key = device, address, context, thread
    with _lock:
        if key not in _streams and (device == CPU or not _core.is_capturing(address)):
            _make_room()
        stream = _streams.pop(key, None) or _core.stream_wrap(find_runtime(device), address, owner)
        _streams[key] = stream
        return stream


def _make_room() -> None:
    """It may wait for a device, which would end a capture."""
    while len(_streams) >= MAX_STREAMS:
        oldest = next(iter(_streams))
        _core.runtime_sync(_runtimes[oldest[0]])
        _core.stream_poll(_streams.pop(oldest))


def check(*, wait: bool = True) -> None:
    """Raises IndexError if a GPU call since the last check met a bad index.

    It waits for every device that strew has used. With wait=False it does not, and leaves the calls
    that may still be running for later.
    """
    with _lock:
        streams = _streams.copy()
    if wait:
        for device in {device for device, *_ in streams}:
            _core.runtime_sync(_runtimes[device])  # a stream itself may have been destroyed
    for stream in streams.values():
        _core.stream_poll(stream)
    _core.xla_check(wait)


def configure(**settings: str | int | bool) -> None:
    """Changes settings on all devices. Those that a device fixes must precede its first call."""
    with _lock:
        for name, value in settings.items():
            text = str(value).lower() if isinstance(value, bool) else str(value)
            if not _runtimes:
                _core.runtime_create("cpu", {name: text})  # refuses a bad setting now, not later
            for runtime in _runtimes.values():
                _core.runtime_set(runtime, name, text)
            _settings[name] = text
            _core.xla_forget_plans()


def counters() -> dict[str, int]:
    """What all devices have done so far, such as "compiles", "cache_hits" and "launches"."""
    with _lock:
        find_runtime(CPU)
        each = [_core.runtime_counters(runtime) for runtime in _runtimes.values()]
    return {name: sum(counts[name] for counts in each) for name in each[0]}


def _start_child() -> None:
    """A thread that the fork left behind may have held the lock, or been inside a stream."""
    global _lock
    _lock = threading.RLock()
    _inherited.extend(_streams.values())
    _streams.clear()
    _core.forget_stream()


os.register_at_fork(after_in_child=_start_child)
