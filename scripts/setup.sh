#!/usr/bin/env bash
# Prepare this machine and .venv for `demo` or for `test`. Quick and silent when nothing is missing.
set -euo pipefail
cd "$(dirname "$0")/.."
purpose=${1:?usage: scripts/setup.sh demo|test}

scripts/system_packages.sh "$purpose"

if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "Earmark needs Python 3.11 or later as python3, and this is $(python3 --version)." >&2
    exit 1
fi

# An editable install names the checkout's path, so a checkout that moved is set up again.
wanted=$({ pwd; cat pyproject.toml requirements.txt; } | cksum)
for stamp in test "$purpose"; do
    if [[ $(cat ".venv/ready-for-$stamp" 2>/dev/null) == "$wanted" ]]; then exit 0; fi
done

echo "Installing Python packages into .venv"
python3 -m venv .venv
if [[ $purpose == test ]]; then pins=--requirement; else pins=--constraint; fi
.venv/bin/python -m pip install --quiet --disable-pip-version-check "$pins" requirements.txt --editable .
echo "$wanted" > ".venv/ready-for-$purpose"
