#!/usr/bin/env bash
# The trading game: its types, and its tests, some of them in Chromium. Arguments go to make.
set -euo pipefail
cd "$(dirname "$0")/../.."

make lint-game test-game "$@"
