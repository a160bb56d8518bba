"""Datasets, losses, recipes, labelling and export. Imported as attr_perception.training."""
