"""The gate, which rejects a new model version that is worse than the serving one."""
