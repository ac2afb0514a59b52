"""ONNX models, set up so that their output does not depend on the number of cores."""

from typing import Any

import onnxruntime


def open_session(model: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
