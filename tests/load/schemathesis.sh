#!/bin/sh
# Usage: schemathesis.sh TARES SCHEMATHESIS [option...]
#
# Schemathesis makes up URLs and sources, and Tares would connect to them. So both run in namespaces whose only network
# is loopback, and whose /run, where the Docker engine's socket would be, is empty.
set -eu

if [ "${1:-}" != --isolated ]; then
    exec unshare --map-root-user --net --mount "$0" --isolated "$@"
fi
tares=$(realpath "$2") schemathesis=$(realpath "$3")
shift 3
[ "$(ip -oneline link | wc -l)" = 1 ] || { echo "there is a network besides loopback" >&2; exit 1; }
mount -t tmpfs -o size=512m tmpfs /run
ip link set lo up
cd /run

key=key-for-schemathesis-0123456789
cat >catalog.yaml <<'CATALOG'
sources: [{name: logs, connector: webhook}, {name: otel, connector: otlp}]
triggers: [{name: any, sources: [logs]}]
agents: [{name: triage, trigger: any, enabled: true}]
CATALOG
"$tares" openapi >openapi.json
env -i TARES_AUTH_TOKEN=$key AWS_EC2_METADATA_DISABLED=true AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test \
    AWS_ENDPOINT_URL=http://127.0.0.1:9 "$tares" up --data-dir data --catalog catalog.yaml >tares.log 2>&1 &
trap 'kill $!' EXIT
sleep 1

status=0
env -i LANG=C.UTF-8 "$schemathesis" run openapi.json --url http://127.0.0.1:8787 --header "Authorization: Bearer $key" \
    --checks not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth \
    --seed 1 --request-timeout 30 --continue-on-failure --suppress-health-check all --warnings off --no-color "$@" || status=$?
! grep -A2 panicked tares.log && exit $status
