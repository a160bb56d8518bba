"""The Python package, without ROS. colcon builds with CMakeLists.txt instead."""

from xml.etree import ElementTree

from setuptools import find_namespace_packages, setup

setup(
    version=ElementTree.parse("package.xml").findtext("version"),
    # Follows the links in attr_perception/, so training/, config/ and msg/ are installed inside the package.
    packages=find_namespace_packages(include=["attr_perception", "attr_perception.*"], exclude=["*.__pycache__"]),
    package_data={"": ["*"]},
)
