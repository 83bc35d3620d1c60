"""What a bundle's graph may do under onnxruntime, and where it runs."""

import contextlib
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

from roomscribe.errors import InputError
from roomscribe.perception import runtime
from roomscribe.perception.graphs import expect_plain_graph
from roomscribe.perception.runtime import CPU, TENSORRT, open_session

RESULT = [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1])]


def weights(value=2):
    return numpy_helper.from_array(np.float32([value]), "w")


def graph(node=None, tensors=None):
    node = node or helper.make_node("LeakyRelu", ["w"], ["y"], domain="", alpha=0.5)
    body = helper.make_graph([node], "test", [], RESULT, [weights()] if tensors is None else tensors)
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(body, ir_version=8, opset_imports=opsets).SerializeToString()


def test_a_plain_graph_runs():
    assert open_session(graph(tensors=[weights(-4)])).run(None, {}) == [-2]


def test_an_open_graph_is_shared_and_freed_with_its_last_user():
    session = open_session(graph())
    assert open_session(graph()) is session is not open_session(graph(tensors=[weights(3)]))
    session = weakref.ref(session)
    assert session() is None


@pytest.mark.parametrize("as_constant", [False, True])
def test_weights_in_another_file_are_refused(tmp_path, monkeypatch, as_constant):
    monkeypatch.chdir(tmp_path)
    np.float32([7]).tofile("weights.bin")
    apart = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[1], data_location=TensorProto.EXTERNAL)
    apart.external_data.add(key="location", value="weights.bin")
    constant = helper.make_node("Constant", [], ["y"], value=apart)
    with pytest.raises(InputError, match="cannot be loaded: it has weights that are kept in another file"):
        open_session(graph(constant, []) if as_constant else graph(tensors=[apart]))


def test_other_operators_and_inner_graphs_are_refused():
    with pytest.raises(InputError, match="not standard ONNX"):
        open_session(graph(helper.make_node("Gelu", ["w"], ["y"], domain="com.microsoft")))
    inner = helper.make_graph([], "inner", [], RESULT)
    with pytest.raises(InputError, match="a loop"):
        open_session(graph(helper.make_node("Loop", ["", "", "w"], ["y"], body=inner)))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, len(graph())), st.binary(max_size=12), st.integers(0, 4))
def test_damage_is_only_ever_an_input_error(at, junk, replaced):
    with contextlib.suppress(InputError):
        assert expect_plain_graph(graph()[:at] + junk + graph()[at + replaced :]) is None


@pytest.fixture(name="asked")
def broken_gpu(monkeypatch):
    """An onnxruntime that offers TensorRT, but goes on with the CPU. The list of providers asked for."""
    library, asked = runtime._library(), []
    real = library.InferenceSession

    def session(graph, options, providers, **more):
        asked.append(dict(providers))
        return real(graph, options, [CPU], **more)

    monkeypatch.setattr(library, "get_available_providers", lambda: [TENSORRT, CPU])
    monkeypatch.setattr(library, "InferenceSession", session)
    return asked


def test_a_provider_that_does_not_start_is_logged(asked, caplog):
    open_session(graph(), [TENSORRT])
    assert list(asked[0]) == [TENSORRT, CPU] and f"without {TENSORRT}" in caplog.text


def test_engines_are_cached_apart_for_other_weights(asked, monkeypatch, tmp_path):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path))
    for value in (1, 1, 2):
        open_session(graph(tensors=[weights(value)]), [TENSORRT])
    first, again, other = (each[TENSORRT]["trt_engine_cache_path"] for each in asked)
    assert first == again != other and first.startswith(str(tmp_path))
