#!/bin/sh
# The main job from end to end, with no key, no sandbox and no network.
# Usage: demo.sh FOLDER [RUNS]
set -eu
agent=$(cd "$(dirname "$0")" && pwd)/demo_agent.py
mkdir -p "$1"
cd "$1"
rm -rf results/demo

# Shows a command, and its output only if it fails.
step() {
  printf '$'
  for word; do
    case $word in *' '*) printf " '%s'" "$word" ;; *) printf ' %s' "$word" ;; esac
  done
  echo
  "$@" >demo.log 2>&1 || { cat demo.log >&2; exit 1; }
}

echo "Two synthetic traces, and a case from each:"
for seed in 1 2; do
  step casekit synth memory-peak --seed $seed --out memory-$seed.pftrace --force
  step casekit new memory-$seed --recipe memory-peak --trace memory-$seed.pftrace --force
done
# With no key there is no judge, so the graders that need one go.
find cases -name '*.md' -exec grep -q '^type: llm' {} \; -delete
step casekit validate --only lint,truth,graders

cp "$agent" agent.py
cat >conditions.json <<'END'
{
  "prices": {"scripted": {"input": 3, "output": 15}},
  "conditions": {
    "scripted-baseline": {"env": {"STYLE": "wandering"}},
    "scripted-direct": {"env": {"STYLE": "direct"}}
  }
}
END
# A trial has a home of its own, so it is told where the compiled trace engine is.
CASEKIT_ENGINE_DIR=$(python -c 'from casekit.engine import compiled; print(compiled.engine_folder())')
export CASEKIT_ENGINE_DIR CASEKIT_PASS_ENV=CASEKIT_ENGINE_DIR,PYTHONPATH
cat <<'END'

Two scripted agents query the traces: the baseline wanders, and the other goes straight there.
No model is behind them, and their price per token is made up. This takes half a minute.
END
step runner run --agent command --agent-command "python agent.py" --judge none --no-sandbox \
  --runs "${2:-30}" --out results/demo

echo
grep -m 1 '^\*\*' demo.log | tr -d '*'
echo "The page: $1/results/demo/report.html"
