"""The one expression language, and the values that it works on."""
