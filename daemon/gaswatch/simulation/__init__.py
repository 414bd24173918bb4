"""Sensor physics, scenarios and a virtual board."""
