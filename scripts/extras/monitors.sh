# The monitor and the queue that `npm run bench` measures against.
if [[ " $* " == *" --bench "* ]]; then
  fill "$extras/peers" python=3.12 pip pueue
  "$extras/peers/bin/python" -m pip install --quiet --root-user-action=ignore nvitop
fi
