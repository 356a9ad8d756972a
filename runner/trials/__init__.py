"""Running trials: the scheduler, one attempt, resuming and calibration."""
