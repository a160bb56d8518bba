"""What a vehicle adds: slow and faulty segmenters, several cameras, and its own motion."""
