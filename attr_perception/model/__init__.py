"""The model folder, its heads and calibration, and the cropping that feeds its graphs."""
