#!/usr/bin/env bash
# The tests that lean on the server, on PostgreSQL 18 from conda-forge. Arguments, such as `test`, go to make instead.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! command -v micromamba > /dev/null; then
    echo "The tests on PostgreSQL 18 get it through micromamba, which is not on PATH. Install micromamba." >&2
    exit 1
fi

# Outside the checkout, which the user that the server runs as may be unable to enter.
folder=$(mktemp -d /tmp/earmark-postgresql-18.XXXXXX)
trap 'rm -rf "$folder"' EXIT
chmod 755 "$folder"
micromamba create --yes --quiet --prefix "$folder/server" --override-channels --channel conda-forge 'postgresql=18'
bin=$folder/server/bin

# pgTAP is plain SQL, so the system's copy serves.
scripts/system_packages.sh test
control=$(printf '%s\n' /usr/share/postgresql/*/extension/pgtap.control | sort -V | tail -1)
if [[ ! -e $control ]]; then
    echo "pgTAP is not under /usr/share/postgresql, so it cannot be copied to PostgreSQL 18." >&2
    exit 1
fi
cp "$(dirname "$control")"/pgtap* "$("$bin/pg_config" --sharedir)/extension/"

"$bin/postgres" --version
# conda-forge has no pg_cron or PL/Proxy, and prometheus.sh runs the tests that need promtool.
export EXCUSED="pg_cron plproxy promtool" PG_BIN=$bin
if (($#)); then
    make "$@"
else
    make pgtap
    make pytest ONLY="$(echo tests/py/{concurrency,installer,model,privileges,upgrade})"
fi
