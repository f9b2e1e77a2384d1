#!/usr/bin/env bash
# Gradescope runs this once, when it builds the image. A zip need not keep the program's execute bit.
set -euo pipefail
chmod +x /autograder/source/runner
apt-get update
apt-get install --yes jq
