"""What runs beside the user's program: entry points, the profile, and execution plans."""
