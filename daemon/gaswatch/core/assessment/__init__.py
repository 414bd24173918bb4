"""From evidence to a name, a ppm, a range, and the bounds that an alarm goes by.

The `Assessor` names the gas. A `Watcher` reads one gas from one type of sensor, by the rules in
`rules.py`. `combine` then makes one reading of each gas.
"""
