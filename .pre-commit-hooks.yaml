- id: casekit-lint
  name: casekit lint
  description: Find what YAML or the runner would misread in eval cases. Needs no trace.
  entry: casekit validate --only lint
  language: python
  files: &suite_files (^|/)(cases/.+/(prompt\.md|baseline\.json|graders/[^/]+)|conditions\.json)$
  require_serial: true

- id: casekit-validate
  name: casekit validate
  description: Run every check on the eval cases that changed, their truth against the traces too.
  entry: casekit validate
  language: python
  files: *suite_files
  require_serial: true
