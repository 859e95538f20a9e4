"""Solvers that learn nothing."""
