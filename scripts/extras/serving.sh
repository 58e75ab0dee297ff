# guidellm, which the benchmark holds `run URL` against. It shares the tests' PyTorch.
if [[ " $* " == *" --bench "* && ! -x "$extras/guidellm/bin/guidellm" ]]; then
  "$extras/torch/bin/python" -m venv --system-site-packages "$extras/guidellm"
  "$extras/guidellm/bin/python" -m pip install --quiet guidellm==0.8.1
fi
