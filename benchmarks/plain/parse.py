"""parse.py RESULTS: `json.loads` on every line of every transcript."""

import json
import sys
from pathlib import Path

transcripts = list(Path(sys.argv[1]).glob("*/*/run-*/transcript.jsonl"))
for transcript in transcripts:
    with transcript.open(encoding="utf-8") as lines:
        for line in lines:
            json.loads(line)
print(f"Parsed {len(transcripts)} transcripts")
