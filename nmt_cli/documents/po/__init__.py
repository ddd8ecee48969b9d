"""Gettext catalogues, as documents and for the corpus reader."""
