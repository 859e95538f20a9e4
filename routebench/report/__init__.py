"""Tables and exports of stored results."""
