"""What runs inside the container. Standard library only, and little of it, so that it starts fast."""
