"""From YAML to checked settings, and the first config that `init` writes."""
