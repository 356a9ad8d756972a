"""`casekit validate`: the ways in which a case can lie."""
