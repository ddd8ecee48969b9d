"""Models in other toolkits' formats, in and out."""
