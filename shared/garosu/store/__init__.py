"""Events, the rules that make them, and the embedded database that keeps them."""
