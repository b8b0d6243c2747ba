"""Corrects a panorama's heading, position and height against the site, which the paper does by hand."""
