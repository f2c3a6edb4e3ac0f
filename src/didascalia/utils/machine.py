"""The profile that 0.3's `init` wrote imports this before `migrations.project` can replace it."""

from didascalia.pipeline.flow import profile_cores

__all__ = ["profile_cores"]
