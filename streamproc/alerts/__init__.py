"""Watch lists, and the alerts that they raise."""
