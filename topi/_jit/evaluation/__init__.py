"""What is done once for each form of a stretch: its statements are run on stand-ins."""
