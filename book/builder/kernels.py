"""A fresh kernel for each chapter, forked from one process that has done the importing."""

import multiprocessing
import os
import sys
import threading
from multiprocessing.connection import wait
from typing import Any

from ipykernel.kernelapp import IPKernelApp
from jupyter_client import AsyncKernelManager
from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.provisioning import LocalProvisioner

from shface.experiment.workers import dismiss_workers

# Elsewhere, system libraries do not survive a fork, so each kernel imports for itself.
CONTEXT: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
CONTEXT.set_forkserver_preload([__name__, "book.builder.preload"])


class _Kernel(CONTEXT.Process):
    """With the parts of `subprocess.Popen` that Jupyter uses."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return self.exitcode

    def wait(self) -> int:
        self.join()
        return self.exitcode

    def send_signal(self, number: int) -> None:
        os.kill(self.pid, number)


class _Provisioner(LocalProvisioner):
    async def launch_kernel(self, cmd: list[str], **_: Any) -> KernelConnectionInfo:
        self.process = kernel = _Kernel(target=_serve, args=[cmd[cmd.index("-f") :]])
        kernel.start()
        return self.connection_info


class Manager(AsyncKernelManager):
    """For papermill's `kernel_manager_class`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.provisioner = _Provisioner(kernel_spec=self.kernel_spec, parent=self)


def _serve(arguments: list[str]) -> None:
    multiprocessing.set_start_method(None, force=True)  # as in any other kernel
    threading.Thread(target=_end_with_the_builder, daemon=True).start()
    try:
        IPKernelApp.launch_instance(arguments)
    finally:
        if multiprocessing.active_children():  # idle workers, which it would wait for
            dismiss_workers()


def _end_with_the_builder() -> None:
    wait([multiprocessing.parent_process().sentinel])  # type: ignore[union-attr]
    os._exit(1)
