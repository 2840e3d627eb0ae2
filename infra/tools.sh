#!/bin/sh
# Installs the named tools (sam, ministack, cargo-lambda) from PyPI, each into its own virtualenv in the user's cache.
set -eu
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tares

for tool in "$@"; do
  case $tool in
    sam) packages="aws-sam-cli==1.170.0" ;;
    ministack) packages="ministack==1.5.33 aws-sam-translator boto3==1.43.106" ;;
    cargo-lambda) packages="cargo-lambda==1.9.2 ziglang==0.17.1" ;;
    peer) packages="tares==1.51.1" ;;
    *) echo "unknown tool: $tool" >&2; exit 2 ;;
  esac
  venv=$cache/$tool
  [ "$(cat "$venv/installed" 2>/dev/null)" = "$packages" ] && continue
  echo "Installing $packages into $venv" >&2
  python3 -m venv --clear "$venv"
  # shellcheck disable=SC2086
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile $packages
  echo "$packages" > "$venv/installed"
done
