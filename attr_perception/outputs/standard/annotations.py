"""Foxglove's overlay on the camera image: a box and a label for each object."""

from typing import Any

from attr_perception.objects import Result
from attr_perception.outputs.drawing import colour_of, graded_names, label_lines
from attr_perception.outputs.standard.interface import ClassOf
from attr_perception.taxonomy import Taxonomy

TYPE = "foxglove_msgs/msg/ImageAnnotations"
_PARTS = ("PointsAnnotation", "TextAnnotation", "Point2", "Color")
_FONT_SIZE, _LINE_HEIGHT, _THICKNESS = 12.0, 15.0, 2.0


def build(result: Result, header: Any, taxonomy: Taxonomy, class_of: ClassOf) -> Any:
    outline, text, point, colour = (class_of(f"foxglove_msgs/msg/{name}") for name in _PARTS)
    graded, panel, outlines, texts = graded_names(taxonomy), colour(a=0.7), [], []
    for entry in (entry for entry in result.objects if entry.track_id):
        (x0, y0, x1, y1), (red, green, blue) = map(float, entry.box), colour_of(entry)
        ink, lines = colour(r=red / 255, g=green / 255, b=blue / 255, a=1.0), label_lines(entry, graded)
        corners = [point(x=x, y=y) for x, y in ((x0, y0), (x1, y0), (x1, y1), (x0, y1))]
        outlines.append(
            outline(
                timestamp=header.stamp, type=outline.LINE_LOOP, points=corners, outline_color=ink, thickness=_THICKNESS
            )
        )
        # A text is placed by its lower left corner.
        top = max(y0 - _LINE_HEIGHT * len(lines), 0.0)
        style = {"timestamp": header.stamp, "font_size": _FONT_SIZE, "text_color": ink, "background_color": panel}
        texts += [
            text(position=point(x=x0, y=top + _LINE_HEIGHT * row), text=line, **style)
            for row, line in enumerate(lines, 1)
        ]
    message = class_of(TYPE)(points=outlines, texts=texts)
    # Newer definitions stamp the whole message, so that one without objects clears the overlay in time.
    if hasattr(message, "timestamp"):
        message.timestamp = header.stamp
    return message
