"""Text before any model: lines, languages, spans, sentences and words."""
