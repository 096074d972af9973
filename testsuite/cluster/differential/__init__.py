"""Puts the same generated requests to stock cons_tres and to our plugin, and judges both."""
