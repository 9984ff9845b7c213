"""Settings, and the YAML file that holds them."""
