"""Markdown. Its inline markup is read as the HTML that it stands for."""
