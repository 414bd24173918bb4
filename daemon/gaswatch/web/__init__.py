"""The dashboard: its own process, and an MQTT client like any other."""
