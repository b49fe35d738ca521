"""What programs may rely on. `python -m tests.snapshot` records it in promised.txt."""
