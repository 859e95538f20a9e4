"""Runs solvers in worker processes, checks their answers and stores the results."""
