"""From frames to evidence.

A `Sensor` turns samples into readings. The sensors of one type are a `SensorGroup`, which votes on
them. The `Conditioner` holds a board's groups, and gives one immutable `BoardEvidence` a frame.
"""
