#!/usr/bin/env bash
# On Debian or Ubuntu, install the system packages that `demo`, `test`, `node` or `browser` lacks. Elsewhere, list them.
set -euo pipefail
purpose=${1:?usage: scripts/system_packages.sh demo|test|node|browser}
missing=()

have() { command -v "$1" > /dev/null || [[ -x /usr/sbin/$1 ]]; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

newest_installed_major() {
    printf '%s\n' /usr/lib/postgresql/*/bin/initdb | cut -d/ -f5 | awk '$1 + 0 >= 15' | sort -n | tail -1
}

# MAJOR stands for a version that only apt can tell, when no PostgreSQL is installed yet.
find_missing_server_packages() {
    local major extensions=(pg_cron:cron) extension
    major=$(newest_installed_major)
    if [[ -z $major ]]; then
        # A server from another source brings its own extensions.
        if have initdb; then return; fi
        major=MAJOR
        missing+=(postgresql-MAJOR)
    fi
    if [[ $purpose == test ]]; then extensions+=(pgtap:pgtap plpgsql_check:plpgsql-check plproxy:plproxy); fi
    for extension in "${extensions[@]}"; do
        if [[ ! -e /usr/share/postgresql/$major/extension/${extension%:*}.control ]]; then
            missing+=("postgresql-$major-${extension#*:}")
        fi
    done
}

find_missing() {
    python3 -c 'import ensurepip, venv' 2> /dev/null || missing+=(python3-venv)
    if [[ -z ${PG_BIN:-} ]]; then find_missing_server_packages; fi
    if [[ $purpose == node ]]; then have npm || missing+=(nodejs npm); fi
    if [[ $purpose == browser ]]; then have chromium || missing+=(chromium); fi
    if [[ $purpose == test ]]; then
        have pg_prove || missing+=(libtap-parser-sourcehandler-pgtap-perl)
        have git || missing+=(git)
        # Its tests skip without it, so it is worth asking for only where it can be had for nothing.
        if have apt-get; then have pgbouncer || missing+=(pgbouncer); fi
    fi
}

explain_and_stop() {
    cat >&2 << TEXT
$1
Earmark needs Python 3.11+ with venv, and PostgreSQL 15+ (initdb on PATH, or its folder in PG_BIN).
The tests also use pg_cron, pgTAP with pg_prove, plpgsql_check, PL/Proxy, PgBouncer and git, and the slow ones Node and Chromium.
Missing here, by their Debian names: ${missing[*]//MAJOR/<version>}
TEXT
    exit 1
}

# Debian's packages would create a cluster and start services. Earmark runs a private cluster instead.
keep_services_off() {
    local no_cluster=/etc/postgresql-common/createcluster.d/earmark-setup.conf policy=/usr/sbin/policy-rc.d
    temporary=("$no_cluster")
    trap 'as_root rm -f "${temporary[@]}"' EXIT
    as_root mkdir -p "$(dirname "$no_cluster")"
    echo 'create_main_cluster = false' | as_root tee "$no_cluster" > /dev/null
    if [[ ! -e $policy ]]; then
        temporary+=("$policy")
        printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" > /dev/null
        as_root chmod +x "$policy"
    fi
}

install_missing() {
    local major
    echo "Installing with apt-get, as root: ${missing[*]//MAJOR/<version>}"
    as_root apt-get update -qq
    if [[ ${missing[*]} == *MAJOR* ]]; then
        major=$(apt-cache depends postgresql | sed -nE 's/.*Depends: postgresql-([0-9]+)$/\1/p')
        ((${major:-0} >= 15)) || explain_and_stop "This release offers PostgreSQL ${major:-in no version}."
        missing=("${missing[@]//MAJOR/$major}")
    fi
    keep_services_off
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends --no-upgrade "${missing[@]}"
    if [[ ${missing[*]} == *pgbouncer* && -d /run/systemd/system ]]; then
        as_root systemctl disable --quiet pgbouncer
    fi
}

find_missing
if ((${#missing[@]} == 0)); then exit 0; fi
have apt-get || explain_and_stop "This is not Debian or Ubuntu, so nothing was installed."
((EUID == 0)) || have sudo || explain_and_stop "Installing packages needs root, and there is no sudo."
install_missing
