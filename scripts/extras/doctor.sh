# PyTorch's own wheel for CUDA 12.8, with the libraries that it brings, for `doctor` to look at. It is 6.6 GB unpacked.
if [[ ! -f "$extras/torch-cuda/installed" ]]; then
  "$extras/tools/bin/python" -m venv "$extras/torch-cuda"
  "$extras/torch-cuda/bin/python" -m pip install --quiet --no-compile --no-cache-dir torch==2.9.1
  touch "$extras/torch-cuda/installed"
fi
