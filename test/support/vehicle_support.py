"""Pictures with texture to follow, lights with housings, and a pinhole camera that drives."""

import cv2
import numpy as np

from attr_perception.objects import Instance

LAMPS = {"red": (255, 30, 30), "yellow": (255, 190, 20), "green": (20, 240, 150)}
INTRINSICS = np.array([[700.0, 0, 640], [0, 700, 200], [0, 0, 1]])
CAMERA_HEIGHT_M = 1.6


def texture(seed, height, width):
    return cv2.resize(
        np.random.default_rng(seed).integers(0, 60, (height // 5, width // 5, 1), np.uint8), (width, height)
    )[..., None]


def road(cars, size=(240, 480)):
    """Each car is (x, y, paint), and 60 x 40 pixels."""
    rgb, instances = np.repeat(90 + texture(0, *size), 3, 2), []
    for number, (x, y, paint) in enumerate(cars, 1):
        rgb[y : y + 40, x : x + 60] = (texture(number, 40, 60) + paint)[:, : size[1] - x]
        instances.append(Instance("car", (x, y, x + 60, y + 40), None, number))
    return rgb, instances


def signals(states, left, top=60, spacing=30, night=False, seed=0):
    """A row of lights of 16 x 44 pixels. A state of None is dark."""
    rgb, instances = np.full((200, 320, 3), (8, 8, 10) if night else (150, 180, 215), np.uint8), []
    for number, state in enumerate(states):
        x = left + number * spacing
        rgb[top : top + 44, x : x + 16] = 8 if night else 25
        for row, (name, colour) in enumerate(LAMPS.items()):
            unlit = (8, 8, 8) if night else (45, 45, 45)
            cv2.circle(rgb, (x + 8, top + 8 + 14 * row), 5, colour if name == state else unlit, -1, cv2.LINE_AA)
        instances.append(Instance("traffic light", (x, top, x + 16, top + 44), None, number))
    return cv2.add(rgb, np.random.default_rng(seed).integers(0, 4, rgb.shape, np.uint8)), instances


def pose_at(z, yaw=0.0):
    pose = np.eye(4)
    pose[:3, :3], pose[2, 3] = cv2.Rodrigues(np.array([0, yaw, 0.0]))[0], z
    return pose


def seen_from(pose, label, x, z, height, width):
    """An upright rectangle on the ground."""
    right, _, ahead = (np.linalg.inv(pose) @ (x, 0, z, 1))[:3]
    corners = [(right - width / 2, CAMERA_HEIGHT_M - height, ahead), (right + width / 2, CAMERA_HEIGHT_M, ahead)]
    return Instance(label, tuple((np.array(corners) @ INTRINSICS.T / ahead)[:, :2].ravel().tolist()))
