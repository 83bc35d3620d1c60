"""The one place where onnxruntime is loaded."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from roomscribe.errors import InputError
from roomscribe.perception.graphs import expect_plain_graph

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

CPU, TENSORRT = "CPUExecutionProvider", "TensorrtExecutionProvider"

log = logging.getLogger(__name__)
_open: WeakValueDictionary[tuple[str, ...], InferenceSession] = WeakValueDictionary()


def open_session(graph: bytes, providers: Sequence[str] = (CPU,)) -> InferenceSession:
    """An ONNX graph on one thread, under those of `providers` that work here, and then the CPU.

    A graph that is open already is shared, as a new model mostly brings the same networks.
    """
    key = hashlib.sha256(graph).hexdigest(), *providers
    session = _open[key] = _open.get(key) or _load(graph, key[0], providers)
    return session


def _load(graph: bytes, digest: str, providers: Sequence[str]) -> InferenceSession:
    onnxruntime = _library()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # so there is no pool to spin
    options.enable_mem_pattern = False  # it would reserve a block for each network
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    options.add_session_config_entry("session.load_model_format", "ONNX")  # as it was checked
    options.log_severity_level = 3
    present = onnxruntime.get_available_providers()
    chosen = [
        (name, _engine_cache(f"{onnxruntime.__version__}-{digest[:16]}") if name == TENSORRT else {})
        for name in dict.fromkeys([*providers, CPU])
        if name in present
    ]
    try:
        expect_plain_graph(graph)
        session = onnxruntime.InferenceSession(graph, options, chosen, read_config_from_model=False)
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(f"a network of the bundle cannot be loaded: {error}") from error
    # A provider that it offers may still fail to start, and it then goes on without.
    if unused := [name for name in providers if name not in session.get_providers()]:
        log.warning(
            "a network runs without %s, which this onnxruntime lacks or cannot start; it offers %s",
            ", ".join(unused),
            ", ".join(present),
        )
    session.disable_fallback()
    session._model_bytes = None  # it keeps the whole graph, only to load it again for that fallback
    return session


def _engine_cache(name: str) -> dict[str, str]:
    """TensorRT builds for minutes. Its cache tells graphs apart by names, not weights; our folders do."""
    if not (home := os.environ.get("CACHE_DIRECTORY")):  # systemd's
        return {}
    return {"trt_engine_cache_enable": "True", "trt_engine_cache_path": f"{home}/tensorrt-{name}"}


@cache
def _library() -> ModuleType:
    """onnxruntime without telemetry, and with one arena that the networks take turns in."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as the library loads
    import onnxruntime as ort

    ort.disable_telemetry_events()
    memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({"arena_extend_strategy": 1}))  # by need
    return ort
