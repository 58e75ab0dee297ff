# The oldest PyTorch that the docs name, the oldest for several nodes, a later one, and a Python older than any of them.
[[ -x "$extras/torch-2.0/bin/python" ]] || fill "$extras/torch-2.0" python=3.8 "pytorch=2.0.*=cpu_generic*" "numpy<2"
[[ -x "$extras/torch-2.1/bin/python" ]] || fill "$extras/torch-2.1" python=3.10 "pytorch=2.1.*=cpu_generic*" "numpy<2"
[[ -x "$extras/torch-2.5/bin/python" ]] || fill "$extras/torch-2.5" python=3.11 "pytorch=2.5.*=cpu_generic*" numpy
[[ -x "$extras/python-2.7/bin/python" ]] || fill "$extras/python-2.7" python=2.7
