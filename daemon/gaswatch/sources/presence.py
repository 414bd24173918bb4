"""What a node's status topic says."""

import re

# Those of ESPHome, Tasmota, ESPEasy, Homie, ESPurna, Shelly and Zigbee2MQTT.
_ONLINE = re.compile(
    r'online|connected|ready|true|1|\{\s*"state"\s*:\s*"online"\s*\}', re.IGNORECASE
)


def says_online(payload: str) -> bool:
    """Any word that is not known counts as offline, so that a doubt ends in a fault."""
    return _ONLINE.fullmatch(payload.strip()) is not None
