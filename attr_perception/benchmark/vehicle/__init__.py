"""What a vehicle asks beyond one clean camera: slow segmenters, real detectors, motion, several cameras."""
