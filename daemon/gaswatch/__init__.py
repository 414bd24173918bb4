"""Methane and carbon monoxide alarms from MQ sensors, over MQTT."""

__version__ = "0.1.0"
