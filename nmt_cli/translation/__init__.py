"""From text to text: the translator, its options, and the stages of a segment."""
