"""Reaches a running system over gRPC."""
