"""The buildings of a district: their files, their geometry, and what a camera sees of them."""
