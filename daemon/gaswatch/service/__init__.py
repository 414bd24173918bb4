"""The daemon: serial link, MQTT, stored state and the main loop."""
