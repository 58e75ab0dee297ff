#!/usr/bin/env bash
# Compiles our CUDA kernels to PTX: to the committed file, or to the one named (- for standard output).
# Another clang would give other text. PTX 6.0 for sm_50 loads on any card from Maxwell on, with any driver from 384 on.
set -euo pipefail
kernels=$(dirname "$0")/../src/engines/cuda/kernels
clang-14 -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-path=/nonexistent -O2 -S -Wall -Werror \
  --cuda-gpu-arch=sm_50 -Xclang -target-feature -Xclang +ptx60 -fno-verbose-asm \
  -o "${1:-$kernels/kernels.ptx}" "$kernels/kernels.cu"
