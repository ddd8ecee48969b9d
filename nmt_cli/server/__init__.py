"""nmt serve: LibreTranslate's API over our translators."""
