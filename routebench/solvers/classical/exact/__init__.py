"""Solvers that prove optimality, and the formulation that they share."""
