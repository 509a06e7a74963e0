"""From what was measured and what the workload needs, to the severity of each fault and one remedy."""
