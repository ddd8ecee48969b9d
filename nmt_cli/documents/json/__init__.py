"""JSON catalogues, and Flutter's ARB."""
