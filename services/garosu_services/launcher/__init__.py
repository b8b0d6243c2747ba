"""`garosu up`: the whole system on one machine."""
