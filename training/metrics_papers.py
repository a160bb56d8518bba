"""The name under which the manual gives the papers' measures."""

from attr_perception.evaluation.papers import UNLABELLED, glidenet_metrics, vadn_metrics, vaw_metrics

__all__ = ["UNLABELLED", "glidenet_metrics", "vadn_metrics", "vaw_metrics"]
