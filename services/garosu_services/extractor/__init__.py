"""Describes query photos over gRPC, and extracts the captures that the queue holds."""
