"""Runs the command in real processes that need not import the large libraries again.

A server forks once per command. The child gets its own streams, environment and folder, imports
earwitness itself, and ends as any interpreter does. A library is loaded into the server only after
a command has imported it unaided.
"""

import atexit
import gc
import importlib
import io
import json
import os
import runpy
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

LIBRARIES = (
    "typer",
    "pydantic.type_adapter",
    "pydantic.types",
    "pydantic.plugin._loader",
    "filelock",
    "jinja2",
    "numpy",
    "numpy.ma",
    "av",
    "llvmlite.binding",
    "scipy.fft",
    "scipy.optimize",
    "scipy.signal",
    "scipy.stats",
    "pandas",
    "pyarrow.compute",
    "pyarrow.parquet",
    "sklearn.ensemble",
    "sklearn.linear_model",
    "lightgbm",
    "matplotlib.figure",
    "openai",
    "openai.resources",
    "google.genai",
    "torch",
    "torch._dynamo",
    "transformers",
    "transformers.modeling_utils",
    "transformers.processing_utils",
    "peft",
)
# Python and those libraries read such variables as they start, which is too early for a fork.
READ_AT_START = (
    *("PYTHON", "PATH", "HOME", "XDG_", "TMP", "LANG", "LC_", "TZ", "LD_", "MPL", "OPENAI_LOG"),
    *("HF_", "HUGGINGFACE_", "TRANSFORMERS_", "TORCH_", "CUDA_", "OMP_", "MKL_", "OPENBLAS_"),
    *("TYPER_", "PYDANTIC_"),
)


def _settings(env):
    return {name: value for name, value in env.items() if name.startswith(READ_AT_START)}


class ForkServer:
    """The test process's end. The server starts with the first command."""

    def __init__(self):
        self._env = dict(os.environ)
        self._process = self._channel = None
        self._busy = threading.Lock()

    def run(self, arguments, *, env, input=None, cwd=None, **others):
        """Like `subprocess.run` with captured text, or ``None`` if a fork would differ from it."""
        if others or sys.platform != "linux" or _settings(env) != _settings(self._env):
            return None
        if not self._busy.acquire(blocking=False):
            return None
        try:
            request = {"arguments": arguments, "env": env, "cwd": str(Path(cwd or ".").resolve())}
            return subprocess.CompletedProcess(arguments, *self._exchange(request, input or ""))
        except BaseException:
            self.close()
            raise
        finally:
            self._busy.release()

    def close(self):
        if self._process is not None:
            self._channel.close()
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _start(self):
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._env,
                pass_fds=[theirs.fileno()],
            )

    def _exchange(self, request, text):
        if self._process is None:
            self._start()
        (their_in, stdin), (stdout, their_out), (stderr, their_err) = (os.pipe() for _ in range(3))
        theirs = [their_in, their_out, their_err]
        socket.send_fds(self._channel, [json.dumps(request).encode()], theirs)
        for descriptor in theirs:
            os.close(descriptor)
        with ThreadPoolExecutor() as threads:
            outputs = threads.map(_read, (stdout, stderr))
            with suppress(BrokenPipeError), io.FileIO(stdin, "w") as file:
                file.write(text.encode())
            return int(self._channel.recv(16)), *outputs


def _read(descriptor):
    with os.fdopen(descriptor, encoding="utf-8") as file:
        return file.read()


def _serve(channel):
    """Answer each request with an exit status. Only a child returns."""
    imported, report = os.pipe()
    os.set_blocking(imported, False)
    gc.disable()
    while True:
        request, streams, _, _ = socket.recv_fds(channel, 1 << 20, 3)
        if not request:
            os._exit(0)
        with suppress(BlockingIOError):
            for name in os.read(imported, 1 << 16).decode().split():
                importlib.import_module(name)
        gc.freeze()
        child = os.fork()
        for number, stream in enumerate(streams):
            if child == 0:
                os.dup2(stream, number)
            os.close(stream)
        if child == 0:
            gc.enable()
            atexit.register(_report_imports, report)
            return json.loads(request)
        channel.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _report_imports(pipe):
    os.write(pipe, " ".join(name for name in LIBRARIES if name in sys.modules).encode())


def _become_command(arguments, env, cwd):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.path.insert(0, cwd)
    sys.argv[1:] = arguments
    # Inherited random states would make a command that forgets its seed look repeatable.
    for name in ("numpy.random", "torch"):
        if name in sys.modules:
            sys.modules[name].seed()
    runpy.run_module("earwitness", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as _channel:
        _request = _serve(_channel)
    _become_command(**_request)
