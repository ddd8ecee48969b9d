"""A program's strings, which PO, XLIFF, JSON, Android and tables all hold."""
