"""Imitation, DAgger and primal-dual learning, for every multistage problem."""
