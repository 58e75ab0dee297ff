#!/usr/bin/env bash
# Installs what the tests need beyond npm, on Debian or Ubuntu: system packages, and a conda-forge prefix in .extras/.
# With --bench it adds the peers that `npm run bench` measures against.
set -euo pipefail
cd "$(dirname "$0")/.."

system=(openssh-client dataset-fashion-mnist build-essential libvulkan1 tmux procps iproute2 xz-utils git zsh fish strace clang-14)
conda=("mesa-lavapipe>=26" "cuda-nvml-dev>=13")
# Ubuntu's is a snap, and its images for CI have Chromium already.
command -v chromium >/dev/null || system+=(chromium)
if [[ " $* " == *" --bench "* ]]; then conda+=(numpy "libblas=*=*openblas") system+=(btop); fi

if ! dpkg -s "${system[@]}" >/dev/null 2>&1; then
  sudo=$([[ $EUID == 0 ]] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${system[@]}" >/dev/null
fi

tool=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "The test extras come from conda-forge. Install micromamba, mamba or conda, and run this again." >&2
  exit 1
}
fill() {
  local verb
  verb=$([[ -d "$1/conda-meta" ]] && echo install || echo create)
  "$tool" "$verb" --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}
prefix=${GPUBENCH_TUI_EXTRAS:-$PWD/.extras/env}
fill "$prefix" "${conda[@]}"
# Prefixes of their own, so that a test can put one on the PATH and get nothing else.
fill "$(dirname "$prefix")/node20" nodejs=20
fill "$(dirname "$prefix")/node24" nodejs=24
fill "$(dirname "$prefix")/tools" py-spy actionlint python=3.12
fill "$(dirname "$prefix")/torch" python=3.12 pytorch-cpu torchvision transformers gguf ruff mypy pip
"$(dirname "$prefix")/torch/bin/python" -m pip install --quiet --root-user-action=ignore accelerate lightning deepspeed
fill "$(dirname "$prefix")/llama" "llama.cpp=*=cpu*"
fill "$(dirname "$prefix")/tfjs" "libtensorflow=2.19.*=cpu*"
bash scripts/install-tfjs-node.sh "$(dirname "$prefix")/tfjs"
# Only the headers, for the stand-ins: the libraries that these depend on are hundreds of megabytes.
fill "$(dirname "$prefix")/cuda" --no-deps "libcublas-dev>=13" cuda-{cudart-dev,crt-dev,cccl}_linux-64">=13"
fill "$(dirname "$prefix")/ptxas" --no-deps cuda-nvcc-tools=12.9

# Servers are unpacked, with the libraries that this machine lacks, and not installed: installing would enable and start them.
servers=(slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge prometheus openssh-server libnss-wrapper)
root=$(dirname "$prefix")/servers
if [[ ! -d "$root" ]]; then
  work=$(mktemp -d "$root.XXXXXX")
  apt-cache show "${servers[@]}" >/dev/null 2>&1 || $([[ $EUID == 0 ]] || echo sudo) apt-get update -qq
  mapfile -t lacking < <(apt-get install --simulate --no-install-recommends "${servers[@]}" | awk '$1 == "Inst" { print $2 }' |
    grep -vE '^(libjs|fonts|node)-')
  (cd "$work" && printf '%s\n' "${servers[@]}" "${lacking[@]}" | sort -u | xargs apt-get download -qq -o APT::Sandbox::User="$(id -un)")
  for package in "$work"/*.deb; do dpkg -x "$package" "$work" && rm "$package"; done
  chmod 755 "$work" && mv "$work" "$root"
fi

# Each part may use `fill`, and installs under $extras.
extras=$(dirname "$prefix")
shopt -s nullglob
for part in scripts/extras/*.sh; do source "$part"; done
