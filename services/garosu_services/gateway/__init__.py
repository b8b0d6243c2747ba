"""What clients talk to. It holds no state."""
