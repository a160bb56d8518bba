"""Attributes of segmented objects. Every subscriber imports this file, so it imports nothing of ours."""

from pkgutil import extend_path

__version__ = "0.2.0"  # as in package.xml

# A source tree must not hide the generated attr_perception.msg.
__path__ = extend_path(__path__, __name__)
