"""What runs inside the container. Standard library only: the image has Debian's minimal Python."""
