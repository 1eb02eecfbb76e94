#!/usr/bin/env bash
# Installs this clone on an existing Cloud TPU, and trains there. It has never run on a TPU.
#
#     launch/cloud_tpu.sh TPU ZONE train --config=configs/dot_bilstm.py:en_city   # on all its hosts
#     launch/cloud_tpu.sh TPU ZONE sweep --sweep=launch/lee_table4.py             # on its first host
#
# The flags are those of seg_jax.main and seg_jax.sweep, and their paths are on the TPU's hosts,
# under ~/seg_jax. After a lost connection or a pre-emption that keeps the disks, run it again.
set -euo pipefail

if (($# < 4)) || [[ $3 != train && $3 != sweep ]]; then
  echo "Usage: $0 TPU ZONE train|sweep FLAG..." >&2
  exit 2
fi
tpu=$1 zone=$2
shift 2
workers=0
if [[ $1 == train ]]; then
  workers=all
  set -- "$@" --distributed
fi

on_tpu() {
  gcloud compute tpus tpu-vm "$@" --zone="$zone" --worker="$workers"
}

# Tracked and new files as they are now, so that a config need not be committed first.
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
cd "$(dirname "$0")/.."
git ls-files -z --cached --others --exclude-standard |
  while IFS= read -r -d '' file; do
    if [[ -e $file ]]; then printf '%s\0' "$file"; fi
  done | tar --null -T - -czf "$staging/seg_jax.tar.gz"
on_tpu scp "$staging/seg_jax.tar.gz" "$tpu:seg_jax.tar.gz"

# A TPU's own Python may be too old, so uv fetches one.
on_tpu ssh "$tpu" --command='set -e
mkdir -p seg_jax && tar -xzf seg_jax.tar.gz -C seg_jax && cd seg_jax
python3 -m pip install --quiet --upgrade --target .venv/uv uv
[ -d .venv/python ] || .venv/uv/bin/uv venv --quiet --python 3.13 .venv/python
.venv/uv/bin/uv pip install --quiet --python .venv/python -e ".[tpu]"
.venv/python/bin/python -c "import nltk; nltk.download(\"punkt_tab\", raise_on_error=True)"'

on_tpu ssh "$tpu" --command="cd seg_jax && .venv/python/bin/seg-jax $(printf '%q ' "$@")"
