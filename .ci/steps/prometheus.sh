#!/usr/bin/env bash
# Has promtool judge `earmark status --prometheus` and the alert rules. Arguments go to make.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! command -v promtool > /dev/null; then
    # Unpacked and not installed, because the package would start a server.
    folder=$(mktemp -d)
    trap 'rm -rf "$folder"' EXIT
    if ((EUID == 0)); then apt-get update -qq; fi
    if apt-cache show promtool > /dev/null 2>&1; then package=promtool; else package=prometheus; fi
    (cd "$folder" && apt-get download -qq "$package" && dpkg-deb --extract ./*.deb .)
    PATH=$folder/usr/bin:$PATH
fi

promtool check rules deploy/prometheus-rules.yml
make pytest ONLY="tests/py/operations/test_status.py -k promtool" "$@"
