"""`profile --torch` puts this on PYTHONPATH as sitecustomize.py, beside the modules that time and trace steps.

Every Python that the command starts runs it, so it is in syntax that Python 2 reads too, and it loads nothing more
until PyTorch is imported.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

HERE = os.path.dirname(os.path.abspath(__file__))
OLDEST_PYTHON = (3, 8)


def install_probes(module):  # type: (Any) -> None
    sys.path.append(HERE)
    try:
        import gpubench_probes
    except ModuleNotFoundError:
        return  # This process has outlived `profile`, which removed the folder.
    finally:
        sys.path.remove(HERE)
    gpubench_probes.after_import(module)


class ImportWatcher:
    """An import finder that finds nothing itself, and has the probes installed once these modules have been run."""

    def __init__(self):  # type: () -> None
        self.awaited = {"torch", "torch._dynamo.eval_frame"}
        self.asking = False

    def find_spec(self, name, path=None, target=None):  # type: (str, Any, Any) -> Any
        # Another finder of this kind may ask us in turn.
        if name not in self.awaited or self.asking:
            return None
        self.asking = True
        try:
            found = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, found), None)  # type: Any
        finally:
            self.asking = False
        if spec and hasattr(spec.loader, "exec_module"):
            run = spec.loader.exec_module

            def run_and_install(module):  # type: (Any) -> None
                run(module)
                if module.__name__ in self.awaited:
                    self.awaited.remove(module.__name__)
                    install_probes(module)

            spec.loader.exec_module = run_and_install
        return spec


def run_the_next_sitecustomize():  # type: () -> None
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != HERE]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if __name__ not in str(error):
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


if sys.version_info >= OLDEST_PYTHON:
    sys.meta_path.insert(0, ImportWatcher())
run_the_next_sitecustomize()
