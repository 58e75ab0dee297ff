"""Says what one framework in this Python makes of the GPUs. Usage: doctor_probe.py torch | jax | tensorflow

It prints marked lines of JSON as it goes, so that a crash loses only what was still to come. It launches no kernel.
"""

from __future__ import annotations

import contextlib
import ctypes
import glob
import importlib
import importlib.util
import json
import os
import platform
import signal
import sys
import warnings
from typing import Any

LIMIT_SECONDS = 120


def tell(**facts: object) -> None:
    print("\nDOCTOR", json.dumps(facts), flush=True)


def words_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def mapped_libraries() -> list[str]:
    with contextlib.suppress(OSError), open("/proc/self/maps") as maps:
        return sorted({line[line.index("/") :].rstrip("\n") for line in maps if "/lib" in line and ".so" in line})
    return []


def cuda_driver() -> dict[str, object]:
    """cuInit makes no context, so it takes no memory on a GPU."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
        version, status = ctypes.c_int(), driver.cuInit(0)
        driver.cuDriverGetVersion(ctypes.byref(version))
    except (OSError, AttributeError) as error:
        return {"error": str(error)}
    paths = [path for path in mapped_libraries() if os.path.basename(path).startswith("libcuda.so")]
    return {"status": status, "version": version.value or None, "path": paths[0] if paths else None}


def wheel_facts(folder: str) -> dict[str, object]:
    """What can be known of a PyTorch that will not load."""
    packages = glob.escape(os.path.dirname(folder))
    own = glob.glob(f"{packages}/nvidia/*/lib/lib*.so*") + glob.glob(f"{packages}/torch/lib/lib*.so*")
    from_conda = glob.glob(f"{glob.escape(sys.prefix)}/conda-meta/pytorch-[0-9]*.json")
    return {"ownLibraries": own, "fromConda": bool(from_conda) and folder.startswith(sys.prefix)}


def probe_torch(torch: Any) -> None:
    tell(version=str(torch.__version__), cuda=torch.version.cuda, hip=getattr(torch.version, "hip", None))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        usable = torch.backends.mps.is_available() if sys.platform == "darwin" else torch.cuda.is_available()
    tell(usable=bool(usable), complaint=str(caught[0].message) if caught else None)
    if not torch.version.cuda:
        return
    with contextlib.suppress(AttributeError):
        # Most releases list none while they see no GPU.
        tell(architectures=torch.cuda.get_arch_list() or (torch._C._cuda_getArchFlags() or "").split())
    try:
        torch.backends.cudnn.version()
    except RuntimeError as error:
        tell(cudnnError=str(error))
    except AttributeError:
        pass
    tell(loadedLibraries=mapped_libraries())


def probe_jax(jax: Any) -> None:
    tell(version=str(jax.__version__))
    tell(usable=any(device.platform != "cpu" for device in jax.devices()))


def probe_tensorflow(tensorflow: Any) -> None:
    tell(version=str(tensorflow.__version__))
    tell(usable=bool(tensorflow.config.list_physical_devices("GPU")))


PROBES = {"torch": probe_torch, "jax": probe_jax, "tensorflow": probe_tensorflow}


def folder_of(package: str) -> str | None:
    """A bare folder of that name, as an uninstall leaves behind, is no package."""
    spec = importlib.util.find_spec(package)
    return os.path.dirname(spec.origin) if spec and spec.origin else None


def main(framework: str) -> None:
    signal.alarm(LIMIT_SECONDS)
    # JAX would take three quarters of each card.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    installed = [name for name in (*PROBES, "torchvision", "torchaudio", "pip") if folder_of(name)]
    tell(installed=installed, pythonMinor=sys.version_info[1], machine=platform.machine(), prefix=sys.prefix)
    folder = folder_of(framework)
    if framework == "torch":
        tell(**wheel_facts(folder) if folder else {})
        tell(driver=cuda_driver())
    try:
        if folder:
            PROBES[framework](importlib.import_module(framework))
    except Exception as error:
        tell(error=words_of(error))
    tell(done=True)


if __name__ == "__main__":
    main(sys.argv[-1])
    # A framework may take seconds to end, or hang there.
    os._exit(0)
