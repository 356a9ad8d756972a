#!/bin/sh
# The main job from end to end, with no key, no sandbox and no network. Usage: demo.sh FOLDER
set -eu
mkdir -p "$1"
cd "$1"
rm -rf results/nop results/fabricator results/oracle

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
  printf '\n$ runner run --agent %s --out results/%s\n' "$agent" "$agent"
  runner run --agent "$agent" --out "results/$agent" >/dev/null
done
step runner compare results/nop results/oracle results/fabricator --out results/report.html
printf '\nThe same report as a page: %s/results/report.html\n' "$1"
