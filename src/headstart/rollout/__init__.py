"""The one place that steps an environment."""
