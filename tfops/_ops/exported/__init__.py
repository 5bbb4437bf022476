"""Ops that SavedModels hold, each a thin form of an array op. A gradient is an error."""
