#!/bin/sh
# Installs the Debian packages that are missing, if it runs as root on a system that has them.
set -eu

missing=
for package; do
    dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q ' installed' ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0
if [ "$(id -u)" -ne 0 ] || ! command -v apt-get >/dev/null; then
    echo "error: the tests need these Debian packages:$missing" >&2
    echo "  To install them: sudo apt-get install$missing" >&2
    exit 1
fi
apt-get update -qq
# shellcheck disable=SC2086 # Package names have no spaces.
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
