"""The way of a frame: track, choose who is due, infer, estimate."""

from attr_perception.objects import UNKNOWN, Attribute, Instance, ObjectAttributes
from attr_perception.pipeline.api import Pipeline
from attr_perception.pipeline.loaded_model import LoadedModel
from attr_perception.tracking.track import Track

__all__ = ["UNKNOWN", "Attribute", "Instance", "LoadedModel", "ObjectAttributes", "Pipeline", "Track"]
