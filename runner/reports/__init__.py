"""Reports and comparisons: from results folders to a headline and a gate, in each format."""
