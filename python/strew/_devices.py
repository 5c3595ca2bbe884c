"""One runtime for each device that is used, and one wrapper for each of the caller's streams."""

import threading

from strew import _core, _nvrtc

CPU = -1  # other devices are CUDA's ordinals
MAX_STREAMS = 256

_lock = threading.RLock()
_settings: dict[str, str] = {}
_runtimes: dict[int, object] = {}
_streams: dict[tuple[int, int], object] = {}  # the least recently found comes first


def find_runtime(device: int) -> object:
    with _lock:
        if device not in _runtimes:
            if device != CPU:
                _nvrtc.load()
            name = "cpu" if device == CPU else f"cuda:{device}"
            _runtimes[device] = _core.runtime_create(name, _settings)
        return _runtimes[device]


def find_stream(device: int, address: int, owner: object) -> object:
    key = device, address
    with _lock:
        if key not in _streams and len(_streams) == MAX_STREAMS:
            _core.stream_check(_streams.pop(next(iter(_streams))), True)
        stream = _streams.pop(key, None) or _core.stream_wrap(find_runtime(device), address, owner)
        _streams[key] = stream
        return stream


def check(*, wait: bool = True) -> None:
    """Raises IndexError if a GPU call since the last check met a bad index.

    It waits for every stream that strew has used. With wait=False it does not, and leaves the calls
    that may still be running for later.
    """
    with _lock:
        streams = list(_streams.values())
    for stream in streams:
        _core.stream_check(stream, wait)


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


def counters() -> dict[str, int]:
    """What all devices have done so far, such as "compiles", "cache_hits" and "launches"."""
    with _lock:
        find_runtime(CPU)
        each = [_core.runtime_counters(runtime) for runtime in _runtimes.values()]
    return {name: sum(counts[name] for counts in each) for name in each[0]}
