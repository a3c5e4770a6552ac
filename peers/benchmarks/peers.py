"""How each peer loads and runs a converted case. Each is imported only when it is asked for."""

from collections.abc import Callable
from typing import Any

from benchmarks.case import Converted

# The ways to run a case, each of which gives the result. A peer is credited with its fastest.
Runs = list[Callable[[], Any]]


def in_tensorflow(case: Converted, threads: int, compiled: bool = False) -> Runs:
    import tensorflow as tf
    from tensorflow.python.eager import context

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    inputs = {f"{name}:0": x for name, x in case.inputs().items()}
    graph_def = tf.compat.v1.GraphDef.FromString((case.folder / "model.pb").read_bytes())

    # A compiled loop finds its body only among the functions of the eager context.
    for function_def in graph_def.library.function:
        context.context().add_function_def(function_def)

    def imported(*xs: Any) -> Any:
        feeds = dict(zip(inputs, xs, strict=True))
        return tf.import_graph_def(graph_def, feeds, ["Identity:0"])[0]

    tensors = [tf.constant(x) for x in inputs.values()]
    function = tf.function(imported, autograph=False, jit_compile=compiled)
    concrete = function.get_concrete_function(*tensors)
    if compiled:
        return [lambda: concrete(*tensors).numpy()]

    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=threads)
    in_session = tf.compat.v1.Session(graph=graph, config=config).make_callable(
        "Identity:0", list(inputs)
    )
    return [lambda: concrete(*tensors), lambda: in_session(*inputs.values())]


def in_xla(case: Converted, threads: int) -> Runs:
    return in_tensorflow(case, threads, compiled=True)


def in_onnx_runtime(case: Converted, threads: int) -> Runs:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(case.folder / "model.onnx", options)
    inputs = dict(
        zip((it.name for it in session.get_inputs()), case.inputs().values(), strict=True)
    )
    result = session.run(None, inputs)[0]
    binding = session.io_binding()
    for name, x in inputs.items():
        binding.bind_cpu_input(name, x)
    output = onnxruntime.OrtValue.ortvalue_from_numpy(result)
    binding.bind_ortvalue_output(session.get_outputs()[0].name, output)

    def in_place() -> Any:
        session.run_with_iobinding(binding)
        return result

    return [in_place, lambda: session.run(None, inputs)[0]]


def in_litert(case: Converted, threads: int) -> Runs:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(case.folder / "model.tflite"), num_threads=threads)
    interpreter.allocate_tensors()
    for details, x in zip(interpreter.get_input_details(), case.inputs().values(), strict=True):
        interpreter.set_tensor(details["index"], x)
    result = interpreter.tensor(interpreter.get_output_details()[0]["index"])

    def in_place() -> Any:
        interpreter.invoke()
        return result()

    return [in_place]


PEERS: dict[str, Callable[[Converted, int], Runs]] = {
    "TensorFlow": in_tensorflow,
    "XLA": in_xla,
    "ONNX Runtime": in_onnx_runtime,
    "LiteRT": in_litert,
}
