"""Compiles every kernel with numba, into one module of LLVM's intermediate code."""

import importlib
import pkgutil
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.extending import register_jitable

from earwitness.features import kernels
from earwitness.features.native import lowering  # noqa: F401
from earwitness.features.native.jit import ELEMENTS, ENTRIES, KERNELS

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}
_TYPES: dict[Any, Any] = {int: numba.int64, float: numba.float64, None: numba.void}
_TYPES |= {kind: numba.types.CPointer(getattr(numba, name)) for kind, name in ELEMENTS.items()}


def compile_kernels(machine: Any) -> Any:
    """The module, in which each entry is a C function under its own dotted name."""
    for found in pkgutil.iter_modules(kernels.__path__, f"{kernels.__name__}."):
        importlib.import_module(found.name)
    for function in KERNELS:
        register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function)
    modules = []
    for name, function in ENTRIES.items():
        *kinds, result = (_TYPES[kind] for kind in function.__annotations__.values())
        compiled = numba.cfunc(result(*kinds), **_OPTIONS)(function)
        module = llvm.parse_assembly(compiled.inspect_llvm())
        module.get_function(compiled.native_name).name = name
        modules.append(module)
    whole = modules.pop()
    for module in modules:
        whole.link_in(module)
    # Once the kernels are private, LLVM sees that none raises, and drops numba's handling of that.
    for symbol in (*whole.functions, *whole.global_variables):
        if not symbol.is_declaration and symbol.name not in ENTRIES:
            symbol.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_unrolling = tuning.loop_vectorization = False  # numba has done both
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(whole, passes)
    return whole


def start_runtime() -> None:
    """Have numba make its helper functions known to LLVM, as it does before its first compile."""
    numba.cfunc("void()")(lambda: None)
