"""The built-in recipes, installed as nmt_cli.recipes."""
