#!/bin/sh
# The main job from end to end, with no key, no sandbox and no network. Usage: demo.sh FOLDER
set -eu
mkdir -p "$1"
cd "$1"

step() {
  printf '\n$ %s\n' "$*"
  "$@"
}

step casekit synth anr --seed 1 --out android_anr.pftrace.gz --force
step casekit synth desktop-gpu --seed 1 --out desktop_gpu.pftrace --force
step casekit new anr-why --trace android_anr.pftrace.gz --force
step casekit new startup-trap --trace desktop_gpu.pftrace --trap --force
step casekit validate cases/
for agent in nop fabricator oracle; do
  step runner run --agent "$agent" --runs 1
done
