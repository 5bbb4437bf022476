"""Traces functions to graphs, and writes graphs as bytes."""
