"""The name under which the manual gives `score`."""

from attr_perception.evaluation.metrics import Outcomes, score

__all__ = ["Outcomes", "score"]
