#!/usr/bin/env bash
# Add what the game needs, to `play` or to `test`, to this machine and .venv. Silent when nothing is missing.
set -euo pipefail
cd "$(dirname "$0")/../../.."
purpose=${1:?usage: examples/paper_game/local/setup.sh play|test}
pins=(examples/paper_game/requirements.txt)

if [[ $purpose == test ]]; then
    scripts/setup.sh test
    scripts/system_packages.sh browser
    pins+=(tests/game/requirements.txt)
else
    scripts/setup.sh demo
fi

stamp=.venv/ready-for-game-$purpose
wanted=$(cat requirements.txt "${pins[@]}" | cksum)
if [[ $(cat "$stamp" 2> /dev/null) == "$wanted" ]]; then exit 0; fi

echo "Installing the game's Python packages into .venv"
.venv/bin/python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt \
    "${pins[@]/#/--requirement=}" --editable '.[calendars,prices]'
echo "$wanted" > "$stamp"
