#!/bin/sh
# Writes random secrets for compose.yaml to the file .env beside it, or to the file that is named. One that exists is kept.
set -eu
file="${1:-$(dirname "$0")/.env}"
[ -e "$file" ] && exit
umask 077
for name in REDIS_PASSWORD S3_SECRET ADMIN_TOKEN METRICS_TOKEN; do
  echo "$name=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"
done >"$file.partial"
mv "$file.partial" "$file"
