"""`make bench` and `make bench-scale`. docs/performance.md gives their method and figures."""
