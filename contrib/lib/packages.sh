# shellcheck shell=bash
# Installs Debian packages without starting the daemons that they ship.

readonly POLICY_FILE=/usr/sbin/policy-rc.d

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

missing_packages() {
    local package
    for package in "$@"; do
        [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            echo "$package"
    done
}

# Runs a command while no service may start, then puts the site's own policy back.
without_services() (
    if [ -e "$POLICY_FILE" ]; then
        mv "$POLICY_FILE" "$POLICY_FILE.site"
        trap 'mv "$POLICY_FILE.site" "$POLICY_FILE"' EXIT
    else
        trap 'rm -f "$POLICY_FILE"' EXIT
    fi
    printf '#!/bin/sh\nexit 101\n' >"$POLICY_FILE"
    chmod 755 "$POLICY_FILE"
    "$@"
)

# Shows a command's output only when it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    echo "$output" >&2
    die "failed: $*"
}

install_packages() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    [ "${#missing[@]}" -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || die "run this as root, or install first: ${missing[*]}"
    echo "Installing ${missing[*]}"
    quietly apt-get update
    DEBIAN_FRONTEND=noninteractive quietly without_services \
        apt-get -o DPkg::Lock::Timeout=600 install -y --no-install-recommends "${missing[@]}"
}

# Installs the packages that contrib/packages/<name>.list names.
install_lists() {
    local name packages=()
    for name in "$@"; do
        mapfile -t -O "${#packages[@]}" packages < <(grep -Ev '^(#|$)' "$TOP/contrib/packages/$name.list")
    done
    install_packages "${packages[@]}"
}
