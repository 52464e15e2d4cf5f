"""One run's cordon: the image, a fresh container, and the gate at the other end of its wire."""
