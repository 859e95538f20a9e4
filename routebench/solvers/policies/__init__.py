"""Solvers of multistage problems."""
