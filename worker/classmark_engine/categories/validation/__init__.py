"""Cross-validation, calibration, metrics and the model card."""
