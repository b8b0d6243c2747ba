"""The published method's CDVS-style features. They do not conform to that standard: see NOTICE."""
