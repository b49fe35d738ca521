"""Speed, as ratios against baselines in the same run. docs/benchmarks.md has the method."""
