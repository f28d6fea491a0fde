"""A real cluster under mixed load and seeded faults, for a set time. `run.soak` is the way in."""
