"""Sends alerts to webhooks and to an MQTT broker."""
